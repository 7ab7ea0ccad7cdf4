package planner

import (
	"maps"
	"slices"
	"strconv"
)

// Flag is the value of an option that has no operand.
const Flag = ""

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

func (f Filter) hasList() bool { return f.Test == "AMONG" || f.Test == "EXCEPT" }

func (f Filter) words() (words []string) {
	if f.Pattern != nil {
		words = append(words, "WHERE", *f.Pattern)
	}
	words = append(words, f.Test)
	if f.hasList() {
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
	// Patterns holds the pattern of each GET option.
	Patterns []string
	Keep     func(Row) bool
	Scope    string
	// OnPrimary keeps all its reads from the replicas.
	OnPrimary bool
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

// isFromNow says whether the call follows from `$`.
func (c Call) isFromNow() bool { return c.Has("FOLLOW") && trimmed(c.Options[c.startOption()]) == "$" }

// isDescending says whether the walk goes to lower scores. With BEFORE it goes against display order.
func (c Call) isDescending() bool { return c.Has("REV") != c.Has("BEFORE") }

// ReadsValues says whether a page depends on keys that only its members name.
func (c Call) ReadsValues() bool {
	return len(c.Patterns) > 0 || slices.ContainsFunc(c.Filters, func(filter Filter) bool { return filter.Pattern != nil })
}

func (c Call) filterCount() int {
	count := len(c.Filters)
	for _, option := range []string{"MATCH", "PREFIX", "DISTINCT"} {
		if c.Has(option) {
			count++
		}
	}
	return count
}

// with takes options and their values in turn.
func (c Call) with(pairs ...string) Call {
	options := make(map[string]string, len(c.Options)+len(pairs)/2)
	maps.Copy(options, c.Options)
	for pair := range slices.Chunk(pairs, 2) {
		options[pair[0]] = pair[1]
	}
	c.Options = options
	return c
}

// only leaves out the options that are not named.
func (c Call) only(options ...string) Call {
	c.Options = maps.Clone(c.Options)
	maps.DeleteFunc(c.Options, func(option, _ string) bool { return !slices.Contains(options, option) })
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

// namedKeys are the paged keys and those of the filters.
func (c Call) namedKeys() []string {
	keys := slices.Clone(c.Keys)
	for _, filter := range c.Filters {
		if key, ok := filter.key(); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// forScript declares the filters' keys too, since some hosts let a script read no others.
func (c Call) forScript(name, script string) Request {
	return c.request(name, []string{script}, counted(c.namedKeys()), []string{"PAGED", strconv.Itoa(len(c.Keys))})
}

func counted(keys []string) []string { return append([]string{strconv.Itoa(len(keys))}, keys...) }

func (c Call) request(name string, head ...[]string) Request {
	request := Request{Name: name, Key: c.Keys[0], ReadOnly: !c.OnPrimary, hasOtherKeys: len(c.Keys) > 1}
	words := slices.Grow(slices.Concat(head...), 2*len(c.Options))
	for option, value := range c.Options {
		if words = append(words, option); !table.Options[option].IsFlag {
			words = append(words, value)
		}
	}
	for _, pattern := range c.Patterns {
		words = append(words, "GET", pattern)
	}
	for _, filter := range c.Filters {
		_, hasKey := filter.key()
		words, request.hasOtherKeys = append(words, filter.words()...), request.hasOtherKeys || hasKey || filter.Pattern != nil
	}
	request.Args = words
	return request
}
