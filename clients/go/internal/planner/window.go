package planner

// This file reads a call's options for the pages that the planner builds itself. No server checks those
// options, so they are checked here, with the module's words and default limits.

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// A window is the part of the range that lies between a call's cursors.
type window struct {
	scores       scoreRange
	start, until *Entry
	// descending says that the walk goes to lower scores.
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

// cursorsFor gives the call with this window's cursors in place of its own.
func (w window) cursorsFor(call Call) (Call, error) {
	rev, startOption := call.Has("REV"), "CURSOR"
	if call = call.without("CURSOR", "BEFORE", "UNTIL"); w.descending != rev {
		startOption, call.Options["BEFORE"] = "BEFORE", "0"
	}
	var errs [2]error
	if w.start != nil {
		call.Options[startOption], errs[0] = Cursor{Entry: *w.start, Rev: &rev}.Encode()
	}
	if w.until != nil {
		call.Options["UNTIL"], errs[1] = Cursor{Entry: *w.until, Rev: &rev}.Encode()
	}
	return call, cmp.Or(errs[:]...)
}

type query struct {
	window window
	rev    bool
	// pin is the one that the cursor carries.
	pin *float64
	// snapshot is the call's cursor that names its snapshot.
	snapshot              string
	offset, size, maxScan int
}

func (q query) isBackward() bool { return q.window.descending != q.rev }

func queryOf(call Call) (q query, err error) {
	if err := checkCombination(call); err != nil {
		return q, err
	}
	var errs [7]error
	var start, until *Cursor
	given := call.Options[call.startOption()]
	if q.rev = call.Has("REV"); !call.isFromNow() {
		start, errs[0] = decodeOptional(given, q.rev)
	}
	until, errs[1] = decodeOptional(call.Options["UNTIL"], q.rev)
	if start != nil && !call.Has("FOLLOW") {
		if q.pin = start.Pin; start.isSnapshot() && call.Has("SNAPSHOT") {
			q.snapshot = given
		} else if start.isSnapshot() {
			errs[2] = refuse("invalid cursor, got %s: it belongs to a snapshot: add SNAPSHOT", quoted(given))
		}
	}
	if !IsBlank(call.Options["ASOF"]) {
		q.snapshot = call.Options["ASOF"]
	}
	q.offset, errs[3] = wholeNumber("OFFSET", call.option("OFFSET", "0"), 0)
	q.size, errs[4] = amount(call, "COUNT", limits.DefaultCount, "max-count", limits.MaxCount)
	q.window.scores, errs[5] = rangeOf(call)
	q.maxScan, errs[6] = amount(call, "MAXSCAN", limits.DefaultMaxScan, "max-scan", limits.MaxScan)
	q.window = window{q.window.scores.upTo(q.pin), start.position(), until.position(), call.isDescending()}
	return q, cmp.Or(errs[:]...)
}

func checkCombination(call Call) error {
	for option := range call.Options {
		for _, other := range table.Options[option].Conflicts {
			if call.Has(other) {
				return refuse("syntax error, %s cannot be used with %s", option, other)
			}
		}
		if len(call.Keys) > 1 && table.Options[option].Keys == "one" {
			return refuse("syntax error, %s cannot be used with ZMPAGE", option)
		}
	}
	for _, pair := range [][2]string{{"LAG", "DUE"}, {"ASOF", "SNAPSHOT"}} {
		if call.Has(pair[0]) && !call.Has(pair[1]) {
			return refuse("syntax error, %s needs %s", pair[0], pair[1])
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

func amount(call Call, option string, otherwise int, setting string, limit int) (int, error) {
	if !call.Has(option) {
		return otherwise, nil
	}
	number, err := wholeNumber(option, call.Options[option], math.MinInt)
	if err == nil && number < 1 {
		err = refuse("%s should be greater than 0", strings.ToLower(option))
	} else if number > limit {
		err = refuse("%s exceeds zpage.%s (%d)", option, setting, limit)
	}
	return number, err
}
