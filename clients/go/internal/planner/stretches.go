package planner

// This file holds what a follower remembers of the entries that it has delivered, in stretches that are read
// one by one.

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	fewestRemembered = 100
	mostRemembered   = 50_000
	stretchEntries   = 100
	unknownCount     = -1
)

type delivery struct {
	time   time.Time
	number int
}

// A stretch is a run of whole ties. Only the oldest stretch can start inside one.
type stretch struct {
	// A read of it starts after the position after. The first entry of the next stretch is until.
	after, until *Entry
	// first is its first score.
	first float64
	// readAt is the time of its last regular read. Other reads do not count, or they would put off forgetting.
	readAt time.Time
	// count is how many entries the keys held in it just before it was read, or unknownCount.
	count   int
	entries map[Entry]delivery
}

type stretches struct {
	// all are in the order of the walk.
	all        []*stretch
	descending bool
	deliveries int
}

func newStretches(after *Entry, descending bool) *stretches {
	oldest := &stretch{after: after, first: math.Inf(-1), readAt: time.Now(), count: unknownCount, entries: map[Entry]delivery{}}
	if after != nil {
		oldest.first = after.Score
	} else if descending {
		oldest.first = math.Inf(1)
	}
	return &stretches{all: []*stretch{oldest}, descending: descending}
}

func (s *stretches) size() (size int) {
	for _, each := range s.all {
		size += len(each.entries)
	}
	return size
}

// holderOf is nil for an entry that lies before all that is remembered.
func (s *stretches) holderOf(entry Entry) *stretch {
	if floor := s.all[0].after; floor != nil && !precedes(*floor, entry, s.descending) {
		return nil
	}
	for _, each := range slices.Backward(s.all) {
		if !precedes(Entry{Score: entry.Score}, Entry{Score: each.first}, s.descending) {
			return each
		}
	}
	return nil
}

// add says whether the entry is new.
func (s *stretches) add(to *stretch, entry Entry, now time.Time) bool {
	_, isKnown := to.entries[entry]
	if !isKnown {
		s.deliveries++
		to.entries[entry] = delivery{now, s.deliveries}
	}
	return !isKnown
}

// split divides long stretches between ties, so that one late entry takes only a short read.
func (s *stretches) split() { s.all = slices.Concat(mapped(s.all, s.parts)...) }

// expired gives the oldest stretch's first entries, as far as they may be forgotten.
func (s *stretches) expired(deliveredBy time.Time) []Entry {
	ordered, excess := s.ordered(s.all[0]), 0
	young := slices.IndexFunc(ordered, func(entry Entry) bool {
		delivered := s.all[0].entries[entry]
		return delivered.time.After(deliveredBy) || delivered.number > s.deliveries-fewestRemembered
	})
	if young < 0 {
		return ordered
	} else if s.size() > mostRemembered {
		// A tenth goes at the limit, so that the next delivery does not reach it again.
		excess = s.size() - mostRemembered*9/10
	}
	return firstOf(ordered, max(young, excess))
}

func (s *stretches) forgetThrough(last Entry) {
	s.all[0].after, s.all[0].first = &last, last.Score
	maps.DeleteFunc(s.all[0].entries, func(entry Entry, _ delivery) bool { return !precedes(last, entry, s.descending) })
}

func (s *stretches) ordered(of *stretch) []Entry {
	return slices.SortedFunc(maps.Keys(of.entries), func(first, second Entry) int { return compare(first, second, s.descending) })
}

func (s *stretches) parts(whole *stretch) (parts []*stretch) {
	if len(whole.entries) < 2*stretchEntries {
		return []*stretch{whole}
	}
	// The count can be shared out only if the keys hold nothing else there, and nothing twice.
	isCounted, ordered, start := whole.count == len(whole.entries), s.ordered(whole), 0
	for at, entry := range ordered {
		if at-start < stretchEntries || entry.Score == ordered[at-1].Score {
			continue
		}
		part := &stretch{after: whole.after, until: &entry, first: whole.first, count: unknownCount, entries: map[Entry]delivery{}}
		for _, moved := range ordered[start:at] {
			if part.entries[moved] = whole.entries[moved]; part.entries[moved].time.After(part.readAt) {
				part.readAt = part.entries[moved].time
			}
			delete(whole.entries, moved)
		}
		after := ordered[at-1]
		if parts, start, whole.after, whole.first, whole.count = append(parts, part), at, &after, entry.Score, unknownCount; isCounted {
			part.count, whole.count = len(part.entries), len(whole.entries)
		}
	}
	return append(parts, whole)
}
