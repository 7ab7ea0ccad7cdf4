package planner

import (
	"crypto/sha1"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// After this a node is asked again, in case it has got the module.
const recheckAfter = time.Minute

var (
	// A Go module can embed only its own files, so this is a copy. `make lua` writes it.
	//go:embed zpage.lua
	script    string
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))

	// Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO.
	attemptsOf = map[string][]string{
		"":     {"ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK"},
		Module: {"ZPAGE"},
		Script: {"EVALSHA_RO", "EVALSHA"},
		Native: {"ZRANK"},
	}

	// These match only at the start of an error, where no user's bytes can be.
	unavailable = regexp.MustCompile(`(?i)^(ERR )?((unknown|unsupported) (\w+ )?command` +
		`|command( \S+)? (is )?not (available|allowed|supported))|^NOPERM (this user|user \S+) has no permissions to run`)
	serverTooOld = regexp.MustCompile(`^ERR \w+ needs Redis 7\.0`)
)

// ways serves a call of one slot in the best way that its node has, and remembers what each node lacks.
type ways struct {
	pinned       string
	nodeOf       func(key string) string
	missingUntil sync.Map
	scriptSentAt sync.Map
}

func (w *ways) serve(send Exchange, call Call) (page Page, failure error) {
	names, failure := w.attempts(call)
	node := w.nodeOf(call.Keys[0])
	for index, name := range names {
		lack := [2]string{node, name}
		if until, _ := w.missingUntil.Load(lack); index < len(names)-1 && time.Now().Before(as[time.Time](until)) {
			continue
		}
		if page, failure = w.attempt(send, name, node, call); failure == nil {
			break
		}
		message := failure.Error()
		if cause, ok := strings.CutPrefix(message, "ERR invalid cursor"); ok {
			return page, fmt.Errorf("%w%s", ErrInvalidCursor, cause)
		} else if unavailable.MatchString(message) {
			w.missingUntil.Store(lack, time.Now().Add(recheckAfter))
		} else if failure != errLongTie && (name != "ZPAGE" || !serverTooOld.MatchString(message)) {
			break
		}
	}
	return page, failure
}

func (w *ways) attempts(call Call) ([]string, error) {
	names, option := attemptsOf[w.pinned], obstacle(call)
	if names == nil {
		return nil, fmt.Errorf("zpage has no way %q", w.pinned)
	} else if option != "" && w.pinned == Native {
		return nil, fmt.Errorf("the native way cannot serve %s", option)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		isNative := name == "ZRANGE" || name == "ZRANK"
		// go-redis sends the commands that it knows as reads to replicas.
		return isNative && option != "" || call.onPrimary && (isNative || name == "EVALSHA_RO")
	}), nil
}

func (w *ways) attempt(send Exchange, name, node string, call Call) (Page, error) {
	switch name {
	case "ZPAGE":
		return readPage(send([]Request{call.forModule()})[0], call, Module)
	case "ZRANGE", "ZRANK":
		return nativePage(send, call, name == "ZRANK")
	}
	return w.byScript(send, name, node, call)
}

func (w *ways) byScript(send Exchange, name, node string, call Call) (Page, error) {
	askedAt := time.Now()
	reply := send([]Request{call.forScript(name, scriptSHA)})[0]
	// Of the calls that share a round, only the first sends the script's text to a node.
	if sentAt, _ := w.scriptSentAt.Load(node); failedWith(reply, "NOSCRIPT") && !as[time.Time](sentAt).Before(askedAt) {
		reply = send([]Request{call.forScript(name, scriptSHA)})[0]
	}
	if failedWith(reply, "NOSCRIPT") {
		w.scriptSentAt.Store(node, time.Now())
		// Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
		reply = send([]Request{call.forScript(strings.Replace(name, "SHA", "", 1), script)})[0]
	}
	return readPage(reply, call, Script)
}

func failedWith(reply any, code string) bool {
	err, failed := reply.(error)
	return failed && strings.HasPrefix(err.Error(), code)
}
