package planner

import (
	"reflect"
	"slices"
)

// Watch gives one page, and gives it again whenever it differs.
func (p *Planner) Watch(given Call) (Reader[Page], error) {
	if given.Has("FOLLOW") || given.Has("SNAPSHOT") {
		return Reader[Page]{}, InvalidCall("Watch shows the keys as they are, so it takes neither Follow nor Snapshot")
	}
	call, err := p.open(given)
	// A replica that lags would hide what a notice tells of.
	call.OnPrimary = true
	var shown *Page
	next := func(send Exchange, _ Hint) Turn[Page] {
		page, err := p.read(send, call)
		contents := contentsOf(page, call)
		if err != nil || reflect.DeepEqual(contents, shown) {
			return Turn[Page]{Err: p.explained(err), IsFinal: WillRecur(err)}
		} else if err := p.present(&page, given); err != nil {
			return Turn[Page]{Err: err, IsFinal: true}
		}
		shown = contents
		return Turn[Page]{Pages: []Page{page}}
	}
	return Reader[Page]{Next: next, Keys: call.namedKeys(), IsPaced: true}, p.explained(err)
}

// contentsOf is a copy that leaves out what the planner has read only for its own use.
func contentsOf(page Page, call Call) *Page {
	contents := &Page{Cursor: page.Cursor}
	if page.Info != nil {
		info := *page.Info
		contents.Info = &info
	}
	for _, row := range page.Rows {
		if row.Values = slices.Clone(row.Values); !call.Has("WITHSCORES") {
			row.Score = 0
		}
		if !call.Has("WITHKEYS") {
			row.Keys = nil
		}
		contents.Rows = append(contents.Rows, row)
	}
	return contents
}
