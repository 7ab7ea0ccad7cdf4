package zpage

import (
	"cmp"
	"context"
	"iter"
	"time"

	"zpage/internal/planner"
)

const (
	defaultPoll     = 100 * time.Millisecond
	defaultLookBack = 10 * time.Second
)

// Follow yields the pages of a walk that has no end, as entries arrive. Late entries come too, each once.
// It gets past outages. An error that would only recur ends it, and so does ctx, with its error. A second loop
// over it goes on where the first stopped.
func (p *Pager) Follow(ctx context.Context, options Options, keys ...string) iter.Seq2[Page, error] {
	options.Follow = true
	pace := planner.Pace{LookBack: cmp.Or(options.LookBack, defaultLookBack), Poll: cmp.Or(options.Poll, defaultPoll)}
	if backlog := options.Backlog; backlog != 0 {
		pace.Backlog, options.Backlog = &backlog, 0
	}
	follow := func(call planner.Call) (planner.Reader[planner.Page], error) { return p.planner.Follow(call, pace) }
	return endless(ctx, p.shared, Call{options, keys}, follow, pageOf)
}

// Watch yields one page as it is now, and again whenever it differs. It lasts and ends as Follow does.
func (p *Pager) Watch(ctx context.Context, options Options, keys ...string) iter.Seq2[Page, error] {
	return endless(ctx, p.shared, Call{options, keys}, p.planner.Watch, pageOf)
}

// Changes yields a listing of a range and then each change to it, removals too. It needs a server with history,
// and lists again where that has lost the changes. It lasts and ends as Follow does.
func (p *Pager) Changes(ctx context.Context, options Options, key string) iter.Seq2[ChangesPage, error] {
	return endless(ctx, p.shared, Call{options, []string{key}}, p.planner.Changes, changesOf)
}
