package zpage

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"zpage/internal/planner"
)

var (
	errNoKeys       = planner.InvalidCall("zpage needs at least one key")
	errEmptyIn      = planner.InvalidCall("Options.In takes keys, and an empty list would pass everything: for members, use Among")
	errStrayBacklog = planner.InvalidCall("Options.Backlog is only for Pager.Follow")
	errNotForLists  = planner.InvalidCall("the test of a WhereList is Among or Except")
)

// callOf turns what an application gives into the planner's call.
func callOf(options Options, keys []string) (planner.Call, error) {
	if len(keys) == 0 {
		return planner.Call{}, errNoKeys
	}
	if options.Backlog != 0 {
		return planner.Call{}, errStrayBacklog
	}
	filters, err := options.filters()
	call := planner.Call{Keys: slices.Clone(keys), Options: options.words(), Filters: filters, Patterns: options.Get, Scope: options.Scope}
	// Only the node that has opened a snapshot holds it.
	call.OnPrimary = options.Snapshot
	// One key holds no member twice, so the options for merges change nothing there.
	maps.DeleteFunc(call.Options, func(option, _ string) bool { return len(keys) == 1 && planner.IsForMerges(option) })
	if options.Keep != nil {
		itemOf := itemReader(call)
		call.Keep = func(row planner.Row) bool { return options.Keep(itemOf(row)) }
	}
	return call, err
}

func (o Options) words() map[string]string {
	words := map[string]string{}
	text := func(option, value string) {
		if value != "" {
			words[option] = value
		}
	}
	number := func(option string, value int64) {
		if value != 0 {
			words[option] = strconv.FormatInt(value, 10)
		}
	}
	flag := func(option string, isGiven bool) {
		if isGiven {
			words[option] = planner.Flag
		}
	}
	text("CURSOR", o.Cursor)
	text("BEFORE", o.Before)
	if o.Around != nil {
		words["AROUND"] = *o.Around
	}
	text("UNTIL", o.Until)
	number("OFFSET", o.Offset)
	number("COUNT", o.Count)
	flag("REV", o.Rev)
	text("MIN", string(o.Min))
	text("MAX", string(o.Max))
	flag("PIN", o.Pin)
	flag("SNAPSHOT", o.Snapshot)
	text("ASOF", o.AsOf)
	flag("WITHSCORES", o.WithScores)
	flag("WITHRANKS", o.WithRanks)
	flag("WITHCURSORS", o.WithCursors)
	flag("WITHKEYS", o.WithKeys)
	flag("WITHINFO", o.WithInfo)
	text("MATCH", o.Match)
	text("PREFIX", o.Prefix)
	flag("DISTINCT", o.Distinct)
	flag("DISJOINT", o.Disjoint)
	number("MAXSCAN", o.MaxScan)
	flag("FOLLOW", o.Follow)
	flag("INORDER", o.InOrder)
	text("DUE", string(o.Due))
	number("LAG", (o.Lag + time.Millisecond - 1).Milliseconds())
	return words
}

func (o Options) filters() (filters []planner.Filter, err error) {
	add := func(pattern *string, test Test, operands ...string) {
		filters = append(filters, planner.Filter{Pattern: pattern, Test: strings.ToUpper(string(test)), Operands: operands})
	}
	if o.In != nil && len(o.In) == 0 {
		return nil, errEmptyIn
	}
	for _, key := range o.In {
		add(nil, In, key)
	}
	for _, key := range o.NotIn {
		add(nil, NotIn, key)
	}
	if o.Among != nil {
		add(nil, Among, *o.Among...)
	}
	if o.Except != nil {
		add(nil, Except, o.Except...)
	}
	for _, where := range o.Where {
		add(&where.Pattern, where.Test, where.Operand)
	}
	for _, where := range o.WhereLists {
		if where.Test != Among && where.Test != Except {
			return nil, errNotForLists
		}
		add(&where.Pattern, where.Test, where.Values...)
	}
	return filters, nil
}
