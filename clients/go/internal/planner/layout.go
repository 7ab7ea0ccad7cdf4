package planner

import (
	"slices"
	"strings"
)

// A layout splits a call into lanes, and gives each all the work that lies in its own slot.
type layout struct {
	// keys are the call's, each only once.
	keys  []string
	lanes []lane
	// slotOf is nil where there are no slots. Then there is one lane, which is given everything.
	slotOf func(key string) string
	// Classic reads can neither merge nor filter, so with isNative each key is a lane and is given nothing.
	isNative bool
}

type lane struct {
	slot string
	keys []string
}

func layoutOf(call Call, slotOf func(string) string, isNative bool) layout {
	l, seen, laneOfSlot := layout{slotOf: slotOf, isNative: isNative}, map[string]bool{}, map[string]int{}
	for _, key := range call.Keys {
		if seen[key] {
			continue
		}
		seen[key], l.keys = true, append(l.keys, key)
		slot := ""
		if slotOf != nil {
			slot = slotOf(key)
		}
		if index, ok := laneOfSlot[slot]; ok && !isNative {
			l.lanes[index].keys = append(l.lanes[index].keys, key)
		} else {
			laneOfSlot[slot], l.lanes = len(l.lanes), append(l.lanes, lane{slot, []string{key}})
		}
	}
	return l
}

// holdsPattern says whether all the keys that a pattern can name lie in the slot.
func (l layout) holdsPattern(slot, pattern string) bool {
	head, _, _ := strings.Cut(pattern, "*")
	return !l.isNative && (l.slotOf == nil || hashTag(head) != "" && l.slotOf(head) == slot)
}

func (l layout) holdsFilter(slot string, filter Filter) bool {
	key, hasKey := filter.key()
	return !l.isNative && (!hasKey || l.slotOf == nil || l.slotOf(key) == slot) &&
		(filter.Pattern == nil || l.holdsPattern(slot, *filter.Pattern))
}

// isServed says whether every lane can apply the filter.
func (l layout) isServed(filter Filter) bool {
	return !slices.ContainsFunc(l.lanes, func(each lane) bool { return !l.holdsFilter(each.slot, filter) })
}

// With several lanes, values are read after the merge, and only for the rows that it keeps.
func (l layout) servesValues(call Call) bool {
	isElsewhere := func(pattern string) bool { return !l.holdsPattern(l.lanes[0].slot, pattern) }
	return len(l.lanes) == 1 && !slices.ContainsFunc(call.Patterns, isElsewhere)
}

func (l layout) isOneCommand(call Call) bool {
	isServed := l.servesValues(call) && len(slices.DeleteFunc(slices.Clone(call.Filters), l.isServed)) == 0
	return isServed && call.Keep == nil && !l.isNative
}

func (l layout) laneCalls(call Call) []Call {
	shared := call.only("REV", "WITHRANKS", "MATCH", "PREFIX", "SNAPSHOT", "ASOF").with("WITHSCORES", Flag)
	return mapped(l.lanes, func(each lane) Call {
		own := Call{Keys: each.keys, Options: shared.Options, Patterns: call.Patterns, OnPrimary: call.OnPrimary}
		own.Filters = filtered(call.Filters, func(_ int, filter Filter) bool { return l.holdsFilter(each.slot, filter) })
		if len(each.keys) > 1 && call.Has("DISTINCT") {
			own = own.with("DISTINCT", Flag)
		}
		if len(each.keys) > 1 && (call.Has("WITHKEYS") || call.Has("WITHINFO")) {
			own = own.with("WITHKEYS", Flag)
		}
		if own.filterCount() > 0 && call.Has("MAXSCAN") {
			own = own.with("MAXSCAN", call.Options["MAXSCAN"])
		}
		return own
	})
}

// No lane sees all of a call's filters and patterns, so none can count them.
func checkLimits(call Call) error {
	listed := 0
	for _, filter := range call.Filters {
		if filter.hasList() {
			listed += len(filter.Operands)
		}
	}
	if call.filterCount() > limits.MaxFilters {
		return refuse("syntax error, a call can have at most %d filters", limits.MaxFilters)
	} else if len(call.Patterns) > limits.MaxPatterns {
		return refuse("syntax error, GET can be given at most %d times", limits.MaxPatterns)
	} else if listed > limits.MaxScan {
		return refuse("the length of the lists exceeds zpage.max-scan (%d)", limits.MaxScan)
	}
	return nil
}
