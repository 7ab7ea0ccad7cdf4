package planner

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

var errAcrossShards = errors.New("this call reads keys that may lie on other shards of the ring: " +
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
func (p *Planner) Page(send Exchange, call Call) (Page, error) {
	opened, err := p.open(call)
	if err != nil {
		return Page{}, err
	}
	page, err := p.plainPage(send, opened)
	if p.Sealer != nil && err == nil {
		err = p.seal(&page, call, opened)
	} else if p.Sealer != nil {
		// A server that does not know a command quotes its arguments, and so the plain cursor.
		if message, _, quotes := strings.Cut(err.Error(), ", with args beginning"); quotes {
			err = Refusal(message)
		}
	}
	if call.Has("FOLLOW") {
		page.Cursor = cmp.Or(page.Cursor, "0")
	}
	return page, err
}

// WaitingRequest gives none if no one node can tell when the call has a page.
func (p *Planner) WaitingRequest(call Call, seconds int) (Request, bool) {
	opened, err := p.open(call)
	return opened.forWaiting(seconds), err == nil && p.layoutOf(call).isOneCommand(call)
}

func (p *Planner) plainPage(send Exchange, call Call) (Page, error) {
	if call.Keep == nil && !p.hasSlots() {
		return p.ways.serve(send, call)
	}
	l := p.layoutOf(call)
	switch isOneCommand := l.isOneCommand(call); {
	case isOneCommand && call.Keep == nil:
		return p.ways.serve(send, call)
	case !isOneCommand && !p.AcrossSlots:
		return Page{}, errAcrossShards
	}
	return assemble(send, call, l, p.ways)
}

// A cluster refuses a call across slots by itself, but a ring would give a wrong page.
func (p *Planner) hasSlots() bool {
	return p.topology.SlotOf != nil && (p.AcrossSlots || p.topology.IsRing)
}

func (p *Planner) layoutOf(call Call) layout {
	if !p.hasSlots() {
		return layoutOf(call, nil, false)
	}
	return layoutOf(call, p.topology.SlotOf, p.Way == Native)
}

// open gives the call with plain cursors.
func (p *Planner) open(call Call) (Call, error) {
	if p.Sealer == nil && call.Scope != "" {
		return call, ErrScopeNeedsSecret
	} else if p.Sealer == nil {
		return call, nil
	}
	// A sealed cursor has no room for a moment.
	if call.Has("FOLLOW") {
		call = call.with("INORDER", Flag)
	}
	rev := call.Has("REV")
	for _, option := range []string{"CURSOR", "BEFORE", "UNTIL"} {
		text := call.Options[option]
		if IsBlank(text) || trimmed(text) == "$" {
			continue
		}
		cursor, err := p.Sealer.Open(text, call.Scope)
		if err != nil {
			return call, err
		} else if fault := cursor.directionFault(&rev); fault != nil {
			return call, fmt.Errorf("%w, %s", ErrInvalidCursor, fault)
		}
		if cursor.Rev = &rev; call.Has("FOLLOW") {
			cursor.Pin = nil
		}
		if text, err = cursor.Encode(); err != nil {
			return call, err
		}
		call = call.with(option, text)
	}
	return call, nil
}

// A position is sealed once for a page. If it has not moved, it keeps the cursor that was given.
func (p *Planner) seal(page *Page, call, opened Call) error {
	texts := []*string{&page.Cursor}
	if page.Info != nil {
		texts = append(texts, &page.Info.First, &page.Info.Last)
	}
	if call.Has("WITHCURSORS") {
		for at := range page.Rows {
			texts = append(texts, &page.Rows[at].Cursor)
		}
	}
	// The script can spell a score in another way than we do.
	if call.Has("FOLLOW") && page.Cursor != "" {
		if cursor, err := Decode(page.Cursor, nil); err != nil {
			return err
		} else if page.Cursor, err = cursor.Encode(); err != nil {
			return err
		}
	}
	known := map[string]string{opened.Options[call.startOption()]: call.Options[call.startOption()], "": ""}
	for _, text := range texts {
		if _, isKnown := known[*text]; !isKnown {
			cursor, err := Decode(*text, nil)
			if err == nil {
				known[*text], err = p.Sealer.Seal(cursor, call.Scope)
			}
			if err != nil {
				return err
			}
		}
		*text = known[*text]
	}
	return nil
}
