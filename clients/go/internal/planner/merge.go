package planner

// This file merges lanes, each of which is the keys of one slot.
//
// Reading a whole page from every lane would move far too much. So each lane is first asked for a few rows.
// A lane whose rows reach past the last of the best so far can add nothing, and the rest are asked again.
// Only the best rows are kept, so memory grows with the lanes and the page, and not with their product.

import (
	"cmp"
	"slices"
	"strconv"
)

type server func(Exchange, Call) (Page, error)

type lanes struct {
	// calls has one for each lane, with its keys and filters, but no range, cursor or count.
	calls []Call
	serve server
	// mostRows is the most that a command asks for.
	mostRows int
}

type batch struct {
	// rows are in the order of the walk.
	rows []Row
	// reached is the entry up to which all have been seen. It is nil at the end of the window.
	reached       *Entry
	isOutOfBudget bool
}

// A laneAt is a lane, and the entry after which it goes on.
type laneAt struct {
	call Call
	at   *Entry
}

// read gives the window's first entries: wanted of them, unless it ends or a lane runs out of budget.
func (l lanes) read(send Exchange, w window, wanted int) (batch, error) {
	var rows []Row
	var stall *Entry
	needed := mapped(l.calls, func(call Call) laneAt { return laneAt{call, w.start} })
	for isFirstRound := len(l.calls) > 1; len(needed) > 0; isFirstRound = false {
		share := min(wanted, l.mostRows, max(2, (2*wanted+len(needed)-1)/len(needed)))
		pages, err := together(send, needed, func(send Exchange, lane laneAt) (Page, error) {
			return l.nextRows(send, lane.call, w.from(lane.at), share, isFirstRound)
		})
		if err != nil {
			return batch{}, err
		}
		var unfinished []laneAt
		for index, page := range pages {
			lane := needed[index].call
			rows = append(rows, rowsAhead(page.Rows, lane, w)...)
			reached, _, err := position(page.Cursor, lane.Has("REV"), false)
			switch {
			case err != nil:
				return batch{}, err
			case reached == nil:
			case len(page.Rows) == share && w.isBehind(*reached):
				unfinished = append(unfinished, laneAt{lane, w.start})
			case len(page.Rows) == share:
				unfinished = append(unfinished, laneAt{lane, reached})
			case stall == nil || precedes(*reached, *stall, w.descending):
				stall = reached
			}
		}
		edge := stall
		if rows = best(rows, stall, w.descending); len(rows) >= wanted {
			rows, edge = rows[:wanted], &rows[wanted-1].Entry
		}
		needed = slices.DeleteFunc(unfinished, func(lane laneAt) bool {
			return lane.at != nil && edge != nil && !precedes(*lane.at, *edge, w.descending)
		})
	}
	if len(rows) == wanted {
		last := rows[wanted-1].Entry
		return batch{rows, &last, false}, nil
	}
	return batch{rows, stall, stall != nil}, nil
}

func rowsAhead(rows []Row, lane Call, w window) (ahead []Row) {
	for _, row := range rows {
		if row.Keys == nil {
			row.Keys = lane.Keys[:1]
		}
		if !w.isBehind(row.Entry) {
			ahead = append(ahead, row)
		}
	}
	return ahead
}

// best is in order, with an entry that lanes share only once, and with none past stall.
func best(rows []Row, stall *Entry, descending bool) (merged []Row) {
	slices.SortStableFunc(rows, func(first, second Row) int { return compare(first.Entry, second.Entry, descending) })
	for _, row := range rows {
		if stall != nil && precedes(*stall, row.Entry, descending) {
			break
		} else if last := len(merged) - 1; last >= 0 && merged[last].Entry == row.Entry {
			merged[last].Keys = slices.Concat(merged[last].Keys, row.Keys)
		} else {
			merged = append(merged, row)
		}
	}
	return merged
}

// first is the first entry of a range, whether or not it passes the lanes' filters.
func (l lanes) first(send Exchange, scores scoreRange, descending bool, prefix string) (*Entry, error) {
	options := map[string]string{"WITHSCORES": Flag}
	if prefix != "" {
		options["PREFIX"] = prefix
	}
	l.calls = mapped(l.calls, func(lane Call) Call { return Call{Keys: lane.Keys, Options: options, onPrimary: lane.onPrimary} })
	found, err := l.read(send, window{scores: scores, descending: descending}, 1)
	return found.reached, err
}

// last is where a follower has caught up. A prefix narrows a range of one score, as it does in the module.
func (l lanes) last(send Exchange, w window, prefix string) (*Entry, error) {
	last, err := l.first(send, w.scores, !w.descending, "")
	if last == nil || prefix == "" {
		return last, err
	}
	first, err := l.first(send, w.scores, w.descending, "")
	if first != nil && first.Score == last.Score {
		return l.first(send, w.scores, !w.descending, prefix)
	}
	return last, err
}

// infos gives each lane's info at the window's start, with the way of the walk as its display order.
func (l lanes) infos(send Exchange, w window) ([]*Info, error) {
	return together(send, l.calls, func(send Exchange, lane Call) (*Info, error) {
		lane.Patterns = nil
		if lane = lane.without("REV").with("WITHINFO", Flag); w.descending {
			lane = lane.with("REV", Flag)
		}
		page, err := l.nextRows(send, lane, w.withoutUntil(), 1, false)
		return page.Info, err
	})
}

// With byScore a lane may start with the cursor's whole tie, as a bound is much shorter than a cursor.
func (l lanes) nextRows(send Exchange, lane Call, w window, count int, byScore bool) (Page, error) {
	if w.start != nil && byScore && lane.filterCount() == 0 {
		w.scores, w.start = w.scores.startingAt(w.start.Score, w.descending), nil
	}
	call, rev, startOption := lane.with("COUNT", strconv.Itoa(count)), lane.Has("REV"), "CURSOR"
	if w.descending != rev {
		startOption, call.Options["BEFORE"] = "BEFORE", "0"
	}
	var errs [2]error
	if w.start != nil {
		call.Options[startOption], errs[0] = Cursor{Entry: *w.start, Rev: &rev}.Encode()
	}
	if w.until != nil {
		call.Options["UNTIL"], errs[1] = Cursor{Entry: *w.until, Rev: &rev}.Encode()
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return Page{}, err
	}
	if w.scores.low != allScores.low {
		call.Options["MIN"] = w.scores.low.text()
	}
	if w.scores.high != allScores.high {
		call.Options["MAX"] = w.scores.high.text()
	}
	return l.serve(send, call)
}
