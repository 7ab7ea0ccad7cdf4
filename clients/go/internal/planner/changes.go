package planner

import "cmp"

var errChangesNeedModule = refuse("CHANGES needs the module")

// A Change has the fields of zpage.Change.
type Change struct {
	Member  string
	Score   float64
	Removed bool
	Values  []*string
}

// A ChangesPage has the fields of zpage.ChangesPage.
type ChangesPage struct {
	Items           []Change
	Cursor          string
	Reset, CaughtUp bool
}

type changes struct {
	planner     *Planner
	call        Call
	hasCaughtUp bool
}

// Changes lists a range and then gives each change to it. Where the server has lost those, it lists again.
func (p *Planner) Changes(call Call) (reader Reader[ChangesPage], err error) {
	start := cmp.Or(call.Options["CURSOR"], "0")
	switch {
	case cmp.Or(p.Way, Module) != Module:
		err = errChangesNeedModule
	case len(call.Keys) > 1 || p.layoutOf(call) != nil:
		err = InvalidCall("Changes takes one key, and neither Keep nor patterns of other slots")
	case p.Sealer == nil && call.Scope != "":
		err = ErrScopeNeedsSecret
	case p.Sealer != nil && !IsBlank(start) && trimmed(start) != "$":
		start, err = p.Sealer.openChanges(start, call.Scope)
	}
	// Only one node knows the reader's moment.
	call.OnPrimary = true
	c := &changes{planner: p, call: call.with("CURSOR", start, "WITHINFO", Flag)}
	return Reader[ChangesPage]{Next: c.next, Keys: call.Keys}, p.explained(err)
}

func (c *changes) next(send Exchange, _ Hint) Turn[ChangesPage] {
	start := c.call.Options["CURSOR"]
	parts, err := ask[[]any](send, ofChanges(c.call.forModule()))
	switch KindOf(err) {
	case "unavailable":
		err = errChangesNeedModule
	case "historyLost":
		c.call = c.call.with("CURSOR", "0")
	}
	if err != nil {
		// To fix `$` at a later time would lose what came meanwhile.
		return Turn[ChangesPage]{Err: c.planner.explained(err), IsFinal: WillRecur(err) || trimmed(start) == "$"}
	}
	page := ChangesPage{mapped(as[[]any](parts[1]), readChange), as[string](parts[0]), IsBlank(start), !readInfo(parts[2]).HasNext}
	c.call = c.call.with("CURSOR", page.Cursor)
	turn := Turn[ChangesPage]{HasMore: !page.CaughtUp, Waiting: func(seconds int) Request { return ofChanges(c.call.forWaiting(seconds)) }}
	if len(page.Items) == 0 && !page.Reset && (c.hasCaughtUp || !page.CaughtUp) {
		return turn
	}
	if sealer := c.planner.Sealer; sealer != nil {
		if page.Cursor, err = sealer.encrypt(sealedChangesFormat, []byte(page.Cursor), c.call.Scope); err != nil {
			return Turn[ChangesPage]{Err: err, IsFinal: true}
		}
	}
	turn.Pages, c.hasCaughtUp = []ChangesPage{page}, page.CaughtUp
	return turn
}

func readChange(row any) Change {
	fields := as[[]any](row)
	change := Change{Member: as[string](fields[0]), Score: readScore(fields[1]), Removed: fields[1] == nil}
	if len(fields) > 2 {
		change.Values = mapped(fields[2:], optional[string])
	}
	return change
}

func ofChanges(request Request) Request {
	request.Args = append(request.Args, "CHANGES")
	return request
}
