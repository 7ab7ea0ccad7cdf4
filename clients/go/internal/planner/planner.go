package planner

import "cmp"

var errAcrossShards = InvalidCall("this call reads keys that may lie on other shards of the ring: " +
	"give them one hash tag, or use Pager.AcrossSlots")

// Settings are a pager's.
type Settings struct {
	// Way is the one that is pinned, or else empty.
	Way         string
	AcrossSlots bool
	// Sealer is nil for plain cursors.
	Sealer *Sealer
}

// A Planner goes from a call to its page: it opens the call's cursors, picks who serves it, and seals the
// page's. It is safe for concurrent use.
type Planner struct {
	Settings
	topology Topology
	ways     *ways
}

// New returns a planner that knows nothing yet of what its nodes lack.
func New(topology Topology, settings Settings) *Planner {
	return &Planner{settings, topology, &ways{pinned: settings.Way, nodeOf: topology.NodeOf}}
}

// Page is the plan for a call.
func (p *Planner) Page(send Exchange, call Call) (Page, error) { return p.pageBy(p.read, send, call) }

func (p *Planner) pageBy(read server, send Exchange, call Call) (page Page, err error) {
	opened, err := p.open(call)
	if err == nil {
		page, err = read(send, opened)
	}
	if err == nil && call.Has("FOLLOW") && !call.Has("INORDER") && !call.isFromNow() {
		// The read has shown that both are good.
		start, _ := decodeOptional(opened.Options[opened.startOption()], call.Has("REV"))
		end, _ := decodeOptional(page.Cursor, call.Has("REV"))
		page.Gap = hasGap(start, end)
	}
	if err == nil {
		err = p.present(&page, call)
	}
	return page, p.explained(err)
}

func (p *Planner) explained(err error) error { return Explained(err, p.Sealer != nil) }

// read serves a call that has plain cursors.
func (p *Planner) read(send Exchange, call Call) (Page, error) {
	if p.topology.ReadsClusterReplicas {
		send = confirmed(send)
	}
	l := p.layoutOf(call)
	if l == nil {
		return p.ways.serve(send, call)
	}
	// A cluster refuses a call across slots by itself, but a ring would give a wrong page.
	unkept := call
	if unkept.Keep = nil; !p.AcrossSlots && !l.isOneCommand(unkept) {
		return Page{}, errAcrossShards
	}
	return assemble(send, call, *l, p.ways)
}

// layoutOf is nil if one command can serve the call.
func (p *Planner) layoutOf(call Call) *layout {
	isNative, slotOf := p.AcrossSlots && p.Way == Native && (call.Keep != nil || obstacle(call) != ""), p.topology.SlotOf
	if !p.AcrossSlots && !p.topology.IsRing {
		slotOf = nil
	}
	if slotOf == nil && call.Keep == nil && !isNative {
		return nil
	} else if l := layoutOf(call, slotOf, isNative); !l.isOneCommand(call) {
		return &l
	}
	return nil
}

// open gives the call with plain cursors.
func (p *Planner) open(call Call) (Call, error) {
	if p.Sealer == nil && call.Scope != "" {
		return call, ErrScopeNeedsSecret
	} else if p.Sealer == nil {
		return call, nil
	}
	rev := call.Has("REV")
	for _, option := range []string{"CURSOR", "BEFORE", "UNTIL", "ASOF"} {
		text := call.Options[option]
		if IsBlank(text) || trimmed(text) == "$" {
			continue
		}
		cursor, err := p.Sealer.Open(text, call.Scope, listOf(call))
		if err != nil {
			return call, err
		} else if fault := cursor.directionFault(&rev); fault != nil && option != "ASOF" {
			return call, refuse("invalid cursor, %s", fault)
		} else if text, err = cursor.Encode(); err != nil {
			return call, err
		}
		call = call.with(option, text)
	}
	return call, nil
}

// listOf is the key that a call's sealed cursors belong to. A merge has none, as its keys may change.
func listOf(call Call) *string {
	if call.Scope != "" || len(setOf(call.Keys)) > 1 {
		return nil
	}
	return &call.Keys[0]
}

// present gives a page the cursors that the application gets.
func (p *Planner) present(page *Page, call Call) (err error) {
	if p.Sealer != nil {
		err = p.seal(page, call)
	}
	if call.Has("FOLLOW") {
		page.Cursor = cmp.Or(page.Cursor, "0")
	}
	return err
}

// A position is sealed once for a page. A follower that has not moved keeps its own cursor.
func (p *Planner) seal(page *Page, call Call) error {
	known, list := map[Cursor]string{}, listOf(call)
	if given := call.Options[call.startOption()]; call.Has("FOLLOW") {
		if start, err := p.Sealer.Open(given, call.Scope, list); err == nil {
			known[Cursor{Entry: start.Entry, moment: start.moment}] = given
			known[Cursor{Entry: start.Entry, moment: start.moment, digest: start.digest}] = given
		}
	}
	return page.changeCursors(func(cursor Cursor) (_ string, err error) {
		meaning := Cursor{Entry: cursor.Entry, moment: cursor.moment, digest: cursor.digest}
		if known[meaning] == "" {
			known[meaning], err = p.Sealer.Seal(cursor, call.Scope, list)
		}
		return known[meaning], err
	})
}
