package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	keys      = []string{"a", "b", "c", "{a}1", "{a}2", "d", "e"}
	slots     = Topology{NodeOf: ClusterSlot, SlotOf: ClusterSlot}
	errOutage = errors.New("down")
)

// In a simulated cluster, a writer and outages strike between any two requests. The writer's members end in a plus.
type cluster struct {
	*rand.Rand
	t      *testing.T
	stable []Entry
	sets   map[string]map[Entry]bool
	muted  []string
}

func pick[T any](c cluster, choices ...T) T { return choices[c.IntN(len(choices))] }

func newCluster(t *testing.T, seed uint64) cluster {
	c := cluster{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, sets: map[string]map[Entry]bool{}}
	for _, key := range keys {
		c.sets[key] = map[Entry]bool{}
	}
	for n := range c.IntN(30) {
		entry := Entry{float64(c.IntN(4)), strconv.Itoa(n)}
		for range pick(c, 1, 1, 2) {
			c.sets[pick(c, keys...)][entry] = true
		}
		if c.IntN(10) < 3 {
			c.muted = append(c.muted, entry.Member)
		} else {
			c.stable = append(c.stable, entry)
		}
	}
	return c
}

func (c cluster) answer(request Request) any {
	set, churn := c.sets[pick(c, keys...)], Entry{float64(c.IntN(4)), fmt.Sprint(c.IntN(4), "+")}
	set[churn] = !set[churn]
	switch words := request.Args; {
	case c.IntN(500) == 0:
		return errOutage
	case request.Name == "TYPE":
		return "set"
	case request.Name == "SMISMEMBER":
		return mapped(words[1:], func(member string) any { return map[bool]int64{true: 1}[slices.Contains(c.muted, member)] })
	case request.Name == "ZPAGE":
		return c.page(words[:1], words[1:])
	default:
		count, _ := strconv.Atoi(words[0])
		return c.page(words[1:1+count], words[1+count:])
	}
}

func (c cluster) page(paged, words []string) any {
	option := func(name string) string {
		if at := slices.Index(words, name); at >= 0 {
			return words[at+1]
		}
		return ""
	}
	rev, isBackward := slices.Contains(words, "REV"), slices.Contains(words, "BEFORE")
	w := window{descending: rev != isBackward}
	w.scores.low, _ = parseBound("", cmp.Or(option("MIN"), "-inf"))
	w.scores.high, _ = parseBound("", cmp.Or(option("MAX"), "inf"))
	w.start, _, _ = position(cmp.Or(option("CURSOR"), option("BEFORE")), rev, false)
	held := map[Entry]bool{}
	for _, key := range paged {
		if ClusterSlot(key) != ClusterSlot(paged[0]) {
			c.t.Fatal("one command has keys of two slots:", paged)
		}
		for entry, isThere := range c.sets[key] {
			if isThere && !w.isBehind(entry) && !w.isBeyond(entry) {
				held[entry] = true
			}
		}
	}
	ahead := slices.SortedFunc(maps.Keys(held), func(first, second Entry) int { return compare(first, second, w.descending) })
	rows, edge := []any{}, "0"
	for index, entry := range ahead {
		if !slices.Contains(words, "EXCEPT") || !slices.Contains(c.muted, entry.Member) {
			rows = append(rows, []any{entry.Member, entry.Score})
		}
		if strconv.Itoa(len(rows)) == option("COUNT") || strconv.Itoa(index+1) == option("MAXSCAN") {
			if index+1 < len(ahead) {
				edge, _ = Cursor{Entry: entry, Rev: &rev}.Encode()
			}
			break
		}
	}
	if isBackward {
		slices.Reverse(rows)
	}
	return []any{edge, rows}
}

func (c cluster) randomCall() Call {
	call := Call{Keys: keys, Options: map[string]string{"COUNT": pick(c, "1", "3", "8")}}
	for _, option := range [][2]string{{"REV", Flag}, {"BEFORE", "0"}, {"MAXSCAN", pick(c, "1", "2", "5")}} {
		if pick(c, false, true) {
			call = call.with(option[0], option[1])
		}
	}
	if c.IntN(3) == 0 {
		call.Keep = func(row Row) bool { return !slices.Contains(c.muted, row.Member) }
	} else {
		call.Filters = []Filter{pick(c, Filter{nil, "NOTIN", []string{"muted"}}, Filter{nil, "EXCEPT", c.muted})}
	}
	return call
}

func TestAWalkAcrossSlotsGivesWhatStayedOnceAndInOrder(t *testing.T) {
	for seed := range uint64(2000) {
		c, planner := newCluster(t, seed), New(slots, Settings{AcrossSlots: true})
		call := c.randomCall()
		var seen []Entry
		for goesOn := true; goesOn; {
			page, err := planner.Page(func(round []Request) []any { return mapped(round, c.answer) }, call)
			if errors.Is(err, errOutage) {
				continue
			}
			call, goesOn = call.Next(page.Cursor)
			isFull := strconv.Itoa(len(page.Rows)) == call.Options["COUNT"]
			if err != nil || goesOn != (page.Cursor != "") || goesOn && !isFull && !call.Has("MAXSCAN") {
				t.Fatal("seed", seed, page, err)
			}
			if call.Has("BEFORE") {
				slices.Reverse(page.Rows)
			}
			seen = append(seen, mapped(page.Rows, func(row Row) Entry { return row.Entry })...)
		}
		seen = slices.DeleteFunc(seen, func(entry Entry) bool { return strings.HasSuffix(entry.Member, "+") })
		slices.SortFunc(c.stable, func(first, second Entry) int { return compare(first, second, call.Has("REV") != call.Has("BEFORE")) })
		if !slices.Equal(seen, c.stable) {
			t.Fatal("seed", seed, seen, c.stable)
		}
	}
}

func TestAHostMayRefuseACommandInItsOwnWords(t *testing.T) {
	for _, refusal := range []Refusal{
		"ERR unknown command 'ZPAGE', with args beginning with: 'k'",
		"ERR Command is not available: 'ZPAGE'. See the list of commands",
		"ERR unsupported command 'ZPAGE'",
		"NOPERM User app has no permissions to run the 'zpage' command",
	} {
		planner, sent := New(slots, Settings{}), ""
		for range 2 {
			_, err := planner.Page(func(round []Request) []any {
				if sent += round[0].Name + " "; round[0].Name == "EVALSHA" {
					return []any{[]any{"0", []any{}}}
				}
				return []any{refusal}
			}, Call{Keys: keys[:1], Options: map[string]string{"WITHRANKS": Flag}})
			if err != nil {
				t.Fatal(err)
			}
		}
		if sent != "ZPAGE EVALSHA_RO EVALSHA EVALSHA " {
			t.Error(refusal, sent)
		}
	}
}
