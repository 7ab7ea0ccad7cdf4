package planner

// This file reads a call's options for the pages that the planner cuts itself. No server checks those
// options, so they are checked here, with the module's words and default limits.

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var conflicts = [][2]string{
	{"CURSOR", "BEFORE"}, {"CURSOR", "AROUND"}, {"BEFORE", "AROUND"}, {"AROUND", "UNTIL"}, {"AROUND", "OFFSET"},
	{"AROUND", "FOLLOW"}, {"UNTIL", "FOLLOW"}, {"OFFSET", "FOLLOW"}, {"PIN", "FOLLOW"},
}

// A window is the part of the range that lies between a call's cursors.
type window struct {
	scores       scoreRange
	start, until *Entry
	// descending is the way that the walk goes, which with BEFORE is the reverse of display order.
	descending bool
}

func (w window) from(start *Entry) window {
	w.start = start
	return w
}

func (w window) withoutUntil() window {
	w.until = nil
	return w
}

func (w window) isBehind(entry Entry) bool {
	if w.start != nil && !precedes(*w.start, entry, w.descending) {
		return true
	} else if w.descending {
		return w.scores.isAbove(entry.Score)
	}
	return w.scores.isBelow(entry.Score)
}

func (w window) isBeyond(entry Entry) bool {
	return window{w.scores, w.until, nil, !w.descending}.isBehind(entry)
}

type query struct {
	window window
	rev    bool
	// pin is the one that the cursor carries.
	pin                   *float64
	offset, size, maxScan int
}

func (q query) isBackward() bool { return q.window.descending != q.rev }

func (q query) cursorAt(entry Entry, pin *float64) (string, error) {
	return Cursor{Entry: entry, Rev: &q.rev, Pin: pin}.Encode()
}

func queryOf(call Call) (q query, err error) {
	if err := checkConflicts(call); err != nil {
		return q, err
	}
	q.rev = call.Has("REV")
	q.window.descending = q.rev != call.Has("BEFORE")
	var errs [7]error
	if !call.IsFromNow() {
		q.window.start, q.pin, errs[0] = position(call.Options[call.startOption()], q.rev, !call.Has("FOLLOW"))
	}
	q.window.until, _, errs[1] = position(call.Options["UNTIL"], q.rev, false)
	q.offset, errs[2] = wholeNumber("OFFSET", call.option("OFFSET", "0"), 0)
	q.size, errs[3] = amount("COUNT", call.option("COUNT", "20"), "max-count", 10_000)
	q.window.scores.low, errs[4] = parseBound("MIN", call.option("MIN", "-inf"))
	q.window.scores.high, errs[5] = parseBound("MAX", call.option("MAX", "inf"))
	q.maxScan, errs[6] = amount("MAXSCAN", call.option("MAXSCAN", "10000"), "max-scan", 100_000)
	if call.Has("FOLLOW") {
		q.pin = nil
	}
	q.window.scores = q.window.scores.upTo(q.pin)
	return q, cmp.Or(errs[:]...)
}

// Only the module can resume a snapshot.
func position(text string, rev, resumesWalk bool) (entry *Entry, pin *float64, err error) {
	if IsBlank(text) {
		return nil, nil, nil
	}
	cursor, err := Decode(text, &rev)
	if err == nil && resumesWalk && cursor.isSnapshot {
		err = fmt.Errorf("%w, got %s: it belongs to a snapshot: add SNAPSHOT", ErrInvalidCursor, quoted(text))
	}
	return &cursor.Entry, cursor.Pin, err
}

func checkConflicts(call Call) error {
	for _, pair := range conflicts {
		if call.Has(pair[0]) && call.Has(pair[1]) {
			return refuse("syntax error, %s cannot be used with %s", pair[0], pair[1])
		}
	}
	for _, option := range []string{"AROUND", "WITHRANKS"} {
		if call.Has(option) && len(call.Keys) > 1 {
			return refuse("syntax error, %s cannot be used with ZMPAGE", option)
		}
	}
	return nil
}

func wholeNumber(option, text string, lowest int) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < lowest {
		return 0, refuse("value is not an integer or out of range, got %s for %s", quoted(text), option)
	}
	return number, nil
}

func amount(option, text, setting string, limit int) (int, error) {
	number, err := wholeNumber(option, text, math.MinInt)
	if err == nil && number < 1 {
		err = refuse("%s should be greater than 0", strings.ToLower(option))
	} else if number > limit {
		err = refuse("%s exceeds zpage.%s (%d)", option, setting, limit)
	}
	return number, err
}
