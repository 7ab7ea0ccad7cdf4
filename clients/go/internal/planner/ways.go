package planner

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// After this a node is asked again, in case it has got the module.
const recheckAfter = time.Minute

var (
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))

	// Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO.
	attemptsOf = map[string][]string{
		"":     {"ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK"},
		Module: {"ZPAGE"},
		Script: {"EVALSHA_RO", "EVALSHA"},
		Native: {"ZRANK"},
	}
)

// ways serves a call of one slot in the best way that its node has, and remembers what each node lacks.
type ways struct {
	pinned       string
	nodeOf       func(key string) string
	missingUntil sync.Map
	scriptSentAt sync.Map
	hasHadAnswer atomic.Bool
}

func (w *ways) serve(send Exchange, call Call) (page Page, failure error) {
	names, failure := w.attempts(call)
	node := w.nodeOf(call.Keys[0])
	for index, name := range names {
		lack := [2]string{node, name}
		if until, _ := w.missingUntil.Load(lack); index < len(names)-1 && time.Now().Before(as[time.Time](until)) {
			continue
		}
		page, failure = w.attempt(send, name, node, call)
		if kind := KindOf(failure); kind == "unavailable" {
			w.missingUntil.Store(lack, time.Now().Add(recheckAfter))
		} else if kind != "oldServer" && failure != errLongTie {
			return page, failure
		}
	}
	if call.Has("SNAPSHOT") {
		failure = refuse("SNAPSHOT needs the module")
	}
	return page, failure
}

func (w *ways) attempts(call Call) ([]string, error) {
	names, option := attemptsOf[w.pinned], obstacle(call)
	switch {
	case names == nil:
		return nil, fmt.Errorf("zpage has no way %q", w.pinned)
	case option == "":
		return names, nil
	case call.Has("SNAPSHOT") && !call.Has("FOLLOW"):
		return filtered(names, func(_ int, name string) bool { return name == "ZPAGE" }), nil
	case w.pinned == Native:
		return nil, refuse("syntax error, the native way cannot serve %s", option)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "ZRANGE" || name == "ZRANK" }), nil
}

func (w *ways) attempt(send Exchange, name, node string, call Call) (Page, error) {
	switch name {
	case "ZPAGE":
		return w.byModule(send, call)
	case "ZRANGE", "ZRANK":
		return nativePage(send, call, name == "ZRANK")
	}
	return w.byScript(send, name, node, call)
}

func (w *ways) byModule(send Exchange, call Call) (Page, error) {
	reply := send([]Request{call.forModule()})[0]
	if !isHangUp(reply) {
		w.hasHadAnswer.Store(true)
	} else if !w.hasHadAnswer.Load() && w.pinned == "" && hangsUp(send, call.Keys[0]) {
		reply = refuse("zpage needs the native way pinned, as this host closes the connection on a command that it does not know")
	}
	return readPage(reply, call, Module)
}

// Some proxies do that. They answer a classic read on either side of it, which an outage does not.
func hangsUp(send Exchange, key string) bool {
	probe := func(name string) any { return send([]Request{read(name, key)})[0] }
	return as[error](probe("ZCARD")) == nil && isHangUp(probe("ZPAGE")) && as[error](probe("ZCARD")) == nil
}

func isHangUp(reply any) bool {
	return errors.Is(as[error](reply), io.EOF) || errors.Is(as[error](reply), syscall.ECONNRESET)
}

func (w *ways) byScript(send Exchange, name, node string, call Call) (Page, error) {
	askedAt := time.Now()
	reply := send([]Request{call.forScript(name, scriptSHA)})[0]
	// Of the calls that share a round, only the first sends the script's text to a node.
	if sentAt, _ := w.scriptSentAt.Load(node); KindOf(reply) == "noScript" && !as[time.Time](sentAt).Before(askedAt) {
		reply = send([]Request{call.forScript(name, scriptSHA)})[0]
	}
	if KindOf(reply) == "noScript" {
		w.scriptSentAt.Store(node, time.Now())
		// Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
		reply = send([]Request{call.forScript(strings.Replace(name, "SHA", "", 1), script)})[0]
	}
	return readPage(reply, call, Script)
}
