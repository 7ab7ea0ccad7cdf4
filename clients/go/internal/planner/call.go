package planner

import (
	"maps"
	"slices"
	"strconv"
)

// Flag is the value of an option that has no operand.
const Flag = ""

// These are the options that come only once, in the order in which they are sent.
var (
	valueOptions = []string{
		"CURSOR", "BEFORE", "AROUND", "UNTIL", "OFFSET", "COUNT", "MIN", "MAX", "MATCH", "PREFIX", "MAXSCAN", "DUE", "LAG",
	}
	flagOptions = []string{
		"REV", "PIN", "WITHSCORES", "WITHRANKS", "WITHCURSORS", "WITHKEYS", "WITHINFO", "DISTINCT", "DISJOINT",
		"FOLLOW", "INORDER",
	}
)

// A Filter is a test of the member, or with a pattern a test of its value.
type Filter struct {
	Pattern  *string
	Test     string
	Operands []string
}

func (f Filter) key() (string, bool) {
	if f.Test == "IN" || f.Test == "NOTIN" {
		return f.Operands[0], true
	}
	return "", false
}

func (f Filter) words() (words []string) {
	if f.Pattern != nil {
		words = append(words, "WHERE", *f.Pattern)
	}
	words = append(words, f.Test)
	if f.Test == "AMONG" || f.Test == "EXCEPT" {
		words = append(words, strconv.Itoa(len(f.Operands)))
	}
	return append(words, f.Operands...)
}

// A Call asks for one page. No method changes it.
type Call struct {
	Keys []string
	// Options are those that come only once, by their names in the command.
	Options map[string]string
	Filters []Filter
	// Patterns are those of GET.
	Patterns []string
	Keep     func(Row) bool
	Scope    string

	onPrimary bool
}

// Has says whether the option is given.
func (c Call) Has(option string) bool {
	_, isGiven := c.Options[option]
	return isGiven
}

func (c Call) option(name, otherwise string) string {
	if value, isGiven := c.Options[name]; isGiven {
		return value
	}
	return otherwise
}

func (c Call) startOption() string {
	if c.Has("BEFORE") {
		return "BEFORE"
	}
	return "CURSOR"
}

// IsFromNow says whether the call follows from `$`.
func (c Call) IsFromNow() bool { return c.Has("FOLLOW") && trimmed(c.Options[c.startOption()]) == "$" }

func (c Call) filterCount() int {
	count := len(c.Filters)
	for _, option := range []string{"MATCH", "PREFIX", "DISTINCT"} {
		if c.Has(option) {
			count++
		}
	}
	return count
}

func (c Call) with(option, value string) Call {
	c.Options = maps.Clone(c.Options)
	c.Options[option] = value
	return c
}

func (c Call) without(options ...string) Call {
	c.Options = maps.Clone(c.Options)
	for _, option := range options {
		delete(c.Options, option)
	}
	return c
}

// Next is the call for the next page, unless a reply's cursor leads no further.
func (c Call) Next(cursor string) (Call, bool) {
	if cursor == "" || cursor == c.Options[c.startOption()] {
		return c, false
	}
	return c.without("AROUND", "OFFSET").with(c.startOption(), cursor), true
}

func (c Call) forModule() Request {
	if len(c.Keys) == 1 {
		return c.request("ZPAGE", c.Keys)
	}
	return c.request("ZMPAGE", counted(c.Keys))
}

func (c Call) forWaiting(seconds int) Request {
	c, timeout := c.with("COUNT", "1"), []string{strconv.Itoa(seconds)}
	if len(c.Keys) == 1 {
		return c.request("BZPAGE", c.Keys, timeout)
	}
	return c.request("BZMPAGE", timeout, counted(c.Keys))
}

// forScript declares the filters' keys too, since some hosts let a script read no others.
func (c Call) forScript(name, script string) Request {
	keys := slices.Clone(c.Keys)
	for _, filter := range c.Filters {
		if key, ok := filter.key(); ok {
			keys = append(keys, key)
		}
	}
	return c.request(name, []string{script}, counted(keys), []string{"PAGED", strconv.Itoa(len(c.Keys))})
}

func counted(keys []string) []string { return append([]string{strconv.Itoa(len(keys))}, keys...) }

func (c Call) request(name string, head ...[]string) Request {
	words := slices.Concat(head...)
	for _, option := range valueOptions {
		if value, isGiven := c.Options[option]; isGiven {
			words = append(words, option, value)
		}
	}
	for _, option := range flagOptions {
		if c.Has(option) {
			words = append(words, option)
		}
	}
	for _, pattern := range c.Patterns {
		words = append(words, "GET", pattern)
	}
	for _, filter := range c.Filters {
		words = append(words, filter.words()...)
	}
	return Request{name, words, c.Keys[0], !c.onPrimary}
}
