package planner

import (
	"slices"
	"strconv"
	"strings"
)

// A key may be made anew with another type between any two reads. A look-up follows it this many times.
const typeChanges = 8

// A test returns the rows that pass a filter that no server can apply.
type test func(Exchange, []Row) ([]Row, error)

// lookups reads the keys of filters and patterns that lie in other slots, for a batch of members at a time.
// It serves one page, and asks for each key's type only once.
type lookups struct {
	serve server
	types map[string]string
}

func checkPattern(option, pattern string) error {
	if len(pattern) > limits.MaxPatternBytes {
		return refuse("syntax error, a %s pattern can have at most %d bytes", option, limits.MaxPatternBytes)
	} else if !strings.Contains(pattern, "*") {
		return refuse("syntax error, the %s pattern %s has no * to stand for the member", option, quoted(pattern))
	}
	return nil
}

func members(rows []Row) []string { return mapped(rows, func(row Row) string { return row.Member }) }

// prepare checks a filter. An IN of at most mostMembers becomes a list, which any slot can take.
func (l lookups) prepare(send Exchange, filter Filter, mostMembers int) (Filter, error) {
	if filter.Pattern != nil {
		if err := checkPattern("WHERE", *filter.Pattern); err != nil {
			return filter, err
		}
	}
	key, hasKey := filter.key()
	if !hasKey {
		_, err := valueTest(filter)
		return filter, err
	}
	kind, err := l.typeOf(send, key)
	if err == nil && kind != "set" && kind != "zset" && kind != "none" {
		err = Refusal("WRONGTYPE Operation against a key holding the wrong kind of value")
	}
	if err != nil || filter.Pattern != nil || filter.Test != "IN" || mostMembers < 0 {
		return filter, err
	}
	// The key may grow meanwhile, so the listing has a limit of its own.
	counting, listing := read("SCARD", key), read("SRANDMEMBER", key, strconv.Itoa(mostMembers+1))
	if kind == "zset" {
		counting, listing = read("ZCARD", key), read("ZRANGE", key, "0", strconv.Itoa(mostMembers))
	}
	if size, err := ask[int64](send, counting); KindOf(err) == "wrongType" {
		return filter, nil
	} else if err != nil || size > int64(mostMembers) {
		return filter, err
	}
	listed, err := ask[[]any](send, listing)
	if KindOf(err) == "wrongType" || len(listed) > mostMembers {
		return filter, nil
	}
	return Filter{Test: "AMONG", Operands: mapped(listed, as[string])}, err
}

func (l lookups) testOf(filter Filter) test {
	// Only a filter that names a key has no test of values, since prepare has checked it.
	ofValues, _ := valueTest(filter)
	return func(send Exchange, rows []Row) (_ []Row, err error) {
		values, passes := mapped(rows, func(row Row) *string { return &row.Member }), ofValues
		if filter.Pattern != nil {
			values, err = l.values(send, *filter.Pattern, rows, 0)
		}
		if key, hasKey := filter.key(); hasKey && err == nil {
			var held map[string]bool
			held, err = l.membersOf(send, key, values, 0)
			passes = func(value *string) bool { return (value != nil && held[*value]) == (filter.Test == "IN") }
		}
		if err != nil {
			return nil, err
		}
		return filtered(rows, func(at int, _ Row) bool { return passes(values[at]) }), nil
	}
}

// distinctTest passes a row if it is the first entry of its member in the range, in display order.
func distinctTest(keys []string, scores scoreRange, rev bool) test {
	return func(send Exchange, rows []Row) ([]Row, error) {
		names := members(rows)
		replies, err := askAll(send, mapped(keys, func(key string) Request { return read("ZMSCORE", key, names...) }))
		return filtered(rows, func(at int, row Row) bool {
			return !slices.ContainsFunc(replies, func(reply any) bool {
				field := as[[]any](reply)[at]
				other := Entry{readScore(field), row.Member}
				return field != nil && scores.holds(other.Score) && precedes(other, row.Entry, rev)
			})
		}), err
	}
}

func (l lookups) addValues(send Exchange, patterns []string, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	columns, err := together(send, patterns, func(send Exchange, pattern string) ([]*string, error) {
		return l.values(send, pattern, rows, 0)
	})
	for _, column := range columns {
		for at, value := range column {
			rows[at].Values = append(rows[at].Values, value)
		}
	}
	return err
}

func (l lookups) typeOf(send Exchange, key string) (kind string, err error) {
	if kind = l.types[key]; kind == "" {
		kind, err = ask[string](send, read("TYPE", key))
		l.types[key] = kind
	}
	return kind, err
}

// membersOf gives those of the values that are members of the key, whose type prepare has read.
func (l lookups) membersOf(send Exchange, key string, values []*string, changes int) (map[string]bool, error) {
	var candidates []string
	for _, value := range values {
		if value != nil {
			candidates = append(candidates, *value)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	name, otherType := "SMISMEMBER", "zset"
	if l.types[key] == "zset" {
		name, otherType = "ZMSCORE", "set"
	}
	answers, err := ask[[]any](send, read(name, key, candidates...))
	if KindOf(err) == "wrongType" && changes < typeChanges {
		l.types[key] = otherType
		return l.membersOf(send, key, values, changes+1)
	}
	held := map[string]bool{}
	for at, answer := range answers {
		held[candidates[at]] = answer != nil && (name == "ZMSCORE" || answer != any(int64(0)))
	}
	return held, err
}

func (l lookups) values(send Exchange, pattern string, rows []Row, changes int) (values []*string, err error) {
	head, tail, _ := strings.Cut(pattern, "*")
	if key, isOneKey := strings.CutSuffix(head, "->"); isOneKey && tail == "" {
		kind, err := l.typeOf(send, key)
		switch kind {
		case "hash":
			var fields []any
			fields, err = ask[[]any](send, read("HMGET", key, members(rows)...))
			values = mapped(fields, optional[string])
		case "zset":
			values, err = l.scores(send, key, members(rows))
		}
		if KindOf(err) == "wrongType" && changes < typeChanges {
			delete(l.types, key)
			return l.values(send, pattern, rows, changes+1)
		} else if err != nil || values != nil {
			return values, err
		}
	}
	suffix, field, _ := strings.Cut(tail, "->")
	replies := send(mapped(rows, func(row Row) Request {
		if field != "" {
			return read("HGET", head+row.Member+suffix, field)
		}
		return read("GET", head+row.Member+tail)
	}))
	for _, reply := range replies {
		if err, failed := reply.(error); failed && KindOf(err) != "wrongType" {
			return nil, err
		}
	}
	return mapped(replies, optional[string]), nil
}

// Drivers turn a score into a number, so only a page can give it in the server's spelling.
func (l lookups) scores(send Exchange, key string, members []string) ([]*string, error) {
	page, err := l.serve(send, Call{
		Keys:     []string{key},
		Options:  map[string]string{"COUNT": strconv.Itoa(len(members))},
		Filters:  []Filter{{Test: "AMONG", Operands: members}},
		Patterns: []string{key + "->*"},
	})
	// A page that comes back short is asked for again in halves. Its cursor would miss a score that moves.
	if half := len(members) / 2; page.Cursor != "" && len(page.Rows) < len(members) {
		if half == 0 {
			return nil, refuse("the server cut short the look-up of one value, so try again")
		}
		halves, err := together(send, [][]string{members[:half], members[half:]}, func(send Exchange, each []string) ([]*string, error) {
			return l.scores(send, key, each)
		})
		return slices.Concat(halves...), err
	}
	scores := map[string]*string{}
	for _, row := range page.Rows {
		scores[row.Member] = row.Values[0]
	}
	return mapped(members, func(member string) *string { return scores[member] }), err
}

func valueTest(filter Filter) (passes func(value *string) bool, err error) {
	switch test := filter.Test; test {
	case "EQ", "AMONG", "NE", "EXCEPT":
		listed := setOf(filter.Operands)
		return func(value *string) bool { return (value != nil && listed[*value]) == (test == "EQ" || test == "AMONG") }, nil
	case "MIN", "MAX":
		numbers := allScores
		end := map[string]*bound{"MIN": &numbers.low, "MAX": &numbers.high}[test]
		*end, err = parseBound("WHERE "+test, filter.Operands[0])
		return func(value *string) bool {
			if value == nil {
				return false
			}
			number, ok := parseScore(*value)
			return ok && numbers.holds(number)
		}, err
	case "MATCH":
		if filter.Operands[0] != "*" {
			return nil, InvalidCall("a Where with Match cannot reach into another slot: use Get and Keep instead")
		}
		return func(value *string) bool { return value != nil }, nil
	}
	const tests = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT"
	return nil, refuse("syntax error, WHERE takes %s after its pattern, got %s", tests, quoted(filter.Test))
}
