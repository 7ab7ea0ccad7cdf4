// Adapter does what tests/clients asks on standard input. Its adapter.rs describes the exchange.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"zpage"
)

type setup struct {
	Port, Protocol                           int
	Ring                                     []int
	Cluster, Sentinel, Replicas, AcrossSlots bool
	Way                                      zpage.Way
	Secrets                                  []string
}

func address(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func (s setup) connect() redis.UniversalClient {
	addresses := []string{address(s.Port)}
	switch {
	case s.Ring != nil:
		shards := map[string]string{}
		for at, port := range s.Ring {
			shards[fmt.Sprint("shard", at)] = address(port)
		}
		return redis.NewRing(&redis.RingOptions{Addrs: shards, Protocol: s.Protocol})
	case s.Sentinel:
		return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: addresses})
	case s.Cluster:
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: addresses, Protocol: s.Protocol, ReadOnly: s.Replicas})
	}
	return redis.NewClient(&redis.Options{Addr: addresses[0], Protocol: s.Protocol, PoolSize: 1})
}

type adapter struct {
	client  redis.UniversalClient
	pager   *zpage.Pager
	secrets []string

	lock     sync.Mutex
	followed []object
	pages    []object
	failure  error
	cancel   context.CancelFunc
	running  *sync.WaitGroup

	frozen      *zpage.Snapshot
	leave, left chan error
}

func (a *adapter) answer(ctx context.Context, r request) (object, error) {
	options, keys := r.options(), each(r.Keys, inward)
	switch r.Do {
	case "page":
		page, err := a.pager.Page(ctx, options, keys...)
		result := pageJSON(page, options)
		result["way"] = when(page.Way == a.pager.Way(), page.Way)
		return result, err
	case "pages":
		pages, err := collect(a.pager.Pages(ctx, options, keys...))
		return object{"pages": each(pages, func(page zpage.Page) object { return pageJSON(page, options) })}, err
	case "items":
		items, err := collect(a.pager.Items(ctx, options, keys...))
		return object{"items": itemsJSON(items, options)}, err
	case "batch":
		return a.batch(ctx, r.Calls), nil
	case "time":
		start := time.Now()
		for range r.Times {
			var err error
			if r.ZrangeFrom != nil {
				err = a.client.ZRangeArgsWithScores(ctx, redis.ZRangeArgs{Key: keys[0], Start: r.ZrangeFrom, Stop: "inf", ByScore: true, Count: 20}).Err()
			} else {
				_, err = a.pager.Page(ctx, options, keys...)
			}
			if err != nil {
				return nil, err
			}
		}
		return object{"seconds": time.Since(start).Seconds()}, nil
	case "follow", "watch", "changes":
		ctx, a.cancel = context.WithCancel(ctx)
		a.followed, a.pages, a.failure, a.running = []object{}, []object{}, nil, &sync.WaitGroup{}
		if r.Do == "changes" && len(keys) > 1 {
			return nil, errors.New("a call of Changes has one key, or it does not compile")
		}
		for own := range slices.Chunk(keys, map[bool]int{true: 1, false: len(keys)}[r.Each]) {
			a.running.Add(1)
			if r.Do == "changes" {
				go read(ctx, a, a.pager.Changes(ctx, options, own[0]), changesJSON)
				continue
			}
			start := map[string]func(context.Context, zpage.Options, ...string) iter.Seq2[zpage.Page, error]{"follow": a.pager.Follow, "watch": a.pager.Watch}[r.Do]
			go read(ctx, a, start(ctx, options, own...), func(page zpage.Page) object { return pageJSON(page, options) })
		}
	case "followed":
		a.lock.Lock()
		defer a.lock.Unlock()
		return object{"items": a.followed[r.From:]}, a.failure
	case "followed pages":
		a.lock.Lock()
		defer a.lock.Unlock()
		return object{"pages": a.pages}, a.failure
	case "cancel":
		a.cancel()
		if a.running.Wait(); !errors.Is(a.failure, context.Canceled) {
			return nil, a.failure
		}
	case "snapshot":
		return a.snapshot(ctx, zpage.SnapshotOptions{Min: options.Min, Max: options.Max, Copy: r.Options.Copy, TTL: r.Options.TTL * time.Second}, keys[0])
	case "frozen page":
		page, err := a.frozen.Page(ctx, options)
		return pageJSON(page, options), err
	case "frozen items":
		items, err := collect(a.frozen.Items(ctx, options))
		return object{"items": itemsJSON(items, options)}, err
	case "leave":
		a.leave <- map[bool]error{true: errors.New("the application failed")}[r.Failing]
		return object{}, <-a.left
	case "read position":
		position, err := zpage.ReadPosition(options.Cursor, zpage.Sealing{Secrets: a.secrets, Scope: options.Scope})
		return positionJSON(position), err
	case "write position":
		cursor, err := r.position().Cursor(zpage.Sealing{Secrets: a.secrets, Scope: options.Scope})
		return object{"cursor": cursor}, err
	case "write":
		return object{}, a.client.Do(ctx, each(keys, func(word string) any { return word })...).Err()
	}
	return object{}, nil
}

func (a *adapter) batch(ctx context.Context, requests []request) object {
	calls := each(requests, func(r request) zpage.Call { return zpage.Call{Options: r.options(), Keys: r.Keys} })
	answers := []object{}
	for at, result := range a.pager.Batch(ctx, calls...) {
		answers = append(answers, orError(pageJSON(result.Page, calls[at].Options), result.Err))
	}
	return object{"results": answers}
}

func read[P any](ctx context.Context, a *adapter, pages iter.Seq2[P, error], toJSON func(P) object) {
	defer a.running.Done()
	defer func() {
		if cause := recover(); cause != nil {
			a.lock.Lock()
			defer a.lock.Unlock()
			a.failure = fmt.Errorf("%v", cause)
		}
	}()
	for page, err := range pages {
		given := toJSON(page)
		items := given["items"].([]object)
		a.lock.Lock()
		a.followed, a.pages, a.failure = append(a.followed, items...), append(a.pages, given), err
		a.lock.Unlock()
		if len(items) > 0 && items[0]["member"] == "stall" {
			<-ctx.Done()
		}
	}
}

func (a *adapter) snapshot(ctx context.Context, options zpage.SnapshotOptions, key string) (object, error) {
	entered := make(chan *zpage.Snapshot)
	a.leave, a.left = make(chan error), make(chan error)
	go func() {
		a.left <- a.pager.Snapshot(ctx, options, key, func(frozen *zpage.Snapshot) error {
			entered <- frozen
			return <-a.leave
		})
	}()
	select {
	case a.frozen = <-entered:
		return object{"size": a.frozen.Size()}, nil
	case err := <-a.left:
		return nil, err
	}
}

func collect[T any](walk iter.Seq2[T, error]) (all []T, err error) {
	for value, err := range walk {
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

func start(s setup) (a *adapter, err error) {
	a = &adapter{client: s.connect(), secrets: s.Secrets}
	a.pager = zpage.NewPager(a.client).Pinned(s.Way)
	if s.AcrossSlots {
		a.pager = a.pager.AcrossSlots()
	}
	if s.Secrets != nil {
		a.pager, err = a.pager.Sealed(s.Secrets...)
	}
	return a, err
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var s setup
	check(input.Decode(&s))
	a, err := start(s)
	check(output.Encode(orError(object{"lacks": []string{"keyPrefix"}}, err)))
	for input.More() {
		var r request
		check(input.Decode(&r))
		check(output.Encode(orError(a.answer(context.Background(), r))))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
