// Package zpage pages Redis and Valkey sorted sets by cursor, with the zpage module or without.
package zpage

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

// A Way is how pages are served.
type Way string

// The ways. With Auto a node serves by the module if it has it, and else natively or by the script.
const (
	Auto   Way = ""
	Module Way = planner.Module
	Script Way = planner.Script
	Native Way = planner.Native
)

var (
	// ErrInvalidCall is in the chain of an error that says that a call has a mistake, such as a bad count.
	// If that came with a web request, it is a 400.
	ErrInvalidCall = planner.ErrInvalidCall
	// ErrInvalidCursor is in the chain too if the mistake is a cursor that cannot be used.
	ErrInvalidCursor = planner.ErrInvalidCursor
)

// A Pager pages sorted sets over a go-redis client. It is safe for concurrent use.
type Pager struct {
	transport transport
	planner   *planner.Planner
	shared    *shared
	latest    atomic.Value
}

// NewPager returns a pager for a client, a cluster, a failover client or a ring.
func NewPager(client redis.UniversalClient) *Pager {
	return newPager(transport{client: client}, planner.Settings{})
}

func newPager(t transport, settings planner.Settings) *Pager {
	return &Pager{transport: t, planner: planner.New(t.topology(), settings), shared: &shared{transport: t, notices: notices{transport: t}}}
}

// Pinned returns a pager like this one that uses only way.
func (p *Pager) Pinned(way Way) *Pager {
	settings := p.planner.Settings
	settings.Way = string(way)
	return newPager(p.transport, settings)
}

// AcrossSlots returns a pager like this one that takes keys in any slots of a cluster, or shards of a ring.
func (p *Pager) AcrossSlots() *Pager {
	settings := p.planner.Settings
	settings.AcrossSlots = true
	return newPager(p.transport, settings)
}

// RingShards returns a pager like this one for a ring whose shards have changed by SetAddrs. A pager refuses
// to read a ring with fewer live shards than this, or by default than RingOptions.Addrs has.
func (p *Pager) RingShards(count int) *Pager {
	return newPager(transport{p.transport.client, count}, p.planner.Settings)
}

// Sealed returns a pager like this one whose cursors are sealed by the first secret, and opened by any.
// Each secret has at least 32 bytes.
func (p *Pager) Sealed(secrets ...string) (*Pager, error) {
	sealer, err := planner.NewSealer(secrets)
	if err != nil {
		return nil, err
	}
	settings := p.planner.Settings
	settings.Sealer = sealer
	return newPager(p.transport, settings), nil
}

// Way is the way that is pinned, or else the one that served the latest page.
func (p *Pager) Way() Way {
	latest, _ := p.latest.Load().(Way)
	return cmp.Or(Way(p.planner.Way), latest)
}

// Page reads one page of a key, or of several keys as one.
func (p *Pager) Page(ctx context.Context, options Options, keys ...string) (Page, error) {
	return reader(p.read).page(p.transport.exchange(ctx), Call{options, keys})
}

// Pages yields the pages of a whole walk, less the empty ones. An error ends it.
func (p *Pager) Pages(ctx context.Context, options Options, keys ...string) iter.Seq2[Page, error] {
	return reader(p.read).pages(p.transport.exchange(ctx), Call{options, keys})
}

// Items yields the items of a whole walk, in the order in which it passes them. An error ends it.
func (p *Pager) Items(ctx context.Context, options Options, keys ...string) iter.Seq2[Item, error] {
	return itemsOf(p.Pages(ctx, options, keys...), options)
}

// A Call is the arguments of Pager.Page.
type Call struct {
	Options Options
	Keys    []string
}

// A Result is what Pager.Page returns.
type Result struct {
	Page Page
	Err  error
}

// Batch runs several calls in shared round trips, and gives each its page or its error.
func (p *Pager) Batch(ctx context.Context, calls ...Call) []Result {
	pages, errs := planner.Each(p.transport.exchange(ctx), calls, reader(p.read).page)
	results := make([]Result, len(calls))
	for at := range results {
		results[at] = Result{pages[at], errs[at]}
	}
	return results
}

func (p *Pager) read(send planner.Exchange, call planner.Call) (Page, error) {
	page, err := p.planner.Page(send, call)
	if err != nil {
		return Page{}, err
	}
	p.latest.Store(Way(page.Way))
	return pageOf(page, call), nil
}

// A reader gives the page for a call, of a pager or of a snapshot.
type reader func(planner.Exchange, planner.Call) (Page, error)

func (read reader) page(send planner.Exchange, given Call) (Page, error) {
	call, err := callOf(given.Options, given.Keys)
	if err != nil {
		return Page{}, err
	}
	return read(send, call)
}

func (read reader) pages(send planner.Exchange, given Call) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		call, err := callOf(given.Options, given.Keys)
		for goesOn := true; err == nil; {
			var page Page
			if page, err = read(send, call); err != nil {
				break
			}
			if call, goesOn = call.Next(page.Cursor); len(page.Items) > 0 && !yield(page, nil) || !goesOn {
				return
			}
		}
		yield(Page{}, err)
	}
}

func itemsOf(pages iter.Seq2[Page, error], options Options) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(Item{}, err)
				return
			}
			if options.Before != "" {
				slices.Reverse(page.Items)
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
