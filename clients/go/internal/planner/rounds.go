package planner

// A Request is one command.
type Request struct {
	Name string
	Args []string
	// Key is the one whose node the request goes to.
	Key string
	// ReadOnly says that a replica may serve it.
	ReadOnly bool
	// hasOtherKeys says that it reads more keys than that one and those whose values it returns.
	hasOtherKeys bool
}

// An Exchange gives a reply or an error for each request of a round.
type Exchange func(round []Request) []any

func read(name, key string, args ...string) Request {
	return Request{Name: name, Args: append([]string{key}, args...), Key: key, ReadOnly: true}
}

// ask is a round of one request, whose reply is a T.
func ask[T any](send Exchange, request Request) (T, error) {
	return replyAs[T](send([]Request{request})[0])
}

// askAll is a round that fails if any of its requests does.
func askAll(send Exchange, round []Request) ([]any, error) {
	replies := send(round)
	for _, reply := range replies {
		if err, failed := reply.(error); failed {
			return nil, err
		}
	}
	return replies, nil
}
