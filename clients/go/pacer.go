package zpage

// This file says when a reader without an end reads: at a notice, after a wait in the server, or at each poll.

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

const (
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 2 * time.Second
	// A reader that hears nothing reads after this many polls all the same, since a notice can be lost.
	idlePolls                 = 100
	shortestIdle, longestIdle = time.Second, 10 * time.Second
	shortestGap               = time.Millisecond
	// Without the module a read costs the server far more, so a busy key is read at most this often.
	busyGap        = 20 * time.Millisecond
	roundsInFlight = 8
)

var errNegativePoll = planner.InvalidCall("Poll cannot be negative")

// shared is what all the readers of a pager share.
type shared struct {
	transport transport
	notices   notices
	// Each node has a channel here, with a place for each round that may be on its way.
	places sync.Map
}

func (s *shared) exchange(ctx context.Context, key string) planner.Exchange {
	send := s.transport.exchange(ctx)
	return func(round []planner.Request) []any {
		places, _ := s.places.LoadOrStore(addressOf(s.transport.primaryOf(ctx, key)), make(chan struct{}, roundsInFlight))
		select {
		case places.(chan struct{}) <- struct{}{}:
			defer func() { <-places.(chan struct{}) }()
		case <-ctx.Done():
		}
		return send(round)
	}
}

// endless yields the pages of the reader that start makes.
func endless[Raw, P any](
	ctx context.Context, s *shared, given Call,
	start func(planner.Call) (planner.Reader[Raw], error), present func(Raw, planner.Call) P,
) iter.Seq2[P, error] {
	p := pacer[Raw]{shared: s, poll: cmp.Or(given.Options.Poll, defaultPoll), onRetry: given.Options.OnRetry}
	var err error
	if p.call, err = callOf(given.Options, given.Keys); p.poll < 0 {
		err = errNegativePoll
	} else if err == nil {
		p.reader, err = start(p.call)
	}
	return func(yield func(P, error) bool) {
		failure := err
		if failure == nil {
			failure = p.run(ctx, func(page Raw) bool { return yield(present(page, p.call), nil) })
		}
		if failure != nil {
			yield(*new(P), failure)
		}
	}
}

type pacer[P any] struct {
	shared  *shared
	call    planner.Call
	reader  planner.Reader[P]
	poll    time.Duration
	onRetry func(error)
	// pending has the pages that a loop has left behind.
	pending []P

	subscription *subscription
	waiter       entryWaiter
	hearing      hearing
	hasGiven     bool
	// idleSince is zero unless the reader has heard nothing for all the time that it listened.
	idleSince, turnedAt time.Time
	gap                 time.Duration
}

func (p *pacer[P]) run(ctx context.Context, yield func(P) bool) error {
	p.subscription, p.waiter = p.shared.notices.subscribe(p.reader.Keys), entryWaiter{transport: p.shared.transport}
	defer p.subscription.close()
	defer p.waiter.close()
	send, hint := p.shared.exchange(ctx, p.call.Keys[0]), planner.NoHint
	p.hearing, p.idleSince = unasked, time.Time{}
	for backoff := firstBackoff; ctx.Err() == nil; {
		p.turnedAt = time.Now()
		turn := p.reader.Next(send, hint)
		for p.pending = append(p.pending, turn.Pages...); len(p.pending) > 0; {
			page := p.pending[0]
			if p.pending, p.hasGiven = p.pending[1:], true; !yield(page) {
				return nil
			}
		}
		switch {
		case turn.Err != nil && (turn.IsFinal || ctx.Err() != nil || errors.Is(turn.Err, redis.ErrClosed)):
			return turn.Err
		case turn.Err != nil:
			if p.onRetry != nil {
				p.onRetry(turn.Err)
			}
			sleep(ctx, backoff/2+rand.N(backoff/2), nil)
			// Another node may have the keys by now.
			hint, p.hearing, p.idleSince, backoff = planner.NoHint, unasked, time.Time{}, min(2*backoff, longestBackoff)
			continue
		case !turn.HasMore:
			hint = p.pause(ctx, turn)
		case hint == planner.Written:
			hint = planner.Quiet
		}
		backoff = firstBackoff
	}
	return ctx.Err()
}

func (p *pacer[P]) pause(ctx context.Context, turn planner.Turn[P]) (hint planner.Hint) {
	if p.hasGiven && !p.idleSince.IsZero() && !p.call.ReadsValues() {
		p.subscription.doubt(p.idleSince)
	}
	if p.idleSince = (time.Time{}); p.hearing == told {
		hint = p.listen(ctx, turn.OwesTurn)
	}
	polls := p.hearing == failed || p.hearing == denied && (turn.Waiting == nil || !p.waiter.wait(ctx, turn.Waiting(waitSeconds)))

	elapsed := time.Since(p.turnedAt)
	switch {
	case polls || p.reader.IsPaced:
		p.gap = p.poll
	case elapsed > 2*p.gap+5*shortestGap || p.hasGiven && turn.Waiting != nil:
		p.gap = 0
	case p.hasGiven:
		p.gap = min(2*p.gap+shortestGap, p.poll, busyGap)
	default:
		// A stream of writes that give this reader nothing slows it down, at most to its poll.
		p.gap = min(2*p.gap+shortestGap, p.poll)
	}
	sleep(ctx, p.gap-elapsed, nil)
	// Nothing is written when an entry falls due.
	if p.hasGiven, p.hearing = false, denied; !p.call.Has("DUE") && ctx.Err() == nil {
		p.hearing = p.subscription.ask(ctx)
	}
	return hint
}

func (p *pacer[P]) listen(ctx context.Context, owesTurn bool) planner.Hint {
	p.waiter.close()
	now, idle := time.Now(), min(max(idlePolls*p.poll, shortestIdle), longestIdle)
	if idle += rand.N(idle / 2); owesTurn {
		idle = p.poll
	}
	if sleep(ctx, idle, p.subscription.bell) {
		return planner.Written
	} else if !owesTurn {
		p.idleSince = now
	}
	return planner.Quiet
}

// sleep returns early if ctx ends or the bell rings, and says whether that has rung.
func sleep(ctx context.Context, duration time.Duration, bell <-chan struct{}) bool {
	select {
	case <-bell:
		return true
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return false
}
