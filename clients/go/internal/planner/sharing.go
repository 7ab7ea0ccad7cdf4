package planner

// This file lets several plans share their rounds.

import "iter"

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
