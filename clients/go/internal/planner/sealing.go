package planner

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

const (
	// Format 1 is format 2 without a list or a moment, and format 3 is format 2 with a digest.
	sealedFormat        = 2
	digestFormat        = 3
	sealedChangesFormat = 4
	listBytes           = 7
	keyLabel            = "zpage sealed cursor 1"
	shortestSecret      = 32
	nonceBytes          = 12
)

const (
	flagRev = 1 << iota
	flagHasPin
	flagEitherDirection
	flagHasList
	flagHasMoment
	flagHasDigest
)

// A Sealer makes cursors that show nothing and cannot be changed. docs/sealed-cursors.md has the format.
type Sealer struct{ ciphers []cipher.AEAD }

// NewSealer returns one that seals with the first secret, and opens with any.
func NewSealer(secrets []string) (*Sealer, error) {
	if len(secrets) == 0 || slices.ContainsFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret }) {
		return nil, fmt.Errorf("sealing needs a secret, and each must have at least %d bytes", shortestSecret)
	}
	sealer := &Sealer{}
	for _, secret := range secrets {
		key := hmac.New(sha256.New, []byte(secret))
		key.Write([]byte(keyLabel))
		block, err := aes.NewCipher(key.Sum(nil))
		if err != nil {
			return nil, err
		}
		gcm, err := cipher.NewGCM(block)
		if err != nil {
			return nil, err
		}
		sealer.ciphers = append(sealer.ciphers, gcm)
	}
	return sealer, nil
}

// Seal gives another text each time. With a list, which is a key, the cursor belongs to that.
func (s *Sealer) Seal(cursor Cursor, scope string, list *string) (string, error) {
	plain := binary.BigEndian.AppendUint64([]byte{0}, math.Float64bits(cursor.Score))
	if cursor.Rev == nil {
		plain[0] |= flagEitherDirection
	} else if *cursor.Rev {
		plain[0] |= flagRev
	}
	if cursor.Pin != nil {
		plain[0] |= flagHasPin
		plain = binary.BigEndian.AppendUint64(plain, math.Float64bits(*cursor.Pin))
	}
	if list != nil {
		plain[0] |= flagHasList
		plain = append(plain, listHash(*list)...)
	}
	if cursor.moment != "" {
		plain[0] |= flagHasMoment
		plain = append(append(plain, byte(len(cursor.moment))), cursor.moment...)
	}
	format := byte(sealedFormat)
	if digest, _ := fromBase64(cursor.digest); len(digest) > 0 {
		plain[0] |= flagHasDigest
		plain, format = append(plain, digest...), digestFormat
	}
	return s.encrypt(format, append(plain, cursor.Member...), scope)
}

// Open reads a cursor that was sealed with the same scope. With a list, it refuses one that belongs to another.
func (s *Sealer) Open(text, scope string, list *string) (Cursor, error) {
	plain, err := s.decrypt(text, scope, false)
	if err != nil {
		return Cursor{}, err
	}
	return unpack(plain, list)
}

// The server has bound such a cursor to its key already.
func (s *Sealer) openChanges(text, scope string) (string, error) {
	plain, err := s.decrypt(text, scope, true)
	return string(plain), err
}

func (s *Sealer) encrypt(format byte, plain []byte, scope string) (string, error) {
	nonce := make([]byte, nonceBytes)
	if _, err := rand.Read(nonce); err != nil {
		return "", err
	}
	head := append([]byte{format}, nonce...)
	return toBase64(s.ciphers[0].Seal(head, nonce, plain, append([]byte{format}, scope...))), nil
}

func (s *Sealer) decrypt(text, scope string, isOfChanges bool) ([]byte, error) {
	data, ok := []byte(nil), false
	if len(text) <= 2*limits.MaxCursorBytes {
		data, ok = fromBase64(text)
	}
	switch {
	case !ok || len(data) <= 1+nonceBytes || data[0] < 1 || data[0] > sealedChangesFormat:
		return nil, refuse("invalid cursor, it is not a sealed cursor that this release can read")
	case isOfChanges && data[0] != sealedChangesFormat:
		return nil, refuse("invalid cursor, it was not made with CHANGES")
	case !isOfChanges && data[0] == sealedChangesFormat:
		return nil, refuse("invalid cursor, it was made with CHANGES")
	}
	for _, gcm := range s.ciphers {
		if plain, err := gcm.Open(nil, data[1:1+nonceBytes], data[1+nonceBytes:], append([]byte{data[0]}, scope...)); err == nil {
			return plain, nil
		}
	}
	return nil, refuse("invalid cursor, it was changed, or sealed with another secret or scope")
}

func listHash(list string) []byte {
	sum := sha256.Sum256([]byte(list))
	return sum[:listBytes]
}

func unpack(plain []byte, list *string) (cursor Cursor, err error) {
	flags, rest := plain[0], plain[9:]
	cursor.Score = math.Float64frombits(binary.BigEndian.Uint64(plain[1:]))
	if flags&flagEitherDirection == 0 {
		rev := flags&flagRev != 0
		cursor.Rev = &rev
	}
	if flags&flagHasPin != 0 {
		pin := math.Float64frombits(binary.BigEndian.Uint64(rest))
		cursor.Pin, rest = &pin, rest[8:]
	}
	if flags&flagHasList != 0 {
		if list != nil && !slices.Equal(rest[:listBytes], listHash(*list)) {
			return Cursor{}, refuse("invalid cursor, it belongs to another list")
		}
		rest = rest[listBytes:]
	}
	if flags&flagHasMoment != 0 {
		cursor.moment, rest = string(rest[1:1+rest[0]]), rest[1+rest[0]:]
	}
	if flags&flagHasDigest != 0 {
		cursor.digest, rest = toBase64(rest[:digestBytes]), rest[digestBytes:]
	}
	cursor.Member = string(rest)
	return cursor, nil
}
