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

// ErrSnapshotLost says that a snapshot's copy has expired or was lost, so that the walk cannot be finished.
var ErrSnapshotLost = planner.ErrSnapshotLost

// SnapshotOptions say what Pager.Snapshot copies. The zero value copies the whole key.
type SnapshotOptions struct {
	Min, Max Bound
	// TTL is how long the copy outlives its latest page if this process dies: five minutes by default.
	TTL time.Duration
}

// A Snapshot is a key as it was at one moment.
type Snapshot struct {
	transport transport
	copy      *planner.Copy
}

// Snapshot copies a key, or a range of it, for as long as use runs. It returns the error of use.
func (p *Pager) Snapshot(ctx context.Context, options SnapshotOptions, key string, use func(*Snapshot) error) error {
	copied, err := p.planner.NewCopy(key, cmp.Or(options.TTL, defaultSnapshotTTL))
	if err != nil {
		return err
	}
	defer func() {
		// The copy is also removed if ctx has ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
		defer cancel()
		copied.Remove(p.transport.exchange(ctx))
	}()
	low, high := cmp.Or(options.Min, "-inf"), cmp.Or(options.Max, "inf")
	if err := copied.Make(p.transport.exchange(ctx), string(low), string(high)); err != nil {
		return err
	}
	return use(&Snapshot{p.transport, copied})
}

// Size is the number of its entries.
func (s *Snapshot) Size() int64 { return s.copy.Size }

// Page is like Pager.Page.
func (s *Snapshot) Page(ctx context.Context, options Options) (Page, error) {
	return reader(s.read).page(s.transport.exchange(ctx), Call{options, []string{s.copy.Key}})
}

// Pages is like Pager.Pages.
func (s *Snapshot) Pages(ctx context.Context, options Options) iter.Seq2[Page, error] {
	return reader(s.read).pages(s.transport.exchange(ctx), Call{options, []string{s.copy.Key}})
}

// Items is like Pager.Items.
func (s *Snapshot) Items(ctx context.Context, options Options) iter.Seq2[Item, error] {
	return itemsOf(s.Pages(ctx, options), options)
}

func (s *Snapshot) read(send planner.Exchange, call planner.Call) (Page, error) {
	page, err := s.copy.Page(send, call)
	if err != nil {
		return Page{}, err
	}
	return pageOf(page, call), nil
}
