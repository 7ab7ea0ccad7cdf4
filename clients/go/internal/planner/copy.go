package planner

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// One script makes the copy and sets its expiry, so that no crash can leave it there for ever.
const makeCopy = `local size = redis.call('ZRANGESTORE', KEYS[1], KEYS[2], ARGV[1], ARGV[2], 'BYSCORE')
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return size`

// A name in one of 16,384 slots is all but sure to be found in this many tries.
const mostNames = 1 << 20

// A Copy is the key that a snapshot pages.
type Copy struct {
	Key  string
	Size int64

	planner     *Planner
	source, ttl string
}

// NewCopy only names the copy.
func (p *Planner) NewCopy(source string, ttl time.Duration) (*Copy, error) {
	if p.Way == Native {
		return nil, errors.New("the native way only reads, so it cannot make a snapshot")
	} else if ttl < time.Millisecond {
		return nil, errors.New("a snapshot's TTL must be a millisecond or more")
	}
	key, err := p.nameBeside(source)
	return &Copy{Key: key, planner: p, source: source, ttl: strconv.FormatInt(ttl.Milliseconds(), 10)}, err
}

// nameBeside is a new name in the key's slot. It starts with the key, so that ACL patterns cover it.
func (p *Planner) nameBeside(key string) (string, error) {
	stem, slotOf := key, ClusterSlot
	if p.topology.IsRing {
		// Only a hash tag keeps two keys together when the ring changes.
		if slotOf = HashedPart; hashTag(key) == "" {
			stem = "{" + key + "}"
		}
	}
	stem, slot := fmt.Sprintf("%s:snapshot:%016x:", stem, rand.Uint64()), slotOf(key)
	for number := range mostNames {
		if name := stem + strconv.Itoa(number); slotOf(name) == slot {
			return name, nil
		}
	}
	return "", fmt.Errorf("a snapshot of %s needs a hash tag in that key", quoted(key))
}

// Make copies the entries from low to high.
func (c *Copy) Make(send Exchange, low, high string) (err error) {
	args := []string{makeCopy, "2", c.Key, c.source, low, high, c.ttl}
	c.Size, err = ask[int64](send, Request{Name: "EVAL", Args: args, Key: c.Key})
	return err
}

// Page reads a page of the copy, and renews its expiry.
func (c *Copy) Page(send Exchange, call Call) (Page, error) {
	call.onPrimary = true
	page, err := c.planner.Page(send, call)
	if err != nil || c.Size == 0 {
		return page, err
	}
	// Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
	renewed, err := ask[int64](send, Request{Name: "PEXPIRE", Args: []string{c.Key, c.ttl}, Key: c.Key})
	if err == nil && renewed == 0 {
		err = ErrSnapshotLost
	}
	return page, err
}

// Remove ignores a failure, since the copy also expires.
func (c *Copy) Remove(send Exchange) {
	send([]Request{{Name: "UNLINK", Args: []string{c.Key}, Key: c.Key}})
}
