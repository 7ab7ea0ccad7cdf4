package zpage

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

const (
	waitSeconds = 1
	// A request that has had no reply by then is taken for a dead connection.
	patience = (waitSeconds + 5) * time.Second
	// A reader polls for this long after a wait has failed.
	restFor = 10 * time.Second
)

// An entryWaiter waits for a page on a connection of its own. The pager then reads the page, and meets any
// error that matters.
type entryWaiter struct {
	transport  transport
	dedicated  *redis.Client
	restsUntil time.Time
}

// wait says whether it has waited.
func (w *entryWaiter) wait(ctx context.Context, request planner.Request) bool {
	if time.Now().Before(w.restsUntil) {
		return false
	}
	if w.dedicated == nil {
		primary := w.transport.primaryOf(ctx, request.Key)
		if primary == nil {
			return false
		}
		w.dedicated = clientBeside(*primary.Options())
	}
	// go-redis does not break off a read for a context, but it does for Close.
	dedicated := w.dedicated
	defer context.AfterFunc(ctx, func() { _ = dedicated.Close() })()
	if dedicated.Process(ctx, command(ctx, request)) != nil {
		w.close()
		w.restsUntil = time.Now().Add(restFor)
	}
	return w.dedicated != nil
}

func (w *entryWaiter) close() {
	if w.dedicated != nil {
		_ = w.dedicated.Close()
		w.dedicated = nil
	}
}

// clientBeside reaches the same database with its own pool, so that it takes nothing from the application.
func clientBeside(options redis.Options) *redis.Client {
	options.Protocol, options.MaxRetries = 2, -1
	options.PoolSize, options.MinIdleConns = 1, 0
	options.ReadTimeout, options.ConnMaxIdleTime, options.ConnMaxLifetime = patience, -1, 0
	return redis.NewClient(&options)
}
