package planner

import "slices"

// A source is the entries that pass a call's filters.
type source struct {
	send  Exchange
	lanes lanes
	tests []test
	// budget is the most entries that the tests see in a scan.
	budget int
}

// A scan walks the merged lanes in batches, and applies the filters that no server can.
type scan struct {
	source
	window window
	// It gives up once the lanes have run out of budget this many times.
	stalls int

	found    []Row
	hasEnded bool
	// err is its first error, after which it finds nothing more.
	err      error
	reached  *Entry
	examined int
	// dropped has the entries of the latest tie that have failed.
	dropped []Entry
}

func (s source) scan(w window, stalls int) *scan {
	return &scan{source: s, window: w, stalls: stalls, reached: w.start}
}

func (s source) passing(rows []Row) (_ []Row, err error) {
	for _, test := range s.tests {
		if len(rows) > 0 && err == nil {
			rows, err = test(s.send, rows)
		}
	}
	return rows, err
}

// find goes on until it has found that many rows in all, or more. It is false if its budget runs out first.
func (s *scan) find(wanted int) bool {
	for len(s.found) < wanted && !s.hasEnded {
		size := wanted - len(s.found)
		if len(s.tests) > 0 {
			// Batches double, so that a filter that passes little takes few rounds.
			size = min(max(size, s.examined), s.lanes.mostRows, s.budget-s.examined)
		}
		if size == 0 || s.stalls == 0 || s.err != nil {
			return false
		}
		s.err = s.step(size)
	}
	return true
}

func (s *scan) step(size int) error {
	next, err := s.lanes.read(s.send, s.window.from(s.reached), size)
	if err != nil {
		return err
	}
	passing, err := s.passing(next.rows)
	if err != nil {
		return err
	}
	s.found, s.examined = append(s.found, passing...), s.examined+len(next.rows)
	if s.reached, s.hasEnded = next.reached, next.reached == nil; next.hasStalled {
		s.stalls--
	}
	for _, row := range next.rows {
		if len(passing) > 0 && passing[0].Entry == row.Entry {
			passing = passing[1:]
		} else if len(s.dropped) > 0 && s.dropped[0].Score == row.Score {
			s.dropped = append(s.dropped, row.Entry)
		} else {
			s.dropped = []Entry{row.Entry}
		}
	}
	return nil
}

// resume is where the walk goes on after all that was found. That is never on an entry that has failed.
func (s *scan) resume() (*Entry, error) {
	descending := s.window.descending
	if s.reached == nil || !slices.Contains(s.dropped, *s.reached) {
		return s.reached, nil
	} else if len(s.found) > 0 {
		return furthest(descending, lastEntry(s.found, nil), beforeTie(s.reached.Score, descending)), nil
	}
	ahead, err := s.lanes.first(s.send, s.window.from(s.reached).withoutUntil())
	return pastDropped(s.dropped, s.window.start, ahead, descending), err
}
