package planner

// This file makes a page that no single command can give: one across slots, or one with Keep.
//
// It is put together from many reads, between which others write. It is still exact for every entry that
// stays, since each read starts from a position in the order and never from a rank.

import (
	"cmp"
	"slices"
	"strings"
)

// A command may ask for this many rows even if the page is smaller.
const batchRows = 100

var unitMicroseconds = map[string]float64{"S": 1e6, "MS": 1e3, "US": 1}

type assembly struct {
	send    Exchange
	call    Call
	query   query
	keys    []string
	ways    *ways
	used    map[string]bool
	lookups lookups
	// patterns are those of GET that no lane reads.
	patterns []string
	lanes    lanes
	tests    []test
	pin      *float64
}

// A cut is a page's rows in the order of the walk, and the entry after which the walk goes on.
type cut struct {
	rows    []Row
	edge    *Entry
	hasMore bool
}

// If a server's limits refuse the batches or the lists that save rounds, assemble does without them.
func assemble(send Exchange, call Call, l layout, w *ways) (Page, error) {
	page, err := assembleOnce(send, call, l, w, false)
	if err != nil && strings.Contains(err.Error(), "zpage.max-") {
		return assembleOnce(send, call, l, w, true)
	}
	return page, err
}

func assembleOnce(send Exchange, call Call, l layout, w *ways, isFrugal bool) (Page, error) {
	q, err := queryOf(call)
	err = cmp.Or(err, checkLimits(call))
	a := &assembly{send: send, call: call, query: q, keys: l.keys, ways: w, used: map[string]bool{}}
	a.lookups = lookups{a.serve, map[string]string{}}
	if !l.servesValues(call) {
		a.patterns, call.Patterns = call.Patterns, nil
	}
	for _, pattern := range a.patterns {
		err = cmp.Or(err, checkPattern("GET", pattern))
	}
	if err != nil {
		return Page{}, err
	}
	mostRows, mostListed := max(q.size, batchRows), q.maxScan/len(l.keys)
	if isFrugal {
		mostRows = q.size
	}
	if isFrugal || w.pinned == Native {
		mostListed = -1
	}
	call.Filters, err = together(send, call.Filters, func(send Exchange, filter Filter) (Filter, error) {
		if l.isServed(filter) {
			return filter, nil
		}
		return a.lookups.prepare(send, filter, mostListed)
	})
	if err != nil {
		return Page{}, err
	}
	if l.isOneCommand(call) && call.Keep == nil {
		page, err := a.serve(send, call)
		return page, cmp.Or(err, a.lookups.addValues(send, a.patterns, page.Rows))
	}

	a.lanes = lanes{l.laneCalls(call), a.serve, mostRows}
	if err := a.fixRange(); err != nil {
		return Page{}, err
	}
	a.addTests(slices.DeleteFunc(call.Filters, l.isServed))
	return a.page(a.query.window)
}

func (a *assembly) serve(send Exchange, call Call) (Page, error) {
	page, err := a.ways.serve(send, call)
	a.used[page.Way] = true
	return page, err
}

func (a *assembly) addTests(unserved []Filter) {
	for _, filter := range unserved {
		a.tests = append(a.tests, func(send Exchange, rows []Row) ([]bool, error) { return a.lookups.test(send, filter, rows) })
	}
	if a.call.Has("DISTINCT") && len(a.lanes.calls) > 1 {
		a.tests = append(a.tests, func(send Exchange, rows []Row) ([]bool, error) {
			return testDistinct(send, a.keys, a.query.window.scores, a.query.rev, rows)
		})
	}
	if a.call.Keep != nil {
		a.tests = append(a.tests, func(send Exchange, rows []Row) ([]bool, error) {
			if err := a.lookups.addValues(send, a.patterns, rows); err != nil {
				return nil, err
			}
			return mapped(mapped(rows, a.inKeyOrder), a.call.Keep), nil
		})
	}
}

// fixRange applies DUE and PIN, which must be the same for all lanes.
func (a *assembly) fixRange() error {
	scores := &a.query.window.scores
	if a.call.Has("DUE") {
		latest, err := a.latestDue()
		if err != nil {
			return err
		}
		*scores = scores.upTo(&latest)
	} else if a.call.Has("LAG") {
		return refuse("syntax error, LAG needs DUE")
	}
	if a.pin = a.query.pin; a.call.Has("PIN") && a.pin == nil {
		highest, err := a.lanes.first(a.send, *scores, true, "")
		if highest == nil {
			return err
		}
		a.pin = &highest.Score
	}
	*scores = scores.upTo(a.pin)
	return nil
}

func (a *assembly) latestDue() (float64, error) {
	unit := unitMicroseconds[strings.ToUpper(a.call.Options["DUE"])]
	if unit == 0 {
		return 0, refuse("syntax error, DUE takes S, MS or US, got %s", quoted(a.call.Options["DUE"]))
	}
	lag, err := wholeNumber("LAG", a.call.option("LAG", "0"), 0)
	if err != nil {
		return 0, err
	}
	now, err := ask[[]any](a.send, Request{Name: "TIME", Key: a.keys[0]})
	if err != nil {
		return 0, err
	}
	return (readScore(now[0])*1e6 + readScore(now[1]) - float64(lag)*1e3) / unit, nil
}

func (a *assembly) page(w window) (page Page, err error) {
	var last *Entry
	if a.call.Has("FOLLOW") {
		if last, err = a.lanes.last(a.send, w, a.call.Options["PREFIX"]); err != nil {
			return page, err
		} else if a.call.IsFromNow() {
			w.start = last
		}
	}
	skip := a.query.offset
	if a.call.Has("AROUND") {
		switch all, err := a.count(w); {
		case err != nil:
			return page, err
		case !all.areKnown:
			return page, a.overBudget("AROUND")
		case all.centre < 0:
			return a.finish(cut{}, all)
		default:
			skip = max(0, min(all.centre-(a.query.size-1)/2, all.total-a.query.size))
		}
	}
	if w, err = a.skip(w, skip); err != nil {
		return page, err
	}
	var counted counts
	if a.call.Has("WITHINFO") {
		if counted, err = a.count(w); err != nil {
			return page, err
		}
	}

	var taken cut
	if a.call.Has("FOLLOW") {
		taken, err = a.takeThrough(w, last)
	} else {
		taken, err = a.take(w)
	}
	if err == nil && a.call.Keep == nil {
		err = a.lookups.addValues(a.send, a.patterns, taken.rows)
	}
	if err != nil {
		return page, err
	}
	return a.finish(taken, counted)
}

func (a *assembly) scan(w window, spare int) *scan {
	budget := a.query.maxScan
	if a.call.Has("DISTINCT") {
		// An entry then counts once for each key, as it does in the module.
		budget /= len(a.keys)
	}
	return &scan{lanes: a.lanes, tests: a.tests, window: w, budget: max(budget, 1) + spare}
}

func (a *assembly) take(w window) (cut, error) {
	s, size := a.scan(w, 0), a.query.size
	rows, err := s.take(a.send, size+1)
	if len(rows) > size {
		edge := rows[size-1].Entry
		return cut{rows[:size], &edge, true}, nil
	} else if s.hasEnded {
		return cut{rows, nil, w.until != nil}, err
	}
	return cut{rows, s.window.start, true}, err
}

// takeThrough gives a follower's page, which stops at what was the last entry before any lane was read.
// Otherwise a new entry in a lane that is read late would move the cursor past an earlier one that came
// just after its own lane was read.
func (a *assembly) takeThrough(w window, last *Entry) (cut, error) {
	if last == nil || w.isBehind(*last) {
		return cut{edge: w.start}, nil
	}
	w.scores = w.scores.startingAt(last.Score, !w.descending)
	taken, err := a.take(w)
	if taken.edge == nil {
		edge := *last
		if count := len(taken.rows); count > 0 && precedes(edge, taken.rows[count-1].Entry, w.descending) {
			edge = taken.rows[count-1].Entry
		}
		taken.edge = &edge
	}
	return taken, err
}

func (a *assembly) skip(w window, skip int) (window, error) {
	s := a.scan(w.withoutUntil(), 1)
	for skip > 0 && skip <= a.query.maxScan && s.canGoOn() {
		rows, err := s.step(a.send, min(skip, a.lanes.mostRows))
		if err != nil {
			return w, err
		}
		if passed := min(skip, len(rows)); passed > 0 {
			w.start, skip = &rows[passed-1].Entry, skip-passed
		}
	}
	if skip > 0 && !s.hasEnded {
		return w, a.overBudget("OFFSET")
	}
	return w, nil
}

func (a *assembly) overBudget(option string) error {
	return refuse("%s needs more than MAXSCAN (%d) allows, raise that or page with a cursor", option, a.query.maxScan)
}

func (a *assembly) inKeyOrder(row Row) Row {
	if len(row.Keys) > 1 {
		holders := setOf(row.Keys)
		row.Keys = slices.DeleteFunc(slices.Clone(a.keys), func(key string) bool { return !holders[key] })
	}
	return row
}

func (a *assembly) finish(taken cut, counted counts) (page Page, failure error) {
	encode := func(entry Entry) string {
		text, err := a.query.cursorAt(entry, a.pin)
		failure = cmp.Or(failure, err)
		return text
	}
	page = Page{Rows: mapped(taken.rows, a.inKeyOrder), Way: Module}
	if a.query.isBackward() {
		slices.Reverse(page.Rows)
	}
	if taken.edge != nil {
		page.Cursor = encode(*taken.edge)
	}
	if a.call.Has("WITHCURSORS") {
		for at, row := range page.Rows {
			page.Rows[at].Cursor = encode(row.Entry)
		}
	}
	if a.call.Has("WITHINFO") {
		page.Info = a.info(counted, taken)
		if len(page.Rows) > 0 {
			page.Info.First, page.Info.Last = encode(page.Rows[0].Entry), encode(page.Rows[len(page.Rows)-1].Entry)
		}
	}
	for _, way := range []string{Native, Script} {
		if a.used[way] {
			page.Way = way
		}
	}
	return page, failure
}
