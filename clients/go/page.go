package zpage

import (
	"slices"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

// A Page is the reply to one call.
type Page struct {
	Items []Item
	// Cursor goes on with the walk. Only the empty string ends it, since a filtered page can be empty.
	Cursor string
	// Info is nil without Options.WithInfo.
	Info *Info
	// Way is what served this page.
	Way Way
	// Gap says that a follower may have missed a late entry before this page, or the page may repeat entries.
	Gap bool
}

// An Item is an entry of a page. What was not asked for is zero.
type Item struct {
	Member string
	Score  float64
	Rank   int64
	Cursor string
	// Values has one for each pattern of Options.Get: nil if there is none.
	Values []*string
	// Keys are the paged keys that hold the entry.
	Keys []string
}

// Info says where a page lies in its range.
type Info struct {
	// Total and Offset are nil if counting the range would take more than MaxScan.
	Total, Offset *int64
	// First and Last are the cursors of the page's ends, if it has any.
	First, Last      string
	HasPrev, HasNext bool
}

// A ChangesPage has rows to apply to a copy of a range, in order.
type ChangesPage struct {
	Items []Change
	// Cursor goes on after these rows.
	Cursor string
	// Reset says that a listing starts here, so the copy must be emptied first.
	Reset bool
	// CaughtUp says that after these rows the copy equals the range.
	CaughtUp bool
}

// A Change is a row of a ChangesPage.
type Change struct {
	Member string
	Score  float64
	// Removed says that the member is no longer in the range, and so has no score.
	Removed bool
	// Values has one for each pattern of Options.Get: nil if there is none.
	Values []*string
}

// Done says whether the walk has ended. Its cursor, the empty string, would start the walk again.
func (p Page) Done() bool { return p.Cursor == "" }

// Scan reads the value of the pattern at this index of Options.Get as go-redis reads a string: into a
// number, a time, an encoding.BinaryUnmarshaler and so on. It returns redis.Nil if there is no value.
func (i Item) Scan(index int, destination any) error {
	if i.Values[index] == nil {
		return redis.Nil
	}
	return redis.NewStringResult(*i.Values[index], nil).Scan(destination)
}

func pageOf(raw planner.Page, call planner.Call) Page {
	page, itemOf := Page{Cursor: raw.Cursor, Info: (*Info)(raw.Info), Way: Way(raw.Way), Gap: raw.Gap}, itemReader(call)
	page.Items = slices.Grow(page.Items, len(raw.Rows))
	for _, row := range raw.Rows {
		page.Items = append(page.Items, itemOf(row))
	}
	return page
}

func changesOf(raw planner.ChangesPage, _ planner.Call) ChangesPage {
	page := ChangesPage{Cursor: raw.Cursor, Reset: raw.Reset, CaughtUp: raw.CaughtUp}
	for _, row := range raw.Items {
		page.Items = append(page.Items, Change(row))
	}
	return page
}

// itemReader leaves out what the planner has read only for its own use.
func itemReader(call planner.Call) func(planner.Row) Item {
	hasScore, hasKeys := call.Has("WITHSCORES"), call.Has("WITHKEYS")
	return func(row planner.Row) Item {
		item := Item{Member: row.Member, Rank: row.Rank, Cursor: row.Cursor, Values: row.Values}
		if hasScore {
			item.Score = row.Score
		}
		if hasKeys {
			item.Keys = slices.Clone(row.Keys)
		}
		return item
	}
}
