package planner

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The errors that the package zpage makes public.
var (
	ErrInvalidCall      = errors.New("invalid call")
	ErrInvalidCursor    = errors.New("invalid cursor")
	ErrSnapshotLost     = errors.New("snapshot lost")
	ErrScopeNeedsSecret = InvalidCall("a scope needs secrets, as only a sealed cursor can be bound to it")
)

const (
	copyAdvice  = ": Pager.Snapshot works on any server, by a copy if it must"
	watchAdvice = ": Pager.Watch works on any server, and gives a page again whenever it differs"
)

var (
	// What is quoted is the user's own, and what an option takes is no option.
	words     = regexp.MustCompile(` '(\\.|[^'\\])*'| takes .*|^ERR maxscan|^ERR count|\b[A-Z]{2,}\b`)
	wordParts = regexp.MustCompile(`^(WITH|NOT|MAX|AS|IN)?(.{2,})$`)
)

// A knownError has the errors that the package makes public in its chain.
type knownError struct {
	Refusal
	chain []error
}

func (e *knownError) Unwrap() []error { return e.chain }

// InvalidCall makes the error for a mistake that only the package can find.
func InvalidCall(message string) error { return &knownError{Refusal(message), []error{ErrInvalidCall}} }

// WillRecur says whether it is of no use to try again after the error.
func WillRecur(err error) bool { return rowOf(err).Recurs || errors.Is(err, ErrInvalidCall) }

// Explained turns a server's error, or the planner's refusal, into the error that an application gets.
func Explained(err error, isSealed bool) error {
	if err == nil {
		return nil
	}
	message := Refusal(words.ReplaceAllStringFunc(err.Error(), inGo))
	switch KindOf(err) {
	case "invalidCursor":
		return &knownError{Refusal(strings.TrimPrefix(string(message), "ERR ")), []error{ErrInvalidCursor, ErrInvalidCall}}
	case "invalidCall", "overLimit":
		return &knownError{message, []error{ErrInvalidCall, err}}
	case "snapshotLost":
		return &knownError{Refusal(err.Error()), []error{ErrSnapshotLost}}
	case "noHistory":
		return message + copyAdvice
	case "noChanges":
		return message + watchAdvice
	}
	// A server that does not know a command quotes its arguments, and so the plain cursor.
	if start, _, quotes := strings.Cut(err.Error(), ", with args beginning"); quotes && isSealed {
		return Refusal(start)
	}
	return err
}

// inGo gives an option's name as the field of Options, and leaves other text as it is.
func inGo(text string) string {
	word := strings.TrimPrefix(text, "ERR ")
	if word == "ZMPAGE" {
		return "several keys"
	} else if _, isOption := table.Options[strings.ToUpper(word)]; !isOption {
		return text
	}
	name := strings.TrimSuffix(text, word)
	for _, part := range wordParts.FindStringSubmatch(strings.ToUpper(word))[1:] {
		if part != "" {
			name += part[:1] + strings.ToLower(part[1:])
		}
	}
	return name
}

// A Refusal is in the module's words, and a pager treats it as the module's error.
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
