package planner

// A Hint is what the notices say of a reader's keys since its last turn.
type Hint int

// The hints.
const (
	NoHint Hint = iota
	Written
	Quiet
)

// A Turn can have pages even if it has failed.
type Turn[P any] struct {
	Pages []P
	// HasMore says that another turn should follow at once.
	HasMore bool
	// OwesTurn says that work is left for the next poll, even if nothing is written.
	OwesTurn bool
	// Waiting is nil if no one node can tell when there is a page.
	Waiting func(seconds int) Request
	Err     error
	// IsFinal says that the error ends the reader.
	IsFinal bool
}

// A Reader is a follower, a watcher or a reader of changes. It always reads over the application's client, and a
// notice or a wait only says when.
type Reader[P any] struct {
	Next func(Exchange, Hint) Turn[P]
	// It reads when any of its Keys is written.
	Keys []string
	// IsPaced says that it reads at most once in a poll.
	IsPaced bool
}
