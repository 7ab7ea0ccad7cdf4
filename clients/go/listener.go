package zpage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

// Tracking ends with its connection, and only a command shows that. So an idle listener sends one at this interval.
const heartbeat = time.Second

// A listener is one attempt to hear a node. Once it has failed, it stays to keep the next attempt back.
type listener struct {
	notices   *notices
	questions chan question
	ctx       context.Context
	cancel    context.CancelFunc

	failure             hearing
	isUp                bool
	rest                time.Duration
	heardAt, restsUntil time.Time
}

type question struct {
	slots  [][]string
	answer chan hearing
}

func startListener(n *notices, options redis.Options, rest time.Duration) *listener {
	l := &listener{notices: n, questions: make(chan question), rest: rest}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	go func() { l.failAt(l.serve(options)) }()
	return l
}

func (l *listener) ask(ctx context.Context, slots [][]string) hearing {
	answer := make(chan hearing, 1)
	for questions := l.questions; ; questions = nil {
		select {
		case questions <- question{slots, answer}:
		case outcome := <-answer:
			return outcome
		case <-l.ctx.Done():
			return l.failure
		case <-ctx.Done():
			return failed
		}
	}
}

// fail needs the lock.
func (l *listener) fail(isDenied bool) {
	if l.failure != unasked {
		return
	} else if l.failure, l.restsUntil = failed, time.Now().Add(l.rest); isDenied {
		l.failure, l.restsUntil = denied, time.Now().Add(deniedRest)
	}
	if l.cancel(); l.isUp {
		l.notices.ring(slices.Collect(maps.Keys(l.notices.bells)))
	}
}

func (l *listener) failAt(err error) {
	l.notices.lock.Lock()
	defer l.notices.lock.Unlock()
	l.fail(planner.WillRecur(err))
}

// connect gives a client of one connection. A second would have lost the first one's tracking, so it is refused.
func (l *listener) connect(options redis.Options, prepare func(*redis.Conn) error) *redis.Client {
	given, isUsed := options.OnConnect, false
	options.OnConnect = func(ctx context.Context, connection *redis.Conn) error {
		if isUsed {
			return errUnanswered
		} else if isUsed = true; given != nil {
			if err := given(ctx, connection); err != nil {
				return err
			}
		}
		return prepare(connection)
	}
	return clientBeside(options)
}

func (l *listener) serve(options redis.Options) error {
	var id int64
	first := l.connect(options, func(connection *redis.Conn) (err error) {
		id, err = connection.ClientID(l.ctx).Result()
		return err
	})
	subscriber, second := first.Subscribe(l.ctx), l.connect(options, func(*redis.Conn) error { return nil })
	// In another order go-redis would log that the subscriber has lost its connection.
	context.AfterFunc(l.ctx, func() { _, _, _ = subscriber.Close(), first.Close(), second.Close() })
	if err := subscriber.Subscribe(l.ctx, "__redis__:invalidate"); err != nil {
		return err
	} else if _, err := subscriber.ReceiveTimeout(l.ctx, patience); err != nil {
		return err
	}
	// A client would send its pipelines over other connections.
	tracker := second.Conn()
	if err := tracker.Process(l.ctx, redis.NewCmd(l.ctx, "CLIENT", "TRACKING", "ON", "REDIRECT", id)); err != nil {
		return err
	}
	l.notices.lock.Lock()
	l.isUp, l.rest = true, firstRest
	l.notices.lock.Unlock()
	go func() { l.failAt(l.hear(subscriber)) }()
	for {
		select {
		case next := <-l.questions:
			if err := l.answer(tracker, next); err != nil {
				return err
			}
		case <-time.After(heartbeat):
			if err := tracker.Ping(l.ctx).Err(); err != nil {
				return err
			}
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
	}
}

// hear ends at the notice of a flush too, which go-redis cannot read. That wakes all readers, as it should.
func (l *listener) hear(subscriber *redis.PubSub) error {
	for {
		message, err := subscriber.ReceiveMessage(l.ctx)
		if err != nil {
			return err
		}
		l.notices.lock.Lock()
		l.heardAt, l.notices.hasHeard = time.Now(), true
		l.notices.ring(message.PayloadSlice)
		l.notices.lock.Unlock()
	}
}

// answer sends all the questions that are waiting in one round trip.
func (l *listener) answer(tracker *redis.Conn, first question) error {
	pipe, asked := tracker.Pipeline(), map[chan hearing][]*redis.IntCmd{}
	for next := first; next.answer != nil; {
		for _, keys := range next.slots {
			asked[next.answer] = append(asked[next.answer], pipe.Exists(l.ctx, keys...))
		}
		select {
		case next = <-l.questions:
		default:
			next = question{}
		}
	}
	// A redirection says nothing against the node.
	if _, err := pipe.Exec(l.ctx); err != nil && planner.KindOf(err) != "otherNode" {
		return err
	}
	for answer, cmds := range asked {
		if slices.ContainsFunc(cmds, func(cmd *redis.IntCmd) bool { return cmd.Err() != nil }) {
			answer <- failed
		} else {
			answer <- told
		}
	}
	return nil
}
