package zpage

import (
	"cmp"
	"context"
	"iter"
	"time"

	"zpage/internal/planner"
)

const (
	defaultSnapshotTTL = 5 * time.Minute
	removalTimeout     = 5 * time.Second
)

// ErrSnapshotLost is in the chain of an error that says that the server no longer holds a snapshot.
// The walk must then start again.
var ErrSnapshotLost = planner.ErrSnapshotLost

// SnapshotOptions say what Pager.Snapshot freezes. The zero value is for the whole key.
type SnapshotOptions struct {
	Min, Max Bound
	// Copy makes a copy even if the server has history.
	Copy bool
	// TTL is how long a copy outlives its latest page if this process dies: five minutes by default.
	TTL time.Duration
}

// A Snapshot is a key as it was at one moment.
type Snapshot struct {
	transport transport
	frozen    *planner.Frozen
}

// Snapshot freezes a key, or a range of it, for as long as use runs. It returns the error of use.
// It writes nothing where the server has history, and makes a copy elsewhere.
func (p *Pager) Snapshot(ctx context.Context, options SnapshotOptions, key string, use func(*Snapshot) error) error {
	frozen, err := p.planner.NewFrozen(key, string(options.Min), string(options.Max), cmp.Or(options.TTL, defaultSnapshotTTL))
	if err != nil {
		return err
	}
	defer func() {
		// A copy is also removed if ctx has ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
		defer cancel()
		frozen.Close(p.transport.exchange(ctx))
	}()
	if err := frozen.Open(p.transport.exchange(ctx), options.Copy); err != nil {
		return err
	}
	return use(&Snapshot{p.transport, frozen})
}

// Size is the number of entries in the snapshot.
func (s *Snapshot) Size() int64 { return s.frozen.Size }

// Page is like Pager.Page.
func (s *Snapshot) Page(ctx context.Context, options Options) (Page, error) {
	return reader(s.read).page(s.transport.exchange(ctx), Call{options, []string{s.frozen.Key}})
}

// Pages is like Pager.Pages.
func (s *Snapshot) Pages(ctx context.Context, options Options) iter.Seq2[Page, error] {
	return reader(s.read).pages(s.transport.exchange(ctx), Call{options, []string{s.frozen.Key}})
}

// Items is like Pager.Items.
func (s *Snapshot) Items(ctx context.Context, options Options) iter.Seq2[Item, error] {
	return itemsOf(s.Pages(ctx, options), options)
}

func (s *Snapshot) read(send planner.Exchange, call planner.Call) (Page, error) {
	page, err := s.frozen.Page(send, call)
	if err != nil {
		return Page{}, err
	}
	return pageOf(page, call), nil
}
