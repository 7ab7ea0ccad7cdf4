package planner

// This file merges lanes, each of which is the keys of one slot.
//
// Reading a whole page from every lane would move far too much. So each lane is first asked for a few rows.
// A lane whose rows reach past the last of the best so far can add nothing, and the rest are asked again.
// Only the best rows are kept, so memory grows with the lanes and the page, and not with their product.

import (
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
	// reached is the position up to which all entries have been seen. It is nil at the end of the window.
	reached *Entry
	// hasStalled says that a lane has run out of budget there.
	hasStalled bool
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
	hasMore := false
	needed := mapped(l.calls, func(call Call) laneAt { return laneAt{call, w.start} })
	for isFirstRound := len(l.calls) > 1; len(needed) > 0; isFirstRound = false {
		share := min(wanted, l.mostRows, max(2, (2*wanted+len(needed)-1)/len(needed)))
		pages, err := together(send, needed, func(send Exchange, lane laneAt) (Page, error) {
			part := w.from(lane.at)
			// At first a lane may start with the cursor's whole tie, as a bound is much shorter than a cursor.
			if lane.at != nil && isFirstRound && lane.call.filterCount() == 0 {
				part.scores, part.start = w.scores.startingAt(lane.at.Score, w.descending), nil
			}
			return l.readLane(send, lane.call, part, share)
		})
		if err != nil {
			return batch{}, err
		}
		var unfinished []laneAt
		for index, page := range pages {
			lane := needed[index].call
			rows = append(rows, rowsAhead(page.Rows, lane, w)...)
			if page.Cursor != "" && len(page.Rows) == share {
				reached := furthest(w.descending, &page.Rows[0].Entry, &page.Rows[share-1].Entry)
				unfinished = append(unfinished, laneAt{lane, furthest(w.descending, w.start, reached)})
			} else if page.Cursor != "" {
				reached, err := Decode(page.Cursor, nil)
				if err != nil {
					return batch{}, err
				}
				stall = furthest(!w.descending, stall, &reached.Entry)
			}
		}
		merged, edge := best(rows, stall, w.descending), stall
		if rows = firstOf(merged, wanted); len(rows) == wanted {
			edge = &rows[wanted-1].Entry
		}
		needed = filtered(unfinished, func(_ int, lane laneAt) bool { return edge == nil || precedes(*lane.at, *edge, w.descending) })
		hasMore = hasMore || len(merged) > wanted || len(needed) < len(unfinished)
	}
	if len(rows) == wanted && (hasMore || stall != nil) {
		return batch{rows, lastEntry(rows, nil), false}, nil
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

// best gives the rows in order, with an entry that lanes share only once, and with none past stall.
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

// first is the first entry of a window, whether or not it passes the lanes' filters.
func (l lanes) first(send Exchange, w window) (*Entry, error) {
	options := l.calls[0].only("SNAPSHOT", "ASOF", "WITHSCORES").Options
	l.calls = mapped(l.calls, func(lane Call) Call { return Call{Keys: lane.Keys, Options: options, OnPrimary: lane.OnPrimary} })
	found, err := l.read(send, w, 1)
	return lastEntry(found.rows, nil), err
}

// readLane reads the first count entries of a window.
func (l lanes) readLane(send Exchange, lane Call, w window, count int) (Page, error) {
	call, err := w.cursorsFor(lane)
	if err != nil {
		return Page{}, err
	}
	if call.Options["COUNT"] = strconv.Itoa(count); w.scores.low != allScores.low {
		call.Options["MIN"] = w.scores.low.text()
	}
	if w.scores.high != allScores.high {
		call.Options["MAX"] = w.scores.high.text()
	}
	return l.serve(send, call)
}
