package planner

import "cmp"

// A test says which rows pass a filter that no server can apply.
type test func(Exchange, []Row) ([]bool, error)

// A scan walks the merged lanes in batches, and applies the tests to at most budget entries.
type scan struct {
	lanes  lanes
	tests  []test
	budget int
	// The window's start moves on with the scan.
	window window

	examined                int
	hasEnded, isOutOfBudget bool
}

func (s *scan) canGoOn() bool { return !s.hasEnded && !s.isOutOfBudget }

// step gives the rows of the next batch that pass. They may be more or fewer than wanted.
func (s *scan) step(send Exchange, wanted int) ([]Row, error) {
	hasTests := len(s.tests) > 0
	if hasTests {
		// Batches double, so that a filter that passes little takes few rounds.
		wanted = min(max(wanted, s.examined), s.lanes.mostRows, s.budget-s.examined)
	}
	next, err := s.lanes.read(send, s.window, wanted)
	if err != nil {
		return nil, err
	}
	rows := next.rows
	s.hasEnded, s.window.start = next.reached == nil, cmp.Or(next.reached, s.window.start)
	s.examined += len(rows)
	s.isOutOfBudget = next.isOutOfBudget || hasTests && !s.hasEnded && s.examined >= s.budget
	for _, test := range s.tests {
		if len(rows) == 0 {
			break
		}
		passed, err := test(send, rows)
		if err != nil {
			return nil, err
		}
		kept := rows[:0]
		for at, row := range rows {
			if passed[at] {
				kept = append(kept, row)
			}
		}
		rows = kept
	}
	return rows, nil
}

func (s *scan) take(send Exchange, wanted int) (rows []Row, err error) {
	for len(rows) < wanted && s.canGoOn() {
		more, err := s.step(send, wanted-len(rows))
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows[:min(len(rows), wanted)], nil
}
