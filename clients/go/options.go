package zpage

import (
	"strconv"
	"time"
)

const (
	// Edge, as Options.Before, pages backwards from the end of the range.
	Edge = "0"
	// Now, as the cursor of a follower, leaves out the entries that are there.
	Now = "$"
)

// Options are those of ZPAGE and ZMPAGE. A zero value leaves its option out.
// Strings may hold any bytes.
type Options struct {
	Cursor string
	// Before pages backwards from this cursor.
	Before string
	// Around is a pointer because the empty string can be a member.
	Around *string
	Until  string
	Offset int64
	Count  int64

	Rev      bool
	Min, Max Bound
	Pin      bool
	// Snapshot makes the walk see its keys as they were at its first page. It needs a server with history.
	Snapshot bool
	// AsOf is any cursor of the snapshot to read, for a page that does not go on from a cursor.
	AsOf string

	WithScores, WithRanks, WithCursors, WithKeys, WithInfo bool
	Get                                                    []string

	Match  string
	Prefix string
	// In and NotIn are keys.
	In, NotIn []string
	// Among is a pointer, which Members makes, because an empty list passes nothing.
	Among *[]string
	// Except counts as a filter unless it is nil, even if it is empty.
	Except     []string
	Where      []Where
	WhereLists []WhereList
	Distinct   bool
	// Disjoint says that no two keys hold the same entry, so the info can add up their counts at any size.
	Disjoint bool
	// Keep is a filter in your own code. It sees each item that passes the others, with its values.
	Keep    func(Item) bool
	MaxScan int64

	// Scope makes the call take and give only sealed cursors of this scope.
	Scope string

	Follow bool
	// InOrder makes a follower leave out late entries, so that its scores never fall.
	InOrder bool
	Due     Unit
	// Lag is rounded up to milliseconds.
	Lag time.Duration
	// Backlog makes Pager.Follow start with this many of the newest entries.
	Backlog int
	// LookBack is for how long Pager.Follow finds late entries where there is no history: 10 seconds by default.
	LookBack time.Duration
	// Poll is how often Follow, Watch and Changes read where they are told of no writes: 100 ms by default.
	Poll time.Duration
	// OnRetry is told of each failure that they will try to get past.
	OnRetry func(error)
}

// Members makes the list of Options.Among.
func Members(members ...string) *[]string { return &members }

// A Bound is a score as Redis writes it, such as "1.5", "(1.5" or "-inf".
type Bound string

// Inclusive is the bound that takes in score.
func Inclusive(score float64) Bound { return Bound(strconv.FormatFloat(score, 'g', -1, 64)) }

// Exclusive is the bound that stops short of score.
func Exclusive(score float64) Bound { return "(" + Inclusive(score) }

// A Unit says how Options.Due reads scores as Unix times.
type Unit string

// The units of Options.Due.
const (
	Seconds      Unit = "S"
	Milliseconds Unit = "MS"
	Microseconds Unit = "US"
)

// Where tests the value that Options.Get would give for Pattern.
type Where struct {
	Pattern string
	Test    Test
	// Operand is a value, a Bound, a glob or a key, as Test has it.
	Operand string
}

// A WhereList is like Where, for the tests Among and Except.
type WhereList struct {
	Pattern string
	Test    Test
	Values  []string
}

// A Test is what Where asks of a value.
type Test string

// The tests of Where.
const (
	Eq     Test = "EQ"
	Ne     Test = "NE"
	Min    Test = "MIN"
	Max    Test = "MAX"
	Match  Test = "MATCH"
	In     Test = "IN"
	NotIn  Test = "NOTIN"
	Among  Test = "AMONG"
	Except Test = "EXCEPT"
)
