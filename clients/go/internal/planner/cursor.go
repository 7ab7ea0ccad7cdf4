package planner

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	maxCursorBytes = 1 << 20
	snapshotFormat = 2
	advice         = "pass a reply's cursor as it is, or 0 to start"
)

var (
	errWrongKind   = errors.New("a field is repeated or has a value of the wrong kind")
	snapshotMoment = regexp.MustCompile(`^"[0-9a-f]+(-[0-9a-f]+){2}"$`)
	// Go escapes these two separators, and the module does not.
	separators = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029")
)

// A Cursor is the contents of one. A plain cursor is read and written exactly as the module does.
type Cursor struct {
	Entry
	// Rev is nil if it is good in either direction.
	Rev *bool
	Pin *float64
	// isSnapshot is read, and never written.
	isSnapshot bool
}

func trimmed(text string) string { return strings.Trim(text, " \t\n\f\r") }

// IsBlank says whether a cursor stands for no position.
func IsBlank(text string) bool { return trimmed(text) == "" || trimmed(text) == "0" }

func toBase64(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// fromBase64 fails unless text is the one way to write its bytes.
func fromBase64(text string) ([]byte, bool) {
	data, err := base64.RawURLEncoding.Strict().DecodeString(text)
	return data, err == nil && !strings.ContainsAny(text, "\r\n")
}

func fromPaddedBase64(text string) ([]byte, bool) {
	bare := strings.TrimRight(text, "=")
	data, ok := fromBase64(bare)
	return data, ok && len(text)-len(bare) <= -len(bare)&3
}

// Encode gives the plain cursor.
func (c Cursor) Encode() (string, error) {
	fields := `{"score":` + scoreJSON(c.Score)
	if utf8.ValidString(c.Member) {
		fields += `,"member":` + stringJSON(c.Member)
	} else {
		fields += `,"member_b64":"` + toBase64([]byte(c.Member)) + `"`
	}
	if c.Rev != nil {
		fields += fmt.Sprint(`,"rev":`, *c.Rev)
	}
	if c.Pin != nil {
		fields += `,"snapshot_at":` + scoreJSON(*c.Pin)
	}
	text := toBase64([]byte(fields + "}"))
	if len(text) > maxCursorBytes {
		return "", refuse("a cursor for this page exceeds zpage.max-cursor-bytes (%d)", maxCursorBytes)
	}
	return text, nil
}

func scoreJSON(score float64) string {
	if math.IsInf(score, 0) {
		return `"` + scoreText(score) + `"`
	}
	return scoreText(score)
}

func stringJSON(text string) string {
	var written strings.Builder
	encoder := json.NewEncoder(&written)
	encoder.SetEscapeHTML(false)
	// Neither a string nor a builder can fail.
	_ = encoder.Encode(text)
	return separators.Replace(strings.TrimSuffix(written.String(), "\n"))
}

// Decode reads a plain cursor that is not blank, for a call in the direction rev, or in any if that is nil.
func Decode(text string, rev *bool) (Cursor, error) {
	cursor, fault := readCursor(text)
	if fault == nil {
		fault = cursor.directionFault(rev)
	}
	if fault != nil {
		return cursor, fmt.Errorf("%w, got %s: %s", ErrInvalidCursor, quoted(text), fault)
	}
	return cursor, nil
}

func (c Cursor) directionFault(rev *bool) error {
	switch {
	case rev == nil || c.Rev == nil || *rev == *c.Rev:
		return nil
	case *rev:
		return errors.New("it was made in the other direction: drop REV")
	}
	return errors.New("it was made in the other direction: add REV")
}

func readCursor(text string) (Cursor, error) {
	if len(text) > maxCursorBytes {
		return Cursor{}, fmt.Errorf("it is longer than zpage.max-cursor-bytes (%d)", maxCursorBytes)
	}
	if trimmed(text) == "$" {
		return Cursor{}, errors.New("it needs FOLLOW, and goes after CURSOR or BEFORE")
	}
	data, ok := fromPaddedBase64(trimmed(text))
	if !ok {
		return Cursor{}, errors.New("it is not Base64URL: " + advice)
	}
	// A struct would also take a field's name in another letter case.
	var object cursorObject
	if !utf8.Valid(data) || json.Unmarshal(data, &object.fields) != nil || object.fields == nil {
		return Cursor{}, errors.New("it does not hold a JSON object: " + advice)
	}
	return object.cursor()
}

type cursorObject struct {
	fields      map[string]json.RawMessage
	isMalformed bool
}

func (o *cursorObject) cursor() (Cursor, error) {
	version := field[float64](o, "v")
	isSnapshot := version != nil && *version == snapshotFormat
	if version != nil && *version != 1 && *version != snapshotFormat {
		if *version == 0 {
			return Cursor{}, errors.New("there is no format 0")
		} else if *version > 1 && *version == math.Trunc(*version) {
			return Cursor{}, fmt.Errorf("format %.0f comes from a newer release of zpage", *version)
		}
		o.isMalformed = true
	}
	score, pin, rev := o.score("score", "last_score"), o.score("snapshot_at"), field[bool](o, "rev")
	member, encoded := field[exactText](o, "member", "last_member"), field[string](o, "member_b64")
	switch {
	case o.isMalformed:
		return Cursor{}, errWrongKind
	case score == nil:
		return Cursor{}, errors.New("it has no score")
	case (member == nil) == (encoded == nil):
		return Cursor{}, errors.New("it needs exactly one of member and member_b64")
	case isSnapshot && !snapshotMoment.Match(o.fields["moment"]):
		return Cursor{}, errors.New("it has format 2, and names no snapshot")
	case member != nil:
		return Cursor{Entry{*score, string(*member)}, rev, pin, isSnapshot}, nil
	}
	bytes, ok := fromPaddedBase64(*encoded)
	if !ok {
		return Cursor{}, errors.New("its member_b64 is not Base64URL")
	}
	return Cursor{Entry{*score, string(bytes)}, rev, pin, isSnapshot}, nil
}

// field is the one that has any of these names, or nil.
func field[T any](o *cursorObject, names ...string) (value *T) {
	isFound := false
	for _, name := range names {
		if raw, ok := o.fields[name]; ok {
			o.isMalformed = json.Unmarshal(raw, &value) != nil || isFound || o.isMalformed
			isFound = true
		}
	}
	return value
}

func (o *cursorObject) score(names ...string) *float64 {
	value := field[any](o, names...)
	if value == nil {
		return nil
	}
	score, ok := (*value).(float64)
	if text, isText := (*value).(string); isText {
		score, ok = parseScore(text)
	}
	o.isMalformed = o.isMalformed || !ok
	return &score
}

// An exactText refuses a lone surrogate, which Go would turn into U+FFFD and so into another member.
type exactText string

func (t *exactText) UnmarshalJSON(raw []byte) error {
	err := json.Unmarshal(raw, (*string)(t))
	written := strings.Count(string(raw), "\ufffd") + strings.Count(strings.ToLower(string(raw)), `\ufffd`)
	if strings.Count(string(*t), "\ufffd") > written {
		return errWrongKind
	}
	return err
}
