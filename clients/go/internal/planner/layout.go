package planner

import (
	"slices"
	"strings"
)

const (
	maxFilters  = 16
	maxPatterns = 64
)

// A layout splits a call into lanes, and gives each all the work that lies in its own slot.
type layout struct {
	// keys are the call's, each only once.
	keys  []string
	lanes []lane
	// slotOf is nil where there are no slots. Then there is one lane, which is given everything.
	slotOf func(key string) string
}

type lane struct {
	slot string
	keys []string
}

func layoutOf(call Call, slotOf func(string) string, laneForEachKey bool) layout {
	l, seen, laneOfSlot := layout{slotOf: slotOf}, map[string]bool{}, map[string]int{}
	for _, key := range call.Keys {
		if seen[key] {
			continue
		}
		seen[key], l.keys = true, append(l.keys, key)
		slot := ""
		if slotOf != nil {
			slot = slotOf(key)
		}
		if index, ok := laneOfSlot[slot]; ok && (slotOf == nil || !laneForEachKey) {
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
	return l.slotOf == nil || hashTag(head) != "" && l.slotOf(head) == slot
}

func (l layout) holdsFilter(slot string, filter Filter) bool {
	key, hasKey := filter.key()
	return (!hasKey || l.slotOf == nil || l.slotOf(key) == slot) &&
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
	return l.servesValues(call) && len(slices.DeleteFunc(slices.Clone(call.Filters), l.isServed)) == 0
}

func (l layout) laneCalls(call Call) []Call {
	return mapped(l.lanes, func(each lane) Call {
		own := Call{Keys: each.keys, Options: map[string]string{"WITHSCORES": Flag}, onPrimary: call.onPrimary}
		share := func(options ...string) {
			for _, option := range options {
				if value, isGiven := call.Options[option]; isGiven {
					own.Options[option] = value
				}
			}
		}
		share("REV", "WITHRANKS", "MATCH", "PREFIX")
		if len(each.keys) > 1 {
			share("DISTINCT")
			// The lanes' counts are added up, so each lane adds up those of its keys.
			if call.Has("WITHINFO") {
				own.Options["DISJOINT"] = Flag
			}
			if call.Has("WITHKEYS") || call.Has("WITHINFO") {
				own.Options["WITHKEYS"] = Flag
			}
		}
		for _, filter := range call.Filters {
			if l.holdsFilter(each.slot, filter) {
				own.Filters = append(own.Filters, filter)
			}
		}
		if own.filterCount() > 0 {
			share("MAXSCAN")
		}
		if l.servesValues(call) {
			own.Patterns = call.Patterns
		}
		return own
	})
}

// No lane sees all of a call's filters and patterns, so none can count them.
func checkLimits(call Call) error {
	if call.filterCount() > maxFilters {
		return refuse("syntax error, a call can have at most %d filters", maxFilters)
	} else if len(call.Patterns) > maxPatterns {
		return refuse("syntax error, GET can be given at most %d times", maxPatterns)
	}
	return nil
}
