// Package planner holds all that a pager decides, and does no I/O.
//
// A plan is a function that takes an Exchange. It hands that a round of requests, gets their replies, and
// in the end returns its result. Strings hold bytes, and need not be text.
package planner

import (
	"fmt"
	"iter"
)

// A Request is one command.
type Request struct {
	Name string
	Args []string
	// Key is the one whose node the request goes to.
	Key string
	// ReadOnly says that a replica may serve it.
	ReadOnly bool
}

// An Exchange gives a reply or an error for each request of a round.
type Exchange func(round []Request) []any

func read(name, key string, args ...string) Request {
	return Request{name, append([]string{key}, args...), key, true}
}

// ask is a round of one request, whose reply is a T.
func ask[T any](send Exchange, request Request) (T, error) {
	return replyAs[T](send([]Request{request})[0])
}

// askAll is a round that fails if any of its requests does.
func askAll(send Exchange, round []Request) ([]any, error) {
	replies := send(round)
	for _, reply := range replies {
		if err, failed := reply.(error); failed {
			return nil, err
		}
	}
	return replies, nil
}

func replyAs[T any](reply any) (value T, err error) {
	switch reply := reply.(type) {
	case error:
		return value, reply
	case T:
		return reply, nil
	}
	return value, fmt.Errorf("zpage got a reply of type %T, and expected %T", reply, value)
}

// as gives the zero value for a nil.
func as[T any](field any) T {
	value, _ := field.(T)
	return value
}

func optional[T any](field any) *T {
	if value, ok := field.(T); ok {
		return &value
	}
	return nil
}

// Each runs a plan for each input in shared rounds, and gives each one's result or error.
func Each[In, Out any](send Exchange, inputs []In, plan func(Exchange, In) (Out, error)) ([]Out, []error) {
	results, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	if len(inputs) == 1 {
		results[0], errs[0] = plan(send, inputs[0])
		return results, errs
	}
	type coroutine struct {
		next    func() ([]Request, bool)
		asked   int
		replies []any
	}
	running := make([]*coroutine, len(inputs))
	for index, input := range inputs {
		this := &coroutine{}
		next, stop := iter.Pull(func(yield func([]Request) bool) {
			results[index], errs[index] = plan(func(round []Request) []any {
				if !yield(round) {
					return abandoned(round)
				}
				return this.replies
			}, input)
		})
		defer stop()
		this.next, running[index] = next, this
	}
	for {
		var round []Request
		waiting := running[:0]
		for _, each := range running {
			if requests, goesOn := each.next(); goesOn {
				each.asked, round, waiting = len(requests), append(round, requests...), append(waiting, each)
			}
		}
		if running = waiting; len(running) == 0 {
			return results, errs
		}
		replies := send(round)
		for _, each := range running {
			each.replies, replies = replies[:each.asked], replies[each.asked:]
		}
	}
}

// abandoned lets a plan end when another one has panicked.
func abandoned(round []Request) []any {
	replies := make([]any, len(round))
	for at := range replies {
		replies[at] = Refusal("ERR the call was abandoned")
	}
	return replies
}

// together is like Each, but fails if any of the plans does.
func together[In, Out any](send Exchange, inputs []In, plan func(Exchange, In) (Out, error)) ([]Out, error) {
	results, errs := Each(send, inputs, plan)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func mapped[In, Out any](inputs []In, change func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	for at, input := range inputs {
		outputs[at] = change(input)
	}
	return outputs
}
