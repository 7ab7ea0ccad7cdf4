// Package planner holds all that a pager decides, and does no I/O.
//
// A plan is a function that takes an Exchange. It hands that a round of requests, gets their replies, and
// in the end returns its result. Strings hold bytes, and need not be text.
package planner

// This file has the rules that all packages share. `make lua` copies them here from clients/spec.

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"strings"
)

var (
	//go:embed zpage.lua
	script string
	//go:embed copy.lua
	copyScript string
	//go:embed options.json
	optionsJSON []byte
	//go:embed errors.json
	errorsJSON []byte

	table = parsed[struct {
		Limits struct {
			DefaultCount, DefaultMaxScan, MaxCount, MaxScan, MaxFilters, MaxPatterns int
			MaxCursorBytes, MaxPageBytes, MaxPatternBytes                            int
		}
		Options map[string]struct {
			IsFlag    bool
			Keys      string
			Conflicts []string
		}
	}](optionsJSON)
	limits = table.Limits
	kinds  = mapped(parsed[struct{ Kinds []errorKind }](errorsJSON).Kinds, errorKind.compiled)
)

type errorKind struct {
	Kind    string
	Recurs  bool
	Starts  []string
	pattern *regexp.Regexp
}

func parsed[T any](text []byte) (value T) {
	if err := json.Unmarshal(text, &value); err != nil {
		panic(err)
	}
	return value
}

func (k errorKind) compiled() errorKind {
	starts := strings.Join(mapped(k.Starts, regexp.QuoteMeta), "|")
	k.pattern = regexp.MustCompile(`(?i)^(ERR )?(` + strings.ReplaceAll(starts, `\*`, `\S+`) + `)`)
	return k
}

func rowOf(reply any) errorKind {
	if err, failed := reply.(error); failed {
		for _, kind := range kinds {
			if kind.pattern.MatchString(err.Error()) {
				return kind
			}
		}
	}
	return errorKind{}
}

// KindOf is the kind that errors.json gives an error. It is empty for any other error, and for a good reply.
func KindOf(reply any) string { return rowOf(reply).Kind }

// IsForMerges says whether only a call on several keys takes the option.
func IsForMerges(option string) bool { return table.Options[option].Keys == "several" }
