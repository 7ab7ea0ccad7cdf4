package zpage

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

const (
	defaultPoll     = 100 * time.Millisecond
	defaultLookBack = 10 * time.Second
	firstBackoff    = 50 * time.Millisecond
	longestBackoff  = 2 * time.Second
)

// Follow yields the pages of a walk that has no end, as entries arrive. Late entries come too, each once.
// It gets past outages. An error that would only recur ends it, and so does ctx, with its error. A second loop
// over it goes on where the first stopped.
func (p *Pager) Follow(ctx context.Context, options Options, keys ...string) iter.Seq2[Page, error] {
	options.Follow = true
	f := follower{transport: p.transport, onRetry: options.OnRetry, poll: cmp.Or(options.Poll, defaultPoll)}
	pace := planner.Pace{LookBack: cmp.Or(options.LookBack, defaultLookBack), Poll: f.poll}
	if backlog := options.Backlog; backlog != 0 {
		pace.Backlog, options.Backlog = &backlog, 0
	}
	var err error
	if f.call, err = callOf(options, keys); err == nil {
		f.following, err = p.planner.Follow(f.call, pace)
	}
	return func(yield func(Page, error) bool) {
		if err != nil {
			yield(Page{}, err)
		} else if err := f.run(ctx, yield); err != nil {
			yield(Page{}, err)
		}
	}
}

// A follower always reads its pages over the application's client. A wait only says when to read.
type follower struct {
	transport transport
	call      planner.Call
	following *planner.Following
	poll      time.Duration
	onRetry   func(error)
	// pending has the pages that a loop has left behind.
	pending []planner.Page
}

func (f *follower) run(ctx context.Context, yield func(Page, error) bool) error {
	waiter := entryWaiter{transport: f.transport}
	defer waiter.close()
	var nextPoll time.Time
	for backoff := firstBackoff; ctx.Err() == nil; {
		turn := f.following.Next(f.transport.exchange(ctx))
		for f.pending = append(f.pending, turn.Pages...); len(f.pending) > 0; {
			page := pageOf(f.pending[0], f.call)
			if f.pending = f.pending[1:]; !yield(page, nil) {
				return nil
			}
		}
		switch {
		case turn.Err != nil && (turn.IsFinal || ctx.Err() != nil || errors.Is(turn.Err, redis.ErrClosed)):
			return turn.Err
		case turn.Err != nil:
			if f.onRetry != nil {
				f.onRetry(turn.Err)
			}
			sleep(ctx, backoff/2+rand.N(backoff/2))
			backoff = min(2*backoff, longestBackoff)
		case turn.HasMoved:
			nextPoll, backoff = time.Time{}, firstBackoff
		default:
			sleep(ctx, time.Until(nextPoll))
			nextPoll, backoff = time.Now().Add(f.poll), firstBackoff
			if request, canWait := f.following.WaitingRequest(waitSeconds); canWait && ctx.Err() == nil {
				waiter.wait(ctx, request)
			}
		}
	}
	return ctx.Err()
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
