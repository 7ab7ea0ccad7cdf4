package planner

// This file makes the info of a page that the planner has put together. Its counts are right, or else nil.

import (
	"cmp"
	"slices"
)

// counts says how many entries the range has, and how many lie up to the page's end.
type counts struct{ all, passed int64 }

func copies(rows []Row) (sum int64) {
	for _, row := range rows {
		sum += int64(len(row.Keys))
	}
	return sum
}

// info leaves the cursors to its caller.
func (s selector) info(w window, page selection) (*Info, error) {
	atEnd := w.from(page.end).withoutUntil()
	// The lanes count an entry once for each key that holds it, and know nothing of the planner's own tests.
	known, err := s.sums(atEnd)
	info := &Info{
		HasPrev: page.mayHaveBehind && (known == nil || known.passed > copies(page.rows)),
		HasNext: page.mayHaveAhead && (known == nil || known.all > known.passed),
	}
	addsUp, weight := s.call.Has("DISJOINT") && !s.call.Has("DISTINCT"), copies
	if !addsUp {
		weight = func(rows []Row) int64 { return int64(len(rows)) }
	}
	mustWalk := known != nil && len(s.tests) > 0
	if known != nil && !mustWalk && !addsUp {
		mustWalk, err = s.overlap(w.scores)
	}
	if mustWalk && err == nil {
		scan := s.scan(atEnd.from(nil), 1)
		if known.all <= int64(s.query.maxScan) {
			scan.find(s.query.maxScan + 1)
		}
		passed := filtered(scan.found, func(_ int, row Row) bool { return atEnd.isBehind(row.Entry) })
		if known, err = (&counts{weight(scan.found), weight(passed)}), scan.err; !scan.hasEnded {
			known = nil
		}
	}

	if known != nil {
		// Entries may have gone since the page was read.
		behind, ahead := max(known.passed-weight(page.rows), 0), known.all-known.passed
		total := behind + weight(page.rows) + ahead
		if info = (&Info{Total: &total, Offset: &behind, HasPrev: behind > 0, HasNext: ahead > 0}); s.query.isBackward() {
			info.Offset = &ahead
		}
	}
	if s.query.isBackward() {
		info.HasPrev, info.HasNext = info.HasNext, info.HasPrev
	}
	return info, err
}

// sums is nil if a lane does not know its counts.
func (s selector) sums(w window) (*counts, error) {
	pages, err := together(s.send, s.lanes.calls, func(send Exchange, lane Call) (Page, error) {
		lane = lane.without("REV", "DISTINCT").with("WITHINFO", Flag)
		if lane.Patterns = nil; w.descending {
			lane.Options["REV"] = Flag
		}
		if len(lane.Keys) > 1 {
			lane.Options["DISJOINT"] = Flag
		}
		return s.lanes.readLane(send, lane, w, 1)
	})
	if err != nil || slices.ContainsFunc(pages, func(page Page) bool { return page.Info.Total == nil }) {
		return nil, err
	}
	var sum counts
	for _, page := range pages {
		sum.all, sum.passed = sum.all+*page.Info.Total, sum.passed+*page.Info.Offset
	}
	return &sum, nil
}

// overlap says whether two keys may overlap in score. Keys that do not can share no entry.
func (s selector) overlap(scores scoreRange) (bool, error) {
	var keys []lanes
	for _, lane := range s.lanes.calls {
		for _, key := range lane.Keys {
			lane.Keys = []string{key}
			keys = append(keys, lanes{[]Call{lane}, s.lanes.serve, 1})
		}
	}
	ends, err := together(s.send, keys, func(send Exchange, key lanes) ([]batch, error) {
		return together(send, []bool{false, true}, func(send Exchange, descending bool) (batch, error) {
			return key.read(send, window{scores: scores, descending: descending}, 1)
		})
	})
	var extents [][2]float64
	for _, pair := range ends {
		if low, high := pair[0], pair[1]; low.hasStalled || high.hasStalled {
			return true, nil
		} else if len(low.rows) > 0 && len(high.rows) > 0 {
			extents = append(extents, [2]float64{low.rows[0].Score, high.rows[0].Score})
		}
	}
	slices.SortFunc(extents, func(first, second [2]float64) int { return cmp.Compare(first[0], second[0]) })
	for at := 1; at < len(extents); at++ {
		if extents[at-1][1] >= extents[at][0] {
			return true, nil
		}
	}
	return false, err
}
