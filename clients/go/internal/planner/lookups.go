package planner

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

const maxPatternBytes = 1024

// lookups reads the keys of filters and patterns that lie in other slots, for a batch of members at a time.
// It serves one page, and asks for each key's type only once.
type lookups struct {
	serve server
	types map[string]string
}

func checkPattern(option, pattern string) error {
	if len(pattern) > maxPatternBytes {
		return refuse("syntax error, a %s pattern can have at most %d bytes", option, maxPatternBytes)
	} else if !strings.Contains(pattern, "*") {
		return refuse("syntax error, the %s pattern %s has no * to stand for the member", option, quoted(pattern))
	}
	return nil
}

func members(rows []Row) []string { return mapped(rows, func(row Row) string { return row.Member }) }

func setOf(members []string) map[string]bool {
	set := make(map[string]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}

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
	if err != nil || filter.Pattern != nil || filter.Test != "IN" {
		return filter, err
	}
	// The key may grow meanwhile, so the listing has a limit of its own.
	counting, listing := read("SCARD", key), read("SRANDMEMBER", key, strconv.Itoa(mostMembers+1))
	if kind == "zset" {
		counting, listing = read("ZCARD", key), read("ZRANGE", key, "0", strconv.Itoa(mostMembers))
	}
	if size, err := ask[int64](send, counting); failedWith(err, "WRONGTYPE") {
		return filter, nil
	} else if err != nil || size > int64(mostMembers) {
		return filter, err
	}
	listed, err := ask[[]any](send, listing)
	if failedWith(err, "WRONGTYPE") || len(listed) > mostMembers {
		return filter, nil
	}
	return Filter{Test: "AMONG", Operands: mapped(listed, as[string])}, err
}

func (l lookups) test(send Exchange, filter Filter, rows []Row) (passed []bool, err error) {
	values := mapped(rows, func(row Row) *string { return &row.Member })
	if filter.Pattern != nil {
		if values, err = l.values(send, *filter.Pattern, rows); err != nil {
			return nil, err
		}
	}
	if key, hasKey := filter.key(); hasKey {
		held, err := l.membersOf(send, key, values)
		return mapped(values, func(value *string) bool { return (value != nil && held[*value]) == (filter.Test == "IN") }), err
	}
	passes, err := valueTest(filter)
	if err != nil {
		return nil, err
	}
	return mapped(values, passes), nil
}

// testDistinct says whether each row is the first entry of its member in the range, in display order.
func testDistinct(send Exchange, keys []string, scores scoreRange, rev bool, rows []Row) ([]bool, error) {
	names := members(rows)
	replies, err := askAll(send, mapped(keys, func(key string) Request { return read("ZMSCORE", key, names...) }))
	passed := slices.Repeat([]bool{true}, len(rows))
	for _, reply := range replies {
		for at, field := range as[[]any](reply) {
			other := Entry{readScore(field), names[at]}
			if field != nil && scores.holds(other.Score) && precedes(other, rows[at].Entry, rev) {
				passed[at] = false
			}
		}
	}
	return passed, err
}

func (l lookups) addValues(send Exchange, patterns []string, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	columns, err := together(send, patterns, func(send Exchange, pattern string) ([]*string, error) {
		return l.values(send, pattern, rows)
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
func (l lookups) membersOf(send Exchange, key string, values []*string) (map[string]bool, error) {
	var candidates []string
	for _, value := range values {
		if value != nil {
			candidates = append(candidates, *value)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	name, otherName, otherType := "SMISMEMBER", "ZMSCORE", "zset"
	if l.types[key] == "zset" {
		name, otherName, otherType = otherName, name, "set"
	}
	answers, err := ask[[]any](send, read(name, key, candidates...))
	// The key may have been made, or made anew, since its type was read.
	if failedWith(err, "WRONGTYPE") {
		name, l.types[key] = otherName, otherType
		answers, err = ask[[]any](send, read(name, key, candidates...))
	}
	held := map[string]bool{}
	for at, answer := range answers {
		held[candidates[at]] = answer != nil && (name == "ZMSCORE" || answer != any(int64(0)))
	}
	return held, err
}

func (l lookups) values(send Exchange, pattern string, rows []Row) ([]*string, error) {
	head, tail, _ := strings.Cut(pattern, "*")
	if key, isOneKey := strings.CutSuffix(head, "->"); isOneKey && tail == "" {
		switch kind, err := l.typeOf(send, key); {
		case err != nil:
			return nil, err
		case kind == "hash":
			fields, err := ask[[]any](send, read("HMGET", key, members(rows)...))
			return mapped(fields, optional[string]), err
		case kind == "zset":
			return l.scores(send, key, members(rows))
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
		if err, failed := reply.(error); failed && !failedWith(err, "WRONGTYPE") {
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
	// A page that is cut short is asked for again in halves. Its cursor would miss a score that moves.
	if half := len(members) / 2; err == nil && page.Cursor != "" && half > 0 {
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
			return nil, errors.New("a WHERE with MATCH cannot reach into another slot: use the options get and keep instead")
		}
		return func(value *string) bool { return value != nil }, nil
	}
	const tests = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT"
	return nil, refuse("syntax error, WHERE takes %s after its pattern, got %s", tests, quoted(filter.Test))
}
