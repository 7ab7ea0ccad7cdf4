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

// scoreText spells a score as the module does in a cursor.
func scoreText(score float64) string {
	switch size := math.Abs(score); {
	case math.IsInf(score, 1):
		return "inf"
	case math.IsInf(score, -1):
		return "-inf"
	case size >= 1e16 || size < 1e-5 && size != 0:
		return strings.Replace(strconv.FormatFloat(score, 'e', -1, 64), "e-0", "e-", 1)
	case size == math.Trunc(size):
		return strconv.FormatFloat(score, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(score, 'f', -1, 64)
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
	text := strings.TrimSuffix(scoreText(b.score), ".0")
	if b.isExclusive {
		return "(" + text
	}
	return text
}

// A scoreRange is the scores that a walk may return.
type scoreRange struct{ low, high bound }

var allScores = scoreRange{bound{score: math.Inf(-1)}, bound{score: math.Inf(1)}}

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
