package planner

import (
	"slices"
	"strconv"
)

// The ways in which a page is served.
const (
	Module = "module"
	Script = "script"
	Native = "native"
)

// A Row is an entry of a page, with what was asked of it.
type Row struct {
	Entry
	Rank   int64
	Cursor string
	Keys   []string
	Values []*string
}

// Info has the fields of zpage.Info.
type Info struct {
	Total, Offset    *int64
	First, Last      string
	HasPrev, HasNext bool
}

// A Page has its rows in display order. Its cursor is empty at the end of a walk.
type Page struct {
	Rows   []Row
	Cursor string
	Info   *Info
	Way    string
	Gap    bool
}

// readPage reads the reply of the module or the script, in either protocol.
func readPage(reply any, call Call, way string) (Page, error) {
	parts, err := replyAs[[]any](reply)
	if err != nil {
		return Page{}, err
	}
	page, width := Page{Way: way}, 1
	if parts[0] != "0" {
		page.Cursor = as[string](parts[0])
	}
	if call.Has("WITHSCORES") {
		width = 2
	}
	page.Rows = grouped(as[[]any](parts[1]), width, rowReader(call))
	if call.Has("WITHINFO") {
		page.Info = readInfo(parts[2])
	}
	return page, nil
}

// grouped reads the fields of each item, whether the reply has them flat or in a list for each.
func grouped[T any](items []any, width int, read func([]any) T) []T {
	if len(items) > 0 && as[[]any](items[0]) != nil {
		return mapped(items, func(fields any) T { return read(as[[]any](fields)) })
	}
	all := make([]T, 0, len(items)/width)
	for fields := range slices.Chunk(items, width) {
		all = append(all, read(fields))
	}
	return all
}

// lastEntry gives otherwise if there are no rows.
func lastEntry(rows []Row, otherwise *Entry) *Entry {
	if len(rows) == 0 {
		return otherwise
	}
	last := rows[len(rows)-1].Entry
	return &last
}

// changeCursors changes each of the page's cursors, and stops at an error.
func (p *Page) changeCursors(change func(Cursor) (string, error)) error {
	texts := []*string{&p.Cursor}
	if p.Info != nil {
		texts = append(texts, &p.Info.First, &p.Info.Last)
	}
	for at := 0; at < len(p.Rows) && p.Rows[at].Cursor != ""; at++ {
		texts = append(texts, &p.Rows[at].Cursor)
	}
	for _, text := range filtered(texts, func(_ int, text *string) bool { return *text != "" }) {
		cursor, err := Decode(*text, nil)
		if err == nil {
			*text, err = change(cursor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readScore(field any) float64 {
	if text, isText := field.(string); isText {
		// A server writes no score that cannot be read.
		score, _ := strconv.ParseFloat(text, 64)
		return score
	}
	return as[float64](field)
}

func rowReader(call Call) func([]any) Row {
	hasScore, hasRank := call.Has("WITHSCORES"), call.Has("WITHRANKS")
	hasCursor, hasKeys := call.Has("WITHCURSORS"), call.Has("WITHKEYS")
	return func(fields []any) (row Row) {
		next := func(isThere bool) (field any) {
			if isThere {
				field, fields = fields[0], fields[1:]
			}
			return field
		}
		row.Member = as[string](next(true))
		row.Score = readScore(next(hasScore))
		row.Rank = as[int64](next(hasRank))
		row.Cursor = as[string](next(hasCursor))
		if hasKeys {
			row.Keys = mapped(as[[]any](next(true)), as[string])
		}
		if len(fields) > 0 {
			row.Values = mapped(fields, optional[string])
		}
		return row
	}
}

func readInfo(reply any) *Info {
	fields, isMap := reply.(map[any]any)
	if !isMap {
		fields = map[any]any{}
		for pair := range slices.Chunk(as[[]any](reply), 2) {
			fields[pair[0]] = pair[1]
		}
	}
	return &Info{
		Total:   optional[int64](fields["total"]),
		Offset:  optional[int64](fields["offset"]),
		First:   as[string](fields["first"]),
		Last:    as[string](fields["last"]),
		HasPrev: as[int64](fields["has_prev"]) == 1,
		HasNext: as[int64](fields["has_next"]) == 1,
	}
}
