package planner

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// An Entry is a place in the order of a sorted set, which is by score and then by the member's bytes.
type Entry struct {
	Score  float64
	Member string
}

func compare(first, second Entry, descending bool) int {
	if descending {
		first, second = second, first
	}
	return cmp.Or(cmp.Compare(first.Score, second.Score), strings.Compare(first.Member, second.Member))
}

func precedes(first, second Entry, descending bool) bool {
	return compare(first, second, descending) < 0
}

var scorePattern = regexp.MustCompile(`^[+-]?([iI][nN][fF]([iI][nN][iI][tT][yY])?|(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?)$`)

func parseScore(text string) (score float64, ok bool) {
	// The only error left is that of a number too large, which gives an infinity.
	score, _ = strconv.ParseFloat(text, 64)
	return score, scorePattern.MatchString(text)
}

// Not every host reads Go's own spelling of an infinity.
func scoreText(score float64) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(score, 'g', -1, 64), "+"))
}

type bound struct {
	score       float64
	isExclusive bool
}

func parseBound(option, text string) (bound, error) {
	number, isExclusive := strings.CutPrefix(text, "(")
	score, ok := parseScore(number)
	if !ok {
		return bound{}, refuse("min or max is not a float, got %s for %s", quoted(text), option)
	}
	return bound{score, isExclusive}, nil
}

func (b bound) text() string {
	if b.isExclusive {
		return "(" + scoreText(b.score)
	}
	return scoreText(b.score)
}

// A scoreRange is the scores that a walk may return.
type scoreRange struct{ low, high bound }

var (
	allScores = scoreRange{bound{score: math.Inf(-1)}, bound{score: math.Inf(1)}}
	noScores  = scoreRange{bound{math.Inf(1), true}, allScores.high}
)

func rangeOf(call Call) (r scoreRange, err error) {
	r = allScores
	if text, isGiven := call.Options["MIN"]; isGiven {
		r.low, err = parseBound("MIN", text)
	}
	if text, isGiven := call.Options["MAX"]; isGiven && err == nil {
		r.high, err = parseBound("MAX", text)
	}
	return r, err
}

func (r scoreRange) within(other scoreRange) scoreRange {
	if !r.isBelow(other.low.score) {
		r.low = other.low
	}
	if !r.isAbove(other.high.score) {
		r.high = other.high
	}
	return r
}

// isBelow says whether score lies below the range.
func (r scoreRange) isBelow(score float64) bool {
	return score < r.low.score || r.low.isExclusive && score == r.low.score
}

func (r scoreRange) isAbove(score float64) bool {
	return score > r.high.score || r.high.isExclusive && score == r.high.score
}

func (r scoreRange) holds(score float64) bool { return !r.isBelow(score) && !r.isAbove(score) }

// startingAt leaves out the scores that a walk passes before it reaches score.
func (r scoreRange) startingAt(score float64, descending bool) scoreRange {
	if descending && score < r.high.score {
		r.high = bound{score: score}
	} else if !descending && score > r.low.score {
		r.low = bound{score: score}
	}
	return r
}

func (r scoreRange) upTo(score *float64) scoreRange {
	if score == nil {
		return r
	}
	return r.startingAt(*score, true)
}
