package planner

import (
	"cmp"
	"slices"
	"time"
)

// A Pace has a follower's settings that no command says.
type Pace struct {
	// Backlog is nil if the call's cursor says where to start.
	Backlog        *int
	LookBack, Poll time.Duration
}

// following is a walk without an end, which also gives the entries that land behind it.
type following struct {
	planner *Planner
	// The pages answer the call given. The other is what it reads.
	given, call Call
	backlog     *int
	// lookBack is nil for a follower that is in order.
	lookBack   *lookBack
	trail      trail
	hasStarted bool
	// hasGap says that the next page must tell of one.
	hasGap bool
	way    string
}

// Follow refuses a call that could never see a new entry.
func (p *Planner) Follow(call Call, pace Pace) (none Reader[Page], err error) {
	switch {
	case call.isFromNow() && call.isDescending():
		return none, InvalidCall("this follower faces the past: use Before: Now with Rev, and Cursor: Now without")
	case pace.LookBack < 0 || pace.Backlog != nil && *pace.Backlog < 0:
		return none, InvalidCall("LookBack and Backlog cannot be negative")
	case pace.Backlog != nil && call.Has(call.startOption()):
		return none, InvalidCall("Backlog says where to start, so it cannot be used with Cursor or Before")
	case pace.Backlog != nil && call.Has("REV"):
		call = call.with("BEFORE", "0")
	}
	opened, err := p.open(call)
	// Only one node knows the follower's moment, and a replica that lags would hide late entries.
	opened.OnPrimary = true
	f := &following{planner: p, given: call, call: opened, backlog: pace.Backlog, trail: trail{descending: call.isDescending()}}
	if !call.Has("INORDER") {
		f.call = opened.with("WITHSCORES", Flag)
		f.lookBack = newLookBack(p.read, f.call, pace.LookBack, 2*pace.Poll)
	}
	return Reader[Page]{Next: f.next, Keys: call.Keys}, p.explained(err)
}

func (f *following) next(send Exchange, hint Hint) Turn[Page] {
	pages, hasMoved, err := f.read(send, hint)
	// To fix `$` at a later time would lose what came meanwhile.
	turn := Turn[Page]{HasMore: hasMoved, Err: f.planner.explained(err), IsFinal: f.call.isFromNow() || WillRecur(err)}
	turn.OwesTurn = f.lookBack != nil && f.lookBack.owesLook
	if f.way == Module && f.planner.layoutOf(f.call) == nil {
		turn.Waiting = f.call.forWaiting
	}
	for _, page := range filtered(pages, func(_ int, page Page) bool { return len(page.Rows) > 0 }) {
		if err := f.planner.present(&page, f.given); err != nil {
			return Turn[Page]{Err: err, IsFinal: true}
		}
		turn.Pages = append(turn.Pages, page)
	}
	return turn
}

func (f *following) read(send Exchange, hint Hint) (pages []Page, hasMoved bool, err error) {
	if !f.hasStarted {
		if err := f.start(send); err != nil {
			return nil, false, err
		}
	}
	if f.lookBack != nil {
		f.lookBack.hear(hint)
	}
	before, _ := f.position()
	from := f.call.Options[f.call.startOption()]
	page, err := f.planner.read(send, f.call)
	if err != nil {
		return nil, false, err
	}
	f.way, hasMoved = page.Way, f.moveTo(page.Cursor)
	at, err := f.position()
	if at == nil || f.lookBack == nil || err != nil {
		return []Page{page}, hasMoved, err
	}
	isLost := hasGap(before, at)
	hasHistory := before != nil && before.moment != "" && !isLost
	repeats := f.trail.repeatsBefore(page.Rows, hasHistory, len(page.Rows) >= f.pageSize())
	f.hasGap = f.hasGap || isLost || len(repeats) > 0
	page.Rows = f.lookBack.takeIn(page.Rows, at.moment != "" && !hasHistory)
	failure := f.lookBack.look(send, at.Entry, at.moment != "", !hasMoved)
	// A cursor with the server's moment would pass over what the follower has yet to deliver by itself.
	keepsMoment := !f.lookBack.hasGap && len(f.lookBack.late) == 0
	handOut := func(keepsMoment bool, more ...Page) {
		for _, page := range filtered(more, func(_ int, page Page) bool { return len(page.Rows) > 0 }) {
			page.Gap, f.hasGap = f.hasGap, false
			err = cmp.Or(err, f.trail.handOut(&page, f.call.Has("BEFORE"), keepsMoment))
			pages = append(pages, page)
		}
	}
	handOut(false, f.latePages(repeats, page, from)...)
	handOut(keepsMoment, page)
	handOut(false, f.latePages(f.lookBack.late, page, page.Cursor)...)
	if f.lookBack.late = nil; err != nil {
		return nil, false, err
	}
	return pages, hasMoved, failure
}

func (f *following) start(send Exchange) (err error) {
	var from Page
	if f.backlog != nil {
		from.Cursor, err = f.beforeBacklog(send, *f.backlog)
	} else if f.call.isFromNow() {
		from, err = f.planner.read(send, f.call)
	}
	if err != nil {
		return err
	} else if f.backlog != nil || f.call.isFromNow() {
		f.moveTo(from.Cursor)
	}
	start, err := f.position()
	if f.backlog = nil; err == nil && start != nil && f.lookBack != nil {
		var rows []Row
		if rows, err = f.lookBack.start(send, start.Entry); err == nil {
			f.trail.start(*start, rows)
		}
	}
	f.hasStarted = err == nil
	return err
}

// beforeBacklog is the cursor of the entry before the newest backlog, if there is one.
func (f *following) beforeBacklog(send Exchange, backlog int) (string, error) {
	rev, call := f.call.Has("REV"), f.call.without("FOLLOW", "WITHINFO", "BEFORE").with("WITHSCORES", Flag)
	if !rev {
		call = call.with("BEFORE", "0")
	}
	for goesOn := true; goesOn; {
		page, err := f.planner.read(send, call)
		if err != nil {
			return "", err
		} else if !rev {
			slices.Reverse(page.Rows)
		}
		if len(page.Rows) > backlog {
			return Cursor{Entry: page.Rows[backlog].Entry, Rev: &rev}.Encode()
		}
		call, goesOn = call.Next(page.Cursor)
		backlog -= len(page.Rows)
	}
	return "", nil
}

// A late entry does not move the follower, so all its cursors are the follower's place.
func (f *following) latePages(late []Row, own Page, place string) (pages []Page) {
	for rows := range slices.Chunk(late, f.pageSize()) {
		for at := 0; at < len(rows) && f.call.Has("WITHCURSORS"); at++ {
			rows[at].Cursor = place
		}
		if f.call.Has("BEFORE") {
			slices.Reverse(rows)
		}
		page := Page{Rows: rows, Cursor: place, Way: own.Way}
		if own.Info != nil {
			info := *own.Info
			if page.Info = &info; info.First != "" {
				info.First, info.Last = place, place
			}
		}
		pages = append(pages, page)
	}
	return pages
}

// The follower's own page has shown that its count is good.
func (f *following) pageSize() int {
	size, _ := amount(f.call, "COUNT", limits.DefaultCount, "", limits.MaxCount)
	return size
}

func (f *following) position() (*Cursor, error) {
	return decodeOptional(f.call.Options[f.call.startOption()], f.call.Has("REV"))
}

func (f *following) moveTo(cursor string) (hasMoved bool) {
	f.call, hasMoved = f.call.Next(cmp.Or(cursor, "0"))
	return hasMoved
}
