package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"zpage"
)

type object = map[string]any

type request struct {
	Do      string
	Keys    []string
	Options struct {
		zpage.Options
		Min, Max                 any
		Where                    [][3]any
		Keep                     *string
		Lag, TTL, Poll, LookBack time.Duration
		Copy                     bool
	}
	Calls         []request
	Times, From   int
	ZrangeFrom    any
	Failing, Each bool
	Position      struct {
		Score, Member string
		Rev           *bool
		Pin           *string
	}
}

func each[In, Out any](inputs []In, change func(In) Out) []Out {
	outputs := []Out{}
	for _, input := range inputs {
		outputs = append(outputs, change(input))
	}
	return outputs
}

// In the exchange, a string has one character for each byte.
func inward(text string) string {
	return string(each([]rune(text), func(char rune) byte { return byte(char) }))
}

func outward(bytes string) string {
	return string(each([]byte(bytes), func(char byte) rune { return rune(char) }))
}

func word(value any) string { return inward(fmt.Sprint(value)) }

func bound(value any) zpage.Bound {
	if score, ok := value.(float64); ok {
		return zpage.Inclusive(score)
	}
	text, _ := value.(string)
	return zpage.Bound(text)
}

func (r request) options() zpage.Options {
	options := r.Options.Options
	options.Min, options.Max, options.Lag = bound(r.Options.Min), bound(r.Options.Max), r.Options.Lag*time.Millisecond
	options.Poll, options.LookBack = r.Options.Poll*time.Millisecond, r.Options.LookBack*time.Millisecond
	options.Prefix, options.Match, options.Scope = inward(options.Prefix), inward(options.Match), inward(options.Scope)
	if options.Get = each(options.Get, inward); options.Except != nil {
		options.Except = each(options.Except, inward)
	}
	if options.Around != nil {
		member := inward(*options.Around)
		options.Around = &member
	}
	if options.Among != nil {
		options.Among = zpage.Members(each(*options.Among, inward)...)
	}
	for _, where := range r.Options.Where {
		pattern, test := word(where[0]), zpage.Test(word(where[1]))
		if values, isList := where[2].([]any); isList {
			options.WhereLists = append(options.WhereLists, zpage.WhereList{Pattern: pattern, Test: test, Values: each(values, word)})
		} else {
			options.Where = append(options.Where, zpage.Where{Pattern: pattern, Test: test, Operand: word(where[2])})
		}
	}
	if r.Options.Keep != nil && *r.Options.Keep == "!" {
		options.Keep = func(zpage.Item) bool { panic("keep failed") }
	} else if r.Options.Keep != nil {
		holds := func(value *string) bool { return value != nil && strings.Contains(*value, *r.Options.Keep) }
		options.Keep = func(item zpage.Item) bool { return holds(&item.Member) || slices.ContainsFunc(item.Values, holds) }
	}
	return options
}

func (r request) position() zpage.Position {
	number := func(text string) *float64 {
		score, err := strconv.ParseFloat(text, 64)
		check(err)
		return &score
	}
	given := r.Position
	position := zpage.Position{Score: *number(given.Score), Member: inward(given.Member), EitherDirection: given.Rev == nil}
	position.Rev = given.Rev != nil && *given.Rev
	if given.Pin != nil {
		position.Pin = number(*given.Pin)
	}
	return position
}

func when(isGiven bool, value any) any {
	if isGiven {
		return value
	}
	return nil
}

func itemsJSON(items []zpage.Item, options zpage.Options) []object {
	return each(items, func(item zpage.Item) object {
		values := make([]any, len(item.Values))
		for at := range values {
			var text string
			err := item.Scan(at, &text)
			values[at] = when(err == nil, outward(text))
		}
		return object{
			"member": outward(item.Member),
			"score":  when(options.WithScores, fmt.Sprint(item.Score)),
			"rank":   when(options.WithRanks, item.Rank),
			"cursor": when(item.Cursor != "", item.Cursor),
			"keys":   each(item.Keys, outward),
			"values": values,
		}
	})
}

func pageJSON(page zpage.Page, options zpage.Options) object {
	result := object{"items": itemsJSON(page.Items, options), "cursor": when(!page.Done(), page.Cursor), "gap": when(page.Gap, true)}
	if info := page.Info; info != nil {
		result["info"] = object{
			"total": info.Total, "offset": info.Offset, "hasPrev": info.HasPrev, "hasNext": info.HasNext,
			"first": when(info.First != "", info.First), "last": when(info.Last != "", info.Last),
		}
	}
	return result
}

func changesJSON(page zpage.ChangesPage) object {
	items := each(page.Items, func(row zpage.Change) object {
		item := zpage.Item{Member: row.Member, Score: row.Score, Values: row.Values}
		return itemsJSON([]zpage.Item{item}, zpage.Options{WithScores: !row.Removed})[0]
	})
	return object{"items": items, "cursor": page.Cursor, "reset": page.Reset, "caughtUp": page.CaughtUp}
}

func positionJSON(at *zpage.Position) object {
	if at == nil {
		return object{}
	}
	result := object{"score": fmt.Sprint(at.Score), "member": outward(at.Member), "rev": when(!at.EitherDirection, at.Rev)}
	if at.Pin != nil {
		result["pin"] = fmt.Sprint(*at.Pin)
	}
	return result
}

func orError(answer object, err error) object {
	if err == nil {
		return answer
	}
	answer = object{"error": err.Error()}
	for at, kind := range []error{zpage.ErrInvalidCall, zpage.ErrInvalidCursor, zpage.ErrSnapshotLost} {
		if errors.Is(err, kind) {
			answer["kind"] = []string{"invalidCall", "invalidCursor", "snapshotLost"}[at]
		}
	}
	return answer
}
