package zpage

// This file tells a pager's readers when their keys are written, by the servers' client tracking.
//
// Each node has a listener with two connections. One subscribes to the notices. The other has tracking on, and asks
// whether a key exists, after which the server tells of the next write to it, once. A notice is only a hint to read,
// so one that is lost costs time and never an entry.

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	firstRest, longestRest = time.Second, 30 * time.Second
	deniedRest             = 5 * time.Minute
)

// A hearing is the outcome of asking for a notice. Of several, the highest counts.
type hearing int

const (
	unasked hearing = iota
	told
	// No notice will come from this node, so the reader may wait on a connection of its own.
	denied
	// This may pass, so the reader polls meanwhile.
	failed
)

// notices has connections only while it has readers. Its lock also guards the state of its listeners.
type notices struct {
	transport transport
	lock      sync.Mutex
	bells     map[string]map[chan struct{}]bool
	listeners map[string]*listener
	hasHeard  bool
}

type subscription struct {
	notices *notices
	bell    chan struct{}
	slots   [][]string
	asked   []*listener
}

func (n *notices) subscribe(keys []string) *subscription {
	slotOf, bySlot, bell := n.transport.topology().SlotOf, map[string][]string{}, make(chan struct{}, 1)
	for _, key := range keys {
		slot := ""
		if slotOf != nil {
			slot = slotOf(key)
		}
		bySlot[slot] = append(bySlot[slot], key)
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	if len(n.bells) == 0 {
		n.bells, n.listeners = map[string]map[chan struct{}]bool{}, map[string]*listener{}
	}
	for _, key := range keys {
		if n.bells[key] == nil {
			n.bells[key] = map[chan struct{}]bool{}
		}
		n.bells[key][bell] = true
	}
	return &subscription{notices: n, bell: bell, slots: slices.Collect(maps.Values(bySlot))}
}

// ring needs the lock.
func (n *notices) ring(keys []string) {
	for _, key := range keys {
		for bell := range n.bells[key] {
			select {
			case bell <- struct{}{}:
			default:
			}
		}
	}
}

func (n *notices) listenerOf(primary *redis.Client) *listener {
	n.lock.Lock()
	defer n.lock.Unlock()
	last, rest := n.listeners[addressOf(primary)], firstRest
	if last != nil && (last.failure == unasked || time.Now().Before(last.restsUntil)) {
		return last
	} else if last != nil {
		rest = min(2*last.rest, longestRest)
	}
	n.listeners[addressOf(primary)] = startListener(n, *primary.Options(), rest)
	return n.listeners[addressOf(primary)]
}

// ask asks for the next notice of each key.
func (s *subscription) ask(ctx context.Context) hearing {
	select {
	case <-s.bell:
	default:
	}
	byListener, outcome := map[*listener][][]string{}, told
	for _, keys := range s.slots {
		primary := s.notices.transport.primaryOf(ctx, keys[0])
		if primary == nil {
			return failed
		}
		l := s.notices.listenerOf(primary)
		byListener[l] = append(byListener[l], keys)
	}
	s.asked = slices.Collect(maps.Keys(byListener))
	for l, slots := range byListener {
		outcome = max(outcome, l.ask(ctx, slots))
	}
	return outcome
}

// doubt says that a write has come with no notice. Behind some proxies none ever comes, and elsewhere a line is dead.
func (s *subscription) doubt(since time.Time) {
	s.notices.lock.Lock()
	defer s.notices.lock.Unlock()
	for _, l := range s.asked {
		if l.heardAt.Before(since) {
			l.fail(!s.notices.hasHeard)
		}
	}
}

func (s *subscription) close() {
	n := s.notices
	n.lock.Lock()
	defer n.lock.Unlock()
	for _, key := range slices.Concat(s.slots...) {
		if delete(n.bells[key], s.bell); len(n.bells[key]) == 0 {
			delete(n.bells, key)
		}
	}
	if len(n.bells) == 0 {
		for _, l := range n.listeners {
			l.fail(false)
		}
	}
}
