package planner

// This file finds the entries that land behind a follower, where the server has no history to tell of them.
//
// The follower remembers what it has delivered lately, and reads that part of the keys again to see what is
// new. Reading all of it at each poll would cost too much. So it counts that part first, and reads only the
// stretches whose count has changed. A removal can hide an arrival from a count, so each stretch is also read at
// a notice that nothing else explains, once in the look-back's duration unless the keys are quiet, and just before
// it is forgotten.

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	readRows = 250
	// At its start it takes in the cursor's whole tie, up to this many entries.
	mostAtStart = 5000
	// A follower that has not caught up looks back this much later.
	busyDelay = time.Second
)

type lookBack struct {
	serve              server
	call               Call
	duration, interval time.Duration
	memory             *stretches
	rowsOfARead        int
	lookedAt           time.Time
	hasGap, owesLook   bool
	// The keys may have been written until this time.
	writtenAt time.Time
	// These two say what has come since the last look.
	hasNotice, hasRows bool
	// The latest count took in this whole tie, also those of its entries that lay ahead of the follower.
	countedTie float64
	// The server may yet deliver these entries, which a look after a gap has found first.
	found map[Entry]bool
	// The follower takes its late entries from here. They outlast a look that fails.
	late []Row
}

func newLookBack(serve server, call Call, duration, interval time.Duration) *lookBack {
	return &lookBack{
		serve: serve, call: call.without("FOLLOW", "WITHINFO", "WITHCURSORS"), duration: duration, interval: interval,
		memory: newStretches(nil, call.isDescending()), rowsOfARead: readRows, found: map[Entry]bool{},
	}
}

// start counts the entries just behind the first position as delivered. It gives them, and the one at it.
func (l *lookBack) start(send Exchange, position Entry) (rows []Row, err error) {
	w, isCut := window{allScores, &position, nil, !l.memory.descending}, false
	for w.start != nil && (isCut || w.start.Score == position.Score && len(rows) < mostAtStart) {
		batch, err := l.read(send, &w, fewestRemembered)
		if rows = append(rows, batch...); err != nil {
			return nil, err
		}
		isCut = len(batch) == l.rowsOfARead && len(rows) < fewestRemembered
	}
	forward := window{allScores, w.start, nil, l.memory.descending}
	if slices.Reverse(rows); len(rows) > 0 {
		forward.start = &rows[len(rows)-1].Entry
	}
	ahead, err := l.read(send, &forward, 1)
	l.memory = newStretches(w.start, l.memory.descending)
	for _, row := range append(rows, Row{Entry: position}) {
		l.memory.add(l.memory.all[0], row.Entry, l.memory.all[0].readAt)
	}
	return append(rows, filtered(ahead, func(_ int, row Row) bool { return row.Entry == position })...), err
}

func (l *lookBack) hear(hint Hint) {
	if l.hasNotice = l.hasNotice || hint == Written; hint != Quiet {
		l.writtenAt = time.Now()
	}
}

// takeIn remembers the rows of the follower's own page, and gives those that it has not had yet.
func (l *lookBack) takeIn(rows []Row, hasGap bool) []Row {
	now, rows := time.Now(), filtered(rows, func(_ int, row Row) bool { return !l.found[row.Entry] })
	for _, row := range rows {
		holder := l.memory.holderOf(row.Entry)
		if holder != nil && l.memory.add(holder, row.Entry, now) && holder.count != unknownCount && row.Score != l.countedTie {
			holder.count++
		}
	}
	l.hasGap, l.hasRows = l.hasGap || hasGap, l.hasRows || len(rows) > 0
	return rows
}

func (l *lookBack) look(send Exchange, position Entry, hasHistory, isCaughtUp bool) (err error) {
	now, due := time.Now(), l.lookedAt.Add(l.interval)
	if !isCaughtUp {
		due = due.Add(busyDelay)
	} else if !l.hasGap {
		clear(l.found)
	}
	if now.Before(due) && !l.hasGap && l.memory.size() <= mostRemembered {
		l.owesLook = !hasHistory && !l.lookedAt.After(l.writtenAt)
		return nil
	}
	l.memory.split()
	isKnown := hasHistory && !l.hasGap
	if !hasHistory && !l.hasGap {
		isKnown, err = l.readChanged(send, position, now)
		isKnown = isKnown && (l.hasRows || len(l.late) > 0 || !l.hasNotice)
	}
	if !isKnown && err == nil {
		err = l.readAgain(send, l.memory.all, position, now)
		for at := 0; at < len(l.late) && hasHistory; at++ {
			l.found[l.late[at].Entry] = true
		}
		l.hasGap = l.hasGap && err != nil
	}
	isOld := func(each *stretch) bool { return now.Sub(each.readAt) >= l.duration }
	for isAll := true; isAll && err == nil && (isOld(l.memory.all[0]) || l.memory.size() > mostRemembered); {
		isAll, err = l.forget(send, position, hasHistory, now)
	}
	for at, each := range l.memory.all {
		if !hasHistory && err == nil && isOld(each) && !each.readAt.After(l.writtenAt) {
			if err = l.readAgain(send, l.memory.all[at:at+1], position, now); err == nil {
				each.readAt = now
			}
		}
	}
	if err == nil {
		l.lookedAt, l.owesLook, l.hasNotice, l.hasRows = now, false, false, false
	}
	return err
}

// readChanged goes back from the newest stretch until the rest has its old count. It is false if it may not count.
func (l *lookBack) readChanged(send Exchange, position Entry, now time.Time) (bool, error) {
	older, first := l.memory.all, l.memory.all[0].first
	total, err := l.count(send, first, bound{score: position.Score})
	for total != unknownCount && total != sumOfCounts(older) && err == nil {
		newest, rest := older[len(older)-1], 0
		if older = older[:len(older)-1]; len(older) > 0 {
			rest, err = l.count(send, first, bound{newest.first, true})
		}
		if rest != unknownCount && total-rest != newest.count {
			if err = l.readAgain(send, []*stretch{newest}, position, now); err == nil {
				newest.count, l.countedTie = max(total-rest, unknownCount), position.Score
			}
		}
		total = rest
	}
	return total != unknownCount, err
}

func sumOfCounts(all []*stretch) (sum int) {
	for _, each := range all {
		if sum += each.count; each.count == unknownCount {
			return unknownCount
		}
	}
	return sum
}

// forget forgets what it may of the oldest stretch, after a last read. It says whether that was all of it.
func (l *lookBack) forget(send Exchange, position Entry, hasHistory bool, now time.Time) (isAll bool, err error) {
	oldest, expired, count := l.memory.all[0], l.memory.expired(now.Add(-l.duration)), unknownCount
	if isAll = len(expired) == len(oldest.entries) && oldest.until != nil; len(expired) > 0 && !isAll && !hasHistory {
		count, err = l.count(send, expired[len(expired)-1].Score, bound{cmp.Or(oldest.until, &position).Score, oldest.until != nil})
	}
	if !hasHistory && err == nil && (len(expired) > 0 || !oldest.readAt.After(l.writtenAt)) {
		err = l.readAgain(send, l.memory.all[:1], position, now)
	}
	if err != nil {
		return false, err
	}
	if oldest.readAt = now; isAll {
		l.memory.all = slices.Delete(l.memory.all, 0, 1)
	} else if len(expired) > 0 {
		l.memory.forgetThrough(expired[len(expired)-1])
		oldest.count, l.countedTie = count, position.Score
	}
	return isAll, nil
}

// count gives the keys' entries from the score first to end, or unknownCount if the user may not run ZCOUNT.
func (l *lookBack) count(send Exchange, first float64, end bound) (sum int, err error) {
	ends, round := []string{scoreText(first), end.text()}, []Request{}
	if l.memory.descending {
		slices.Reverse(ends)
	}
	for key := range setOf(l.call.Keys) {
		round = append(round, read("ZCOUNT", key, ends...))
	}
	replies, err := askAll(onPrimary(send), round)
	if KindOf(err) == "unavailable" {
		return unknownCount, nil
	} else if err != nil {
		return unknownCount, err
	}
	for _, reply := range replies {
		sum += int(as[int64](reply))
	}
	return sum, nil
}

func (l *lookBack) readAgain(send Exchange, all []*stretch, position Entry, now time.Time) error {
	for _, each := range all {
		w := window{allScores, each.after, cmp.Or(each.until, &position), l.memory.descending}
		for goesOn := true; goesOn; goesOn = w.start != nil {
			rows, err := l.read(send, &w, readRows)
			if err != nil {
				return err
			}
			isNew := func(_ int, row Row) bool {
				return l.memory.holderOf(row.Entry) == each && l.memory.add(each, row.Entry, now)
			}
			l.late = append(l.late, filtered(rows, isNew)...)
		}
	}
	return nil
}

// read gives one page in the order of the window, and moves the window's start past it, or at the end to nil.
func (l *lookBack) read(send Exchange, w *window, rows int) ([]Row, error) {
	call, err := w.cursorsFor(l.call)
	if err != nil {
		return nil, err
	}
	page, err := l.serve(send, call.with("COUNT", strconv.Itoa(min(rows, l.rowsOfARead))))
	if KindOf(err) == "overLimit" && l.rowsOfARead > 1 {
		l.rowsOfARead /= 2
		return l.read(send, w, rows)
	} else if call.Has("BEFORE") {
		slices.Reverse(page.Rows)
	}
	next, failure := decodeOptional(page.Cursor, call.Has("REV"))
	w.start = next.position()
	return page.Rows, cmp.Or(err, failure)
}
