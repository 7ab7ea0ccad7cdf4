package planner

import (
	"cmp"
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
	snapshotFormat = 2
	changesFormat  = 3
	advice         = "pass a reply's cursor as it is, or 0 to start"
)

var (
	errWrongKind = errors.New("a field is repeated or has a value of the wrong kind")
	momentField  = regexp.MustCompile(`^"([0-9a-fA-F]{1,16}(-[0-9a-fA-F]{1,16}){1,2})"$`)
	digestField  = regexp.MustCompile(`^"([\w-]{8})"$`)
)

// A Cursor is the contents of one. docs/commands.md has the format of a plain cursor.
type Cursor struct {
	Entry
	// Rev is nil if it is good in either direction.
	Rev    *bool
	Pin    *float64
	moment string
	// hasGap says that the server did not hold the follower's moment, so late entries may have been missed.
	hasGap bool
	// digest stands for the last entries that a follower has delivered before this position.
	digest string
}

// hasGap says whether a follower's page between these cursors was read without the moment that it came with.
func hasGap(start, end *Cursor) bool {
	return start != nil && end != nil && start.moment != "" && (end.hasGap || end.moment == "")
}

func (c Cursor) isSnapshot() bool { return strings.Count(c.moment, "-") == 2 }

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
	var fields struct {
		Score   any     `json:"score"`
		Member  *string `json:"member,omitempty"`
		Encoded string  `json:"member_b64,omitempty"`
		Rev     *bool   `json:"rev,omitempty"`
		Pin     any     `json:"snapshot_at,omitempty"`
		Moment  string  `json:"moment,omitempty"`
		Version int     `json:"v,omitempty"`
		Digest  string  `json:"d,omitempty"`
	}
	fields.Score, fields.Member, fields.Rev, fields.Moment = scoreField(c.Score), &c.Member, c.Rev, c.moment
	if !utf8.ValidString(c.Member) {
		fields.Member, fields.Encoded = nil, toBase64([]byte(c.Member))
	}
	if c.Pin != nil {
		fields.Pin = scoreField(*c.Pin)
	}
	if c.isSnapshot() {
		fields.Version = snapshotFormat
	}
	fields.Digest = c.digest
	object, err := json.Marshal(&fields)
	text := toBase64(object)
	if len(text) > limits.MaxCursorBytes {
		return "", refuse("a cursor for this page exceeds zpage.max-cursor-bytes (%d)", limits.MaxCursorBytes)
	}
	return text, err
}

// JSON has no number for an infinity.
func scoreField(score float64) any {
	if math.IsInf(score, 0) {
		return scoreText(score)
	}
	return score
}

// Decode reads a plain cursor that is not blank, for a call in the direction rev, or in any if that is nil.
func Decode(text string, rev *bool) (Cursor, error) {
	cursor, fault := readCursor(text)
	if fault = cmp.Or(fault, cursor.directionFault(rev)); fault != nil {
		return cursor, refuse("invalid cursor, got %s: %s", quoted(text), fault)
	}
	return cursor, nil
}

// decodeOptional gives nil for a cursor that is blank.
func decodeOptional(text string, rev bool) (*Cursor, error) {
	if IsBlank(text) {
		return nil, nil
	}
	cursor, err := Decode(text, &rev)
	return &cursor, err
}

func (c *Cursor) position() *Entry {
	if c == nil {
		return nil
	}
	return &c.Entry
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
	if len(text) > limits.MaxCursorBytes {
		return Cursor{}, fmt.Errorf("it is longer than zpage.max-cursor-bytes (%d)", limits.MaxCursorBytes)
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
		if *version == 0 && !o.isMalformed {
			return Cursor{}, errors.New("there is no format 0")
		} else if *version == changesFormat {
			return Cursor{}, errors.New("it was made with CHANGES")
		} else if *version > 1 && *version == math.Trunc(*version) {
			return Cursor{}, fmt.Errorf("format %.0f comes from a newer release of zpage", *version)
		}
		o.isMalformed = true
	}
	score, pin, rev := o.score("score", "last_score"), o.score("snapshot_at"), field[bool](o, "rev")
	member, encoded := field[exactText](o, "member", "last_member"), field[string](o, "member_b64")
	cursor := Cursor{Rev: rev, Pin: pin, hasGap: o.fields["gap"] != nil}
	// A cursor that was made by hand may have a field of this name, with any value.
	if found := momentField.FindSubmatch(o.fields["moment"]); found != nil && (strings.Count(string(found[1]), "-") == 2) == isSnapshot {
		cursor.moment = string(found[1])
	}
	if found := digestField.FindSubmatch(o.fields["d"]); found != nil {
		cursor.digest = string(found[1])
	}
	switch {
	case o.isMalformed:
		return Cursor{}, errWrongKind
	case score == nil:
		return Cursor{}, errors.New("it has no score")
	case (member == nil) == (encoded == nil):
		return Cursor{}, errors.New("it needs exactly one of member and member_b64")
	case isSnapshot && cursor.moment == "":
		return Cursor{}, errors.New("it has format 2, and names no snapshot")
	case member != nil:
		cursor.Entry = Entry{*score, string(*member)}
		return cursor, nil
	}
	bytes, ok := fromPaddedBase64(*encoded)
	if !ok {
		return Cursor{}, errors.New("its member_b64 is not Base64URL")
	}
	cursor.Entry = Entry{*score, string(bytes)}
	return cursor, nil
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
