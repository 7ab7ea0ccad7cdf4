package zpage

import (
	"errors"
	"math"

	"zpage/internal/planner"
)

// A Position is a place in the order of a sorted set. A page from its cursor starts just past it.
type Position struct {
	Score  float64
	Member string
	Rev    bool
	// EitherDirection makes its cursor good with Options.Rev and without.
	EitherDirection bool
	Pin             *float64
}

// Sealing says how a cursor is sealed. The zero value is for a plain cursor.
type Sealing struct {
	Secrets []string
	Scope   string
}

// ReadPosition gives nil for a cursor that stands for no position.
func ReadPosition(cursor string, sealing Sealing) (*Position, error) {
	sealer, err := sealing.sealer()
	if err != nil || planner.IsBlank(cursor) {
		return nil, err
	}
	var read planner.Cursor
	if sealer == nil {
		read, err = planner.Decode(cursor, nil)
	} else {
		read, err = sealer.Open(cursor, sealing.Scope, nil)
	}
	if err != nil {
		return nil, planner.Explained(err, false)
	}
	return &Position{read.Score, read.Member, read.Rev != nil && *read.Rev, read.Rev == nil, read.Pin}, nil
}

// Cursor makes the position's cursor.
func (p Position) Cursor(sealing Sealing) (string, error) {
	if math.IsNaN(p.Score) || p.Pin != nil && math.IsNaN(*p.Pin) {
		return "", errors.New("a score cannot be NaN")
	}
	cursor := planner.Cursor{Entry: planner.Entry{Score: p.Score, Member: p.Member}, Pin: p.Pin}
	if !p.EitherDirection {
		cursor.Rev = &p.Rev
	}
	switch sealer, err := sealing.sealer(); {
	case err != nil:
		return "", err
	case sealer != nil:
		return sealer.Seal(cursor, sealing.Scope, nil)
	}
	return cursor.Encode()
}

func (s Sealing) sealer() (*planner.Sealer, error) {
	if s.Secrets != nil {
		return planner.NewSealer(s.Secrets)
	} else if s.Scope != "" {
		return nil, planner.ErrScopeNeedsSecret
	}
	return nil, nil
}
