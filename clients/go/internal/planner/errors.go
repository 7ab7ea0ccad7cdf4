package planner

import (
	"errors"
	"fmt"
	"strings"
)

// The errors that the package zpage makes public.
var (
	ErrInvalidCursor    = errors.New("invalid cursor")
	ErrSnapshotLost     = errors.New("the snapshot's copy is gone: it expired, was evicted, or was lost in a failover")
	ErrScopeNeedsSecret = errors.New("a scope needs secrets, as only a sealed cursor can be bound to it")
)

// A Refusal is the error that the module would have given.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// RedisError makes it a redis.Error, as it is when it comes from a server.
func (Refusal) RedisError() {}

func refuse(format string, args ...any) error { return Refusal("ERR " + fmt.Sprintf(format, args...)) }

// quoted is the start of a user's bytes, as printable ASCII.
func quoted(data string) string {
	var shown strings.Builder
	for _, char := range []byte(data[:min(len(data), 32)]) {
		if named := strings.IndexByte("\t\r\n'\"\\", char); named >= 0 {
			fmt.Fprintf(&shown, `\%c`, `trn'"\`[named])
		} else if char < ' ' || char > '~' {
			fmt.Fprintf(&shown, `\x%02x`, char)
		} else {
			shown.WriteByte(char)
		}
	}
	if len(data) > 32 {
		shown.WriteString("...")
	}
	return "'" + shown.String() + "'"
}
