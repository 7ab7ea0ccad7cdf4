package planner

// This file builds a plain page from classic reads, which cost a server far less than the script does.
//
// One ZRANGE from the cursor's score also returns the part of the cursor's tie that was already seen, so it
// reads a few rows to spare and drops those. In a longer tie the page is found by rank instead. Ranks shift
// under writes, so a listing is used only if it shows by itself that it covers the page.

import (
	"errors"
	"slices"
	"strconv"
)

const (
	spareRows    = 10
	mostSearches = 12
)

var (
	plainOptions = []string{"CURSOR", "BEFORE", "UNTIL", "COUNT", "REV", "MIN", "MAX", "PIN", "WITHSCORES"}
	errLongTie   = errors.New("the cursor lies deep in a tie")
)

// obstacle is what keeps a call from being plain, or else empty.
func obstacle(call Call) string {
	for option := range call.Options {
		if !slices.Contains(plainOptions, option) {
			return option
		}
	}
	switch {
	case len(call.Filters) > 0:
		return call.Filters[0].words()[0]
	case len(call.Patterns) > 0:
		return "GET"
	case len(call.Keys) > 1:
		return "several keys"
	}
	return ""
}

// nativePage gives errLongTie if the cursor is deep in a tie, and it may not search that.
func nativePage(send Exchange, call Call, maySearch bool) (Page, error) {
	q, err := queryOf(call)
	if err != nil {
		return Page{}, err
	}
	if call.OnPrimary {
		send = onPrimary(send)
	}
	key, w, pin, wanted := call.Keys[0], q.window, q.pin, q.size+1
	length := wanted
	if w.start != nil {
		length += spareRows
	}
	var round []Request
	if call.Has("PIN") && pin == nil {
		round = append(round, byScore(key, window{scores: w.scores, descending: true}, 1))
	}
	replies, err := askAll(send, append(round, byScore(key, w, length)))
	if err != nil {
		return Page{}, err
	}
	if len(replies) > 1 {
		highest := readListing(replies[0])
		if len(highest) == 0 {
			return Page{Way: Native}, nil
		}
		pin = &highest[0].Score
		w.scores = w.scores.upTo(pin)
	}

	entries, isEnough := firstEntries(readListing(replies[len(replies)-1]), length, w, wanted)
	if !isEnough && !maySearch {
		return Page{}, errLongTie
	} else if !isEnough {
		if entries, err = searchTie(send, key, w, wanted); err != nil {
			return Page{}, err
		}
	}
	return pageOf(entries, q, pin)
}

func pageOf(entries []Entry, q query, pin *float64) (page Page, err error) {
	page = Page{Way: Native, Rows: make([]Row, min(len(entries), q.size))}
	bytes := 0
	for at := range page.Rows {
		page.Rows[at].Entry = entries[at]
		bytes += len(entries[at].Member)
	}
	if bytes > limits.MaxPageBytes {
		return Page{}, refuse("the memory for this page exceeds zpage.max-page-bytes (%d)", limits.MaxPageBytes)
	}
	if len(entries) > q.size {
		page.Cursor, err = Cursor{Entry: entries[q.size-1], Rev: &q.rev, Pin: pin}.Encode()
	}
	if q.isBackward() {
		slices.Reverse(page.Rows)
	}
	return page, err
}

func byScore(key string, w window, length int) Request {
	scores := w.scores
	if w.start != nil {
		scores = scores.startingAt(w.start.Score, w.descending)
	}
	if w.until != nil {
		scores = scores.startingAt(w.until.Score, !w.descending)
	}
	ends := []string{scores.low.text(), scores.high.text()}
	if w.descending {
		ends = []string{ends[1], ends[0], "REV"}
	}
	return read("ZRANGE", key, append(ends, "BYSCORE", "LIMIT", "0", strconv.Itoa(length), "WITHSCORES")...)
}

func byRank(key string, first, length int, descending bool) Request {
	args := []string{strconv.Itoa(first), strconv.Itoa(first + length - 1), "WITHSCORES"}
	if descending {
		args = append(args, "REV")
	}
	return read("ZRANGE", key, args...)
}

func readListing(reply any) []Entry {
	return grouped(as[[]any](reply), 2, func(pair []any) Entry {
		return Entry{readScore(pair[1]), as[string](pair[0])}
	})
}

// firstEntries gives the window's first entries from a listing that starts no later, unless that ends too soon.
func firstEntries(listing []Entry, asked int, w window, wanted int) (entries []Entry, isEnough bool) {
	for entries = listing; len(entries) > 0 && w.isBehind(entries[0]); {
		entries = entries[1:]
	}
	for len(entries) > 0 && w.isBeyond(entries[len(entries)-1]) {
		entries = entries[:len(entries)-1]
	}
	return entries, len(entries) >= wanted || len(listing) < asked || w.isBeyond(listing[len(listing)-1])
}

// searchTie bisects the cursor's tie by rank. Where writes move the tie meanwhile, it reads more widely.
func searchTie(send Exchange, key string, w window, wanted int) ([]Entry, error) {
	for attempt := range mostSearches {
		margin := spareRows << attempt
		low, high, guess, err := ranksOfTie(send, key, w)
		if err != nil {
			return nil, err
		}
		for ; low <= high; guess = (low + high) / 2 {
			first, length := max(guess-margin, 0), wanted+2*margin
			reply, err := ask[[]any](send, byRank(key, first, length, w.descending))
			if err != nil {
				return nil, err
			}
			listing, behind := readListing(reply), 0
			for behind < len(listing) && w.isBehind(listing[behind]) {
				behind++
			}
			if first > 0 && behind == 0 {
				high = first
			} else if entries, isEnough := firstEntries(listing, length, w, wanted); isEnough {
				return entries, nil
			} else {
				low = max(guess+1, first+behind)
			}
		}
	}
	return nil, refuse("the cursor's tie changes too fast to be searched with classic reads, so try again")
}

// ranksOfTie says where the tie at the window's start begins and ends, and where in it to look first.
func ranksOfTie(send Exchange, key string, w window) (low, high, guess int, err error) {
	start := Entry{Score: w.scores.high.score}
	if w.start != nil {
		start = *w.start
	}
	before, through := bound{start.Score, true}.text(), bound{start.Score, false}.text()
	round := []Request{read("ZCOUNT", key, "-inf", before), read("ZCOUNT", key, "-inf", through), read("ZRANK", key, start.Member)}
	if w.descending {
		round = []Request{read("ZCOUNT", key, before, "inf"), read("ZCOUNT", key, through, "inf"), read("ZREVRANK", key, start.Member)}
	}
	replies, err := askAll(send, round)
	if err != nil {
		return 0, 0, 0, err
	}
	low, high = int(as[int64](replies[0])), int(as[int64](replies[1]))
	if rank, ok := replies[2].(int64); ok && low <= int(rank) && int(rank) <= high {
		return low, high, int(rank), nil
	}
	return low, high, (low + high) / 2, nil
}
