package planner

// This file finds positions that name no entry, for a cursor that must not show what a filter has hidden.
//
// The empty member is the lowest of a tie, so a position that holds it lies between two scores. Inside a tie
// there is only a prefix of a member to stand on.

import "math"

// beforeTie is where a walk stands before it meets the tie at score. There is no such position above infinity.
func beforeTie(score float64, descending bool) *Entry {
	if !descending {
		return &Entry{Score: score}
	} else if math.IsInf(score, 1) {
		return nil
	}
	return &Entry{Score: math.Nextafter(score, math.Inf(1))}
}

func furthest(descending bool, first, second *Entry) *Entry {
	if first == nil || second != nil && precedes(*first, *second, descending) {
		return second
	}
	return first
}

// pastDropped is where a walk goes on that has stopped on the last of dropped, the entries of one tie that
// failed. The walk started at shown. The next entry, whether or not it passes, is ahead.
func pastDropped(dropped []Entry, shown, ahead *Entry, descending bool) *Entry {
	last, middle := dropped[len(dropped)-1], dropped[(len(dropped)-1)/2]
	if gap := beforeTie(last.Score, !descending); gap != nil && (ahead == nil || ahead.Score != last.Score && precedes(*gap, *ahead, descending)) {
		return gap
	} else if gap := beforeTie(last.Score, descending); gap != nil && (shown == nil || precedes(*shown, *gap, descending)) {
		return gap
	}
	// The tie outlasts the budget, so going back to its start would never end.
	low, high, shared := min(middle.Member, last.Member), max(middle.Member, last.Member), 0
	for shared < len(low) && low[shared] == high[shared] {
		shared++
	}
	return &Entry{last.Score, high[:min(shared+1, len(high))]}
}
