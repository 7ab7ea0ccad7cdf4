package planner

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// A name in one of 16,384 slots is all but sure to be found in this many tries.
const mostNames = 1 << 20

// Frozen is a key as it was at one moment: from the server's history where it has one, and else from a copy.
type Frozen struct {
	Key  string
	Size int64

	planner *Planner
	scores  scoreRange
	ttl     string
	// It has either a cursor that names the server's snapshot, or the key of a copy.
	name, copy string
}

// NewFrozen only checks its arguments. An empty bound is none.
func (p *Planner) NewFrozen(key, low, high string, ttl time.Duration) (*Frozen, error) {
	if p.Way == Native {
		return nil, InvalidCall("the native way only reads, so it cannot make a snapshot")
	} else if ttl < time.Millisecond {
		return nil, InvalidCall("a snapshot's TTL must be a millisecond or more")
	}
	scores, err := rangeOf(Call{}.with("MIN", cmp.Or(low, "-inf"), "MAX", cmp.Or(high, "inf")))
	return &Frozen{Key: key, planner: p, scores: scores, ttl: strconv.FormatInt(ttl.Milliseconds(), 10)}, p.explained(err)
}

// Open takes the snapshot.
func (f *Frozen) Open(send Exchange, mustCopy bool) (err error) {
	if !mustCopy {
		if page, err := f.first(send, Call{}.with("WITHINFO", Flag)); err == nil {
			f.name, f.Size = page.Info.First, *page.Info.Total
			return nil
		} else if KindOf(err) != "noHistory" {
			return f.planner.explained(err)
		}
	}
	if f.copy, err = f.planner.nameBeside(f.Key); err != nil {
		return err
	}
	args := []string{copyScript, "2", f.copy, f.Key, f.scores.low.text(), f.scores.high.text(), f.ttl}
	reply, err := ask[[]any](send, Request{Name: "EVAL", Args: args, Key: f.copy})
	if err == nil {
		f.Size = as[int64](reply[0])
	}
	return f.planner.explained(err)
}

// Page is the plan for a call on Key.
func (f *Frozen) Page(send Exchange, call Call) (Page, error) {
	call = call.without("SNAPSHOT", "ASOF")
	if call.OnPrimary = true; f.Size == 0 {
		return f.planner.pageBy(func(send Exchange, call Call) (Page, error) { return f.readWithin(send, call, noScores) }, send, call)
	} else if f.copy != "" {
		return f.planner.pageBy(f.fromCopy, send, call)
	}
	return f.planner.pageBy(f.fromHistory, send, call)
}

// Close ignores a failure, since the copy also expires.
func (f *Frozen) Close(send Exchange) {
	if f.copy != "" {
		send([]Request{{Name: "UNLINK", Args: []string{f.copy}, Key: f.copy}})
	}
}

func (f *Frozen) readWithin(send Exchange, call Call, outer scoreRange) (Page, error) {
	scores, err := rangeOf(call)
	if scores = scores.within(outer); err != nil {
		return Page{}, err
	}
	return f.planner.read(send, call.with("MIN", scores.low.text(), "MAX", scores.high.text()))
}

func (f *Frozen) first(send Exchange, more Call) (Page, error) {
	call := Call{Keys: []string{f.Key}, Options: more.Options, OnPrimary: true}
	return f.readWithin(send, call.with("SNAPSHOT", Flag, "ASOF", f.name, "COUNT", "1"), f.scores)
}

// fromHistory answers as a copy would: ranks start in the range, and cursors are mere positions.
func (f *Frozen) fromHistory(send Exchange, call Call) (Page, error) {
	page, err := f.readWithin(send, call.with("SNAPSHOT", Flag, "ASOF", f.name), f.scores)
	if err == nil && call.Has("WITHRANKS") && f.scores != allScores {
		var first Page
		first, err = f.first(send, call.only("WITHRANKS", "REV"))
		for at := 0; at < len(page.Rows) && err == nil; at++ {
			page.Rows[at].Rank -= first.Rows[0].Rank
		}
	}
	err = cmp.Or(err, page.changeCursors(func(cursor Cursor) (string, error) {
		cursor.moment = ""
		return cursor.Encode()
	}))
	return page, err
}

func (f *Frozen) fromCopy(send Exchange, call Call) (Page, error) {
	call.Keys = []string{f.copy}
	page, err := f.planner.read(send, call)
	if err != nil {
		return page, err
	}
	for at := range page.Rows {
		page.Rows[at].Keys = []string{f.Key}
	}
	// Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
	renewed, err := ask[int64](send, Request{Name: "PEXPIRE", Args: []string{f.copy, f.ttl}, Key: f.copy})
	if err == nil && renewed == 0 {
		err = refuse("snapshot lost, its copy expired, was evicted, or was lost in a failover")
	}
	return page, err
}

// nameBeside is a new name in the key's slot. It starts with the key, so that ACL patterns cover it.
func (p *Planner) nameBeside(key string) (string, error) {
	stem, slotOf := key, ClusterSlot
	if p.topology.IsRing {
		// Only a hash tag keeps two keys together when the ring changes.
		if slotOf = HashedPart; hashTag(key) == "" {
			stem = "{" + key + "}"
		}
	}
	stem, slot := fmt.Sprintf("%s:snapshot:%016x:", stem, rand.Uint64()), slotOf(key)
	for number := range mostNames {
		if name := stem + strconv.Itoa(number); slotOf(name) == slot {
			return name, nil
		}
	}
	return "", fmt.Errorf("a snapshot of %s needs a hash tag in that key", quoted(key))
}
