package zpage

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

const (
	defaultPoll    = 100 * time.Millisecond
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 2 * time.Second
)

var errFacesThePast = errors.New("this follower faces the past: use Before: Now with Rev, and Cursor: Now without")

var recurring = regexp.MustCompile(`^(WRONGTYPE|NOPERM|NOAUTH|WRONGPASS|CROSSSLOT) ` +
	`|^ERR (syntax error|wrong number|unknown command|value is not|min or max|invalid cursor` +
	`|\w+ (needs|should be|pattern may leave) |.*zpage\.max-(count|cursor-bytes|keys|page-bytes|scan))`)

// Follow yields the pages of a walk that has no end, as entries arrive. It gets past outages. An error
// that would only recur ends it, and so does ctx, with its error. A second loop over it goes on where the first stopped.
func (p *Pager) Follow(ctx context.Context, options Options, keys ...string) iter.Seq2[Page, error] {
	options.Follow = true
	call, err := callOf(options, keys)
	if call.IsFromNow() && call.Has("REV") != call.Has("BEFORE") {
		err = errFacesThePast
	} else if options.Poll < 0 {
		err = errors.New("the option Poll cannot be negative")
	}
	f := follower{p, options, call}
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
	pager   *Pager
	options Options
	call    planner.Call
}

func (f *follower) run(ctx context.Context, yield func(Page, error) bool) error {
	waiter := entryWaiter{transport: f.pager.transport}
	defer waiter.close()
	var nextLook time.Time
	for ctx.Err() == nil {
		page, err := f.readPastOutages(ctx)
		if err != nil {
			return err
		}
		var hasMoved bool
		if f.call, hasMoved = f.call.Next(page.Cursor); len(page.Items) > 0 && !yield(page, nil) {
			return nil
		}
		if hasMoved {
			nextLook = time.Time{}
		} else if sleep(ctx, time.Until(nextLook)) {
			nextLook = time.Now().Add(cmp.Or(f.options.Poll, defaultPoll))
			if request, canWait := f.pager.planner.WaitingRequest(f.call, waitSeconds); canWait && page.Way == Module {
				waiter.wait(ctx, request)
			}
		}
	}
	return ctx.Err()
}

func (f *follower) readPastOutages(ctx context.Context) (Page, error) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		// Only the driver's errors can pass. Those of the planner would recur.
		isOutage := false
		page, err := f.pager.read(func(round []planner.Request) []any {
			replies := f.pager.transport.exchange(ctx)(round)
			isOutage = isOutage || slices.ContainsFunc(replies, func(reply any) bool {
				err, failed := reply.(error)
				return failed && !willRecur(err)
			})
			return replies
		}, f.call)
		// To fix Now at a later time would lose what came meanwhile.
		if err == nil || !isOutage || f.call.IsFromNow() || ctx.Err() != nil {
			return page, err
		}
		if f.options.OnRetry != nil {
			f.options.OnRetry(err)
		}
		if !sleep(ctx, backoff/2+rand.N(backoff/2)) {
			return page, ctx.Err()
		}
	}
}

func willRecur(err error) bool {
	return recurring.MatchString(err.Error()) || errors.Is(err, redis.ErrClosed)
}

// sleep says whether ctx has lasted.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
