package planner

// This file keeps a cluster's replicas from giving a wrong page.
//
// Redis does not tell a replica that a slot is migrating, so there a key that has left reads as empty. A
// replica's reply therefore counts only if it shows that every key was there. The primary is asked for the rest.

import (
	"slices"
	"strings"
)

func confirmed(send Exchange) Exchange {
	return func(round []Request) []any {
		for at, request := range round {
			// No reply shows that each of several keys was there.
			round[at].ReadOnly = request.ReadOnly && !request.hasOtherKeys
		}
		replies := send(round)
		var doubtful []int
		for at, request := range round {
			if request.ReadOnly && isDoubtful(request.Name, replies[at]) {
				doubtful, round[at].ReadOnly = append(doubtful, at), false
			}
		}
		if doubtful != nil {
			for index, reply := range send(mapped(doubtful, func(at int) Request { return round[at] })) {
				replies[doubtful[index]] = reply
			}
		}
		return replies
	}
}

func isDoubtful(command string, reply any) bool {
	parts, isList := reply.([]any)
	if !isList {
		return reply == nil || reply == any(int64(0)) || reply == "none"
	} else if command == "ZPAGE" || strings.HasPrefix(command, "EVAL") {
		items := as[[]any](parts[1])
		return len(items) == 0 || slices.ContainsFunc(items, func(item any) bool { return slices.Contains(as[[]any](item), nil) })
	}
	return !slices.ContainsFunc(parts, func(part any) bool { return !isDoubtful("", part) })
}

func onPrimary(send Exchange) Exchange {
	return func(round []Request) []any {
		for at := range round {
			round[at].ReadOnly = false
		}
		return send(round)
	}
}
