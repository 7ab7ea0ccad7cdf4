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
const batchRows = 1000

var unitMicroseconds = map[string]float64{"S": 1e6, "MS": 1e3, "US": 1}

type assembly struct {
	send    Exchange
	call    Call
	layout  layout
	query   query
	ways    *ways
	used    map[string]bool
	lookups lookups
	// patterns holds the GET patterns that no lane reads, so that the pager must.
	patterns []string
}

// If a server's limits refuse the batches or the lists that save rounds, assemble does without them.
func assemble(send Exchange, call Call, l layout, w *ways) (Page, error) {
	q, err := queryOf(call)
	a := &assembly{send: send, call: call, layout: l, query: q, ways: w, used: map[string]bool{}}
	a.lookups, err = lookups{a.serve, map[string]string{}}, cmp.Or(err, checkLimits(call))
	if !l.servesValues(call) {
		a.patterns, a.call.Patterns = call.Patterns, nil
	}
	for _, pattern := range a.patterns {
		err = cmp.Or(err, checkPattern("GET", pattern))
	}
	if err != nil {
		return Page{}, err
	} else if call.Has("SNAPSHOT") && len(l.lanes) > 1 {
		return Page{}, refuse("SNAPSHOT needs all the paged keys in one slot")
	}
	page, err := a.page(false)
	if KindOf(err) == "overLimit" {
		return a.page(true)
	}
	return page, err
}

func (a *assembly) page(isFrugal bool) (_ Page, err error) {
	l, s := a.layout, selector{source{send: a.send, budget: a.query.maxScan}, a.call, a.query}
	mostRows, mostListed := max(a.query.size, batchRows), a.query.maxScan/len(l.keys)
	if isFrugal {
		mostRows = a.query.size
	}
	if isFrugal || l.isNative {
		mostListed = -1
	}
	s.call.Filters, err = together(a.send, a.call.Filters, func(send Exchange, filter Filter) (Filter, error) {
		if l.isServed(filter) {
			return filter, nil
		}
		return a.lookups.prepare(send, filter, mostListed)
	})
	if err != nil {
		return Page{}, err
	} else if l.isOneCommand(s.call) {
		page, err := a.serve(a.send, s.call)
		return page, cmp.Or(err, a.lookups.addValues(a.send, a.patterns, page.Rows))
	} else if err := a.fixSnapshot(&s); err != nil {
		return Page{}, err
	}

	forLanes := s.call
	forLanes.Filters = nil
	for _, filter := range s.call.Filters {
		// A long list is not worth sending to every lane.
		isLong := len(l.lanes) > 1 && filter.hasList() && len(setOf(filter.Operands)) > mostListed
		if isLong || !l.isServed(filter) {
			s.tests = append(s.tests, a.lookups.testOf(filter))
		}
		if !isLong {
			forLanes.Filters = append(forLanes.Filters, filter)
		}
	}
	s.lanes = lanes{l.laneCalls(forLanes), a.serve, mostRows}
	if err := s.fixRange(); err != nil {
		return Page{}, err
	}
	if a.call.Has("DISTINCT") && len(l.lanes) > 1 {
		// An entry is then looked up in each key, and counts that often, as it does in the module.
		s.tests, s.budget = append(s.tests, distinctTest(l.keys, s.query.window.scores, s.query.rev)), max(s.budget/len(l.keys), 1)
	}
	if a.call.Keep != nil {
		s.tests = append(s.tests, a.testKeep)
	}
	return a.finish(s)
}

func (a *assembly) serve(send Exchange, call Call) (Page, error) {
	page, err := a.ways.serve(send, call)
	a.used[page.Way] = true
	return page, err
}

func (a *assembly) testKeep(send Exchange, rows []Row) ([]Row, error) {
	if err := a.lookups.addValues(send, a.patterns, rows); err != nil {
		return nil, err
	}
	return filtered(rows, func(_ int, row Row) bool { return a.call.Keep(a.inKeyOrder(row)) }), nil
}

// fixSnapshot makes all reads use one snapshot, by ASOF. Empty keys give no name for it, and need none.
func (a *assembly) fixSnapshot(s *selector) error {
	if s.call = s.call.without("ASOF"); !s.call.Has("SNAPSHOT") {
		return nil
	} else if s.query.snapshot == "" {
		page, err := a.serve(a.send, Call{Keys: s.call.Keys, OnPrimary: true}.with("SNAPSHOT", Flag, "COUNT", "1", "WITHCURSORS", Flag))
		if len(page.Rows) == 0 {
			s.query.window.scores = noScores
			return err
		}
		s.query.snapshot = page.Rows[0].Cursor
	}
	s.call = s.call.with("ASOF", s.query.snapshot)
	return nil
}

// fixRange applies DUE and PIN, which must be the same for all lanes.
func (s *selector) fixRange() error {
	scores := &s.query.window.scores
	if s.call.Has("DUE") {
		unit := unitMicroseconds[strings.ToUpper(s.call.Options["DUE"])]
		lag, err := wholeNumber("LAG", s.call.option("LAG", "0"), 0)
		if unit == 0 || err != nil {
			return cmp.Or(err, refuse("syntax error, DUE takes S, MS or US, got %s", quoted(s.call.Options["DUE"])))
		}
		now, err := ask[[]any](s.send, Request{Name: "TIME", Key: s.call.Keys[0]})
		if err != nil {
			return err
		}
		*scores = scores.startingAt((readScore(now[0])*1e6+readScore(now[1])-float64(lag)*1e3)/unit, true)
	}
	if s.call.Has("PIN") && s.query.pin == nil {
		highest, err := s.lanes.first(s.send, window{scores: *scores, descending: true})
		if highest == nil {
			return err
		}
		s.query.pin, *scores = &highest.Score, scores.startingAt(highest.Score, true)
	}
	return nil
}

func (a *assembly) inKeyOrder(row Row) Row {
	if len(row.Keys) > 1 {
		holders := setOf(row.Keys)
		row.Keys = filtered(a.layout.keys, func(_ int, key string) bool { return holders[key] })
	}
	return row
}

func (a *assembly) finish(s selector) (page Page, failure error) {
	selected, failure := s.selectFrom(s.query.window)
	if failure == nil && a.call.Keep == nil {
		failure = a.lookups.addValues(a.send, a.patterns, selected.rows)
	}
	if failure == nil && a.call.Has("WITHINFO") {
		page.Info, failure = s.info(s.query.window, selected)
	}
	// A server has read this cursor by now, and without a snapshot it is empty.
	named, _ := readCursor(s.query.snapshot)
	encode := func(entry Entry) string {
		text, err := Cursor{Entry: entry, Rev: &s.query.rev, Pin: s.query.pin, moment: named.moment}.Encode()
		failure = cmp.Or(failure, err)
		return text
	}
	if page.Rows, page.Way = mapped(selected.rows, a.inKeyOrder), Module; s.query.isBackward() {
		slices.Reverse(page.Rows)
	}
	if selected.resume != nil {
		page.Cursor = encode(*selected.resume)
	}
	for at := 0; at < len(page.Rows) && a.call.Has("WITHCURSORS"); at++ {
		page.Rows[at].Cursor = encode(page.Rows[at].Entry)
	}
	if page.Info != nil && len(page.Rows) > 0 {
		page.Info.First, page.Info.Last = encode(page.Rows[0].Entry), encode(*lastEntry(page.Rows, nil))
	}
	for _, way := range []string{Native, Script} {
		if a.used[way] {
			page.Way = way
		}
	}
	return page, failure
}
