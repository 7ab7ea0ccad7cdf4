package planner

// This file holds the last entries behind a follower, of which its cursors hold a digest.
//
// A follower that starts from such a cursor without history reads those entries again. If their digest differs,
// something has landed among them or has gone, and it cannot tell what. So it delivers them all again.

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"math"
	"slices"
)

const digestBytes = 6

type hashedEntry struct {
	Entry
	hash [sha256.Size]byte
}

type trail struct {
	descending bool
	// The entries are in the order of the walk. The last may be the follower's position.
	entries []hashedEntry
	// The follower may have missed any of these.
	doubted []Row
}

// start takes the last rows up to the follower's first position, in the order of the walk.
func (t *trail) start(given Cursor, rows []Row) {
	if t.add(rows...); given.digest != "" && given.digest != t.digest(given.Entry) {
		behind := filtered(rows, func(_ int, row Row) bool { return row.Entry != given.Entry })
		at, _ := t.find(given.Entry)
		t.doubted, t.entries = lastOf(behind, fewestRemembered), t.entries[at:]
	}
}

// History gives what the follower has missed first. So after a page with room, it has had the rest.
func (t *trail) repeatsBefore(page []Row, hasHistory, isFull bool) []Row {
	doubted := filtered(t.doubted, func(_ int, row Row) bool {
		return !slices.ContainsFunc(page, func(coming Row) bool { return coming.Entry == row.Entry })
	})
	switch t.doubted = nil; {
	case !hasHistory:
		return doubted
	case isFull:
		t.doubted = doubted
	default:
		t.add(doubted...)
	}
	return nil
}

// handOut counts the page as delivered, and gives each of its cursors the digest of what comes up to it.
func (t *trail) handOut(page *Page, isBackward, keepsMoment bool) (err error) {
	mark := func(text *string) {
		if *text != "" && err == nil {
			at, unread := Decode(*text, nil)
			if at.digest = t.digest(at.Entry); !keepsMoment {
				at.moment = ""
			}
			*text, err = at.Encode()
			err = cmp.Or(unread, err)
		}
	}
	info := cmp.Or(page.Info, &Info{})
	near, far, order := &info.First, &info.Last, slices.All(page.Rows)
	if isBackward {
		near, far, order = far, near, slices.Backward(page.Rows)
	}
	mark(near)
	for at, row := range order {
		t.add(row)
		mark(&page.Rows[at].Cursor)
	}
	mark(far)
	mark(&page.Cursor)
	return err
}

func (t *trail) add(rows ...Row) {
	for _, row := range rows {
		if at, isThere := t.find(row.Entry); !isThere {
			// Adding zero turns -0 into 0, which the server takes as equal.
			data := append(binary.BigEndian.AppendUint64(nil, math.Float64bits(row.Score+0)), row.Member...)
			t.entries = lastOf(slices.Insert(t.entries, at, hashedEntry{row.Entry, sha256.Sum256(data)}), fewestRemembered+1)
		}
	}
}

func (t *trail) digest(position Entry) string {
	digest := make([]byte, digestBytes)
	end, _ := t.find(position)
	for _, each := range lastOf(t.entries[:end], fewestRemembered) {
		subtle.XORBytes(digest, digest, each.hash[:])
	}
	return toBase64(digest)
}

func (t *trail) find(entry Entry) (at int, isThere bool) {
	return slices.BinarySearchFunc(t.entries, entry, func(each hashedEntry, entry Entry) int {
		return compare(each.Entry, entry, t.descending)
	})
}

func lastOf[T any](all []T, count int) []T { return all[max(0, len(all)-count):] }
