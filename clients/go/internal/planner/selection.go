package planner

// This file picks the rows of a page: from a cursor, past an offset, around a member, or for a follower.

import (
	"cmp"
	"slices"
)

// A lane that runs out of budget goes back to the start of a tie, and then moves on by half of its budget.
// After this many times it has come as far as one server would.
const stallsOfAJump = 4

type selection struct {
	// rows are in the order of the walk.
	rows []Row
	// The page's cursor stands at resume. The page ends at end, even if it is empty.
	resume, end                 *Entry
	mayHaveBehind, mayHaveAhead bool
}

type selector struct {
	source
	call  Call
	query query
}

func (s selector) selectFrom(w window) (selection, error) {
	if s.call.Has("AROUND") {
		return s.around(w)
	} else if s.call.Has("FOLLOW") {
		return s.following(w)
	}
	return s.ahead(w, s.query.size)
}

func (s selector) isFiltered() bool { return s.call.filterCount() > 0 || len(s.tests) > 0 }

func (s selector) ahead(w window, size int) (page selection, err error) {
	// Any offset past the budget has the same outcome, and this one cannot overflow.
	skip, mostSkipped, stalls := min(s.query.offset, 1<<30), min(s.query.offset, s.query.maxScan), 1
	if skip > mostSkipped && !s.isFiltered() {
		return page, s.overBudget("OFFSET")
	} else if skip > 0 {
		stalls = stallsOfAJump
	}
	scan := s.scan(w, stalls)
	scan.find(mostSkipped + size + 1)
	passed := firstOf(scan.found, skip+size)
	if page.rows = passed[min(skip, len(passed)):]; scan.err != nil || skip > 0 && len(page.rows) < size && !scan.hasEnded {
		return page, cmp.Or(scan.err, s.overBudget("OFFSET"))
	} else if len(passed) < skip && w.until != nil && s.call.Has("WITHINFO") {
		// The info tells where the offset leads, even if that is past UNTIL.
		further := s.scan(w.withoutUntil(), 1)
		further.find(mostSkipped)
		passed, err = firstOf(further.found, skip), further.err
	}
	hasMore := len(scan.found) > skip+size || !scan.hasEnded
	page.end, page.mayHaveBehind, page.mayHaveAhead = lastEntry(passed, w.start), w.start != nil || skip > 0, hasMore || w.until != nil
	if hasMore && len(page.rows) == size {
		page.resume = page.end
	} else if hasMore {
		page.resume, err = scan.resume()
	}
	return page, err
}

// around searches each side only as far as the page needs.
func (s selector) around(w window) (page selection, err error) {
	lane := s.lanes.calls[0].with("AROUND", s.call.Options["AROUND"])
	read, err := s.lanes.readLane(s.send, lane, w, 1)
	centre, failure := s.passing(rowsAhead(read.Rows, lane, w))
	if err = cmp.Or(err, failure); err != nil || len(centre) == 0 {
		return selection{mayHaveAhead: true}, err
	}

	w, others := w.from(&centre[0].Entry), s.query.size-1
	back, forth := s.scan(window{w.scores, w.start, nil, !w.descending}, stallsOfAJump), s.scan(w, stallsOfAJump)
	hasHalf := back.find(others / 2)
	wantedAfter := others - min(len(back.found), others/2)
	forth.find(wantedAfter + 1)
	after := firstOf(forth.found, wantedAfter)
	wantedBefore := others - len(after)
	if !hasHalf || forth.err != nil || len(after) < wantedAfter && !forth.hasEnded || !back.find(wantedBefore) {
		return page, cmp.Or(back.err, forth.err, s.overBudget("AROUND"))
	}
	before := firstOf(back.found, wantedBefore)
	slices.Reverse(before)
	page.rows = slices.Concat(before, centre, after)
	page.end, page.mayHaveBehind = lastEntry(page.rows, nil), len(back.found) > wantedBefore || !back.hasEnded
	if page.mayHaveAhead = len(forth.found) > len(after) || !forth.hasEnded; page.mayHaveAhead {
		page.resume = page.end
	}
	return page, nil
}

// following gives a follower's page, which stops at what was the last entry before any lane was read.
// Otherwise a new entry in a lane that is read late would move the cursor past an earlier one that came
// just after its own lane was read.
func (s selector) following(w window) (selection, error) {
	last, err := s.lanes.first(s.send, window{scores: w.scores, descending: !w.descending})
	if last != nil && s.call.isFromNow() {
		w.start, err = s.afterAllThatPass(w, last)
	}
	if last == nil || s.call.isFromNow() || w.isBehind(*last) {
		return selection{resume: w.start, end: w.start, mayHaveBehind: w.start != nil}, err
	}
	if w.scores = w.scores.startingAt(last.Score, !w.descending); s.isFiltered() {
		last = beforeTie(last.Score, w.descending)
	}
	page, err := s.ahead(w, s.query.size)
	page.resume = cmp.Or(page.resume, furthest(w.descending, page.end, last))
	return page, err
}

// afterAllThatPass is what `$` stands for. It lies in the last tie, so that new entries of that tie can come after it.
func (s selector) afterAllThatPass(w window, last *Entry) (*Entry, error) {
	if !s.isFiltered() || last.Member == "" {
		return last, nil
	}
	tie := w.scores.startingAt(last.Score, w.descending)
	page, err := s.ahead(window{tie, beforeTie(last.Score, !w.descending), nil, !w.descending}, 1)
	if inside := lastEntry(page.rows, page.resume); inside != nil && inside.Score == last.Score {
		return inside, err
	}
	return beforeTie(last.Score, w.descending), err
}

func (s selector) overBudget(option string) error {
	return refuse("%s needs more than MAXSCAN (%d) allows, raise that or page with a cursor", option, s.query.maxScan)
}
