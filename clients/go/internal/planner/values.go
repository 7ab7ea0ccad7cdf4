package planner

// This file has helpers for replies and slices.

import "fmt"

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

func mapped[In, Out any](inputs []In, change func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	for at, input := range inputs {
		outputs[at] = change(input)
	}
	return outputs
}

// filtered gives a new slice of the inputs that pass. The test is told the index of each.
func filtered[T any](inputs []T, passes func(int, T) bool) (kept []T) {
	for at, input := range inputs {
		if passes(at, input) {
			kept = append(kept, input)
		}
	}
	return kept
}

func setOf[T comparable](members []T) map[T]bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}

func firstOf[T any](inputs []T, count int) []T { return inputs[:min(len(inputs), count)] }
