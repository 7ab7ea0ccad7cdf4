package zpage

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"zpage/internal/planner"
)

var (
	errShardDown  = errors.New("a shard of the ring is down, and its keys would read as empty")
	errUnanswered = errors.New("a node could not be reached")
	// This is where each command has its first key, if that is not its first argument.
	firstKeyAt = map[string]int8{"ZMPAGE": 2, "BZMPAGE": 3, "EVAL": 3, "EVAL_RO": 3, "EVALSHA": 3, "EVALSHA_RO": 3}
)

// The oldest go-redis that is supported cannot say which shard of a ring has a key.
type shardFinder interface {
	GetShardClientForKey(key string) (*redis.Client, error)
}

type processor interface {
	Process(context.Context, redis.Cmder) error
	Pipeline() redis.Pipeliner
}

// A transport sends rounds over a go-redis client.
type transport struct {
	client redis.UniversalClient
	// ringShards is the number of a ring's shards, or 0 if its options say that.
	ringShards int
}

func (t transport) topology() planner.Topology {
	// go-redis knows a cluster's slots after its first command, and then needs no I/O for this.
	topology := planner.Topology{NodeOf: func(key string) string { return addressOf(t.primaryOf(context.Background(), key)) }}
	switch client := t.client.(type) {
	case *redis.ClusterClient:
		topology.SlotOf, topology.ReadsClusterReplicas = planner.ClusterSlot, client.Options().ReadOnly
	case *redis.Ring:
		topology.IsRing = true
		if _, findsShards := t.client.(shardFinder); findsShards {
			topology.SlotOf = topology.NodeOf
		} else if len(client.Options().Addrs) != 1 {
			topology.SlotOf = planner.HashedPart
		}
	}
	return topology
}

func addressOf(node *redis.Client) string {
	if node == nil {
		return ""
	}
	return node.Options().Addr
}

// primaryOf is the client of the node that owns key, or nil if that is not known.
func (t transport) primaryOf(ctx context.Context, key string) (primary *redis.Client) {
	switch client := t.client.(type) {
	case *redis.Client:
		primary = client
	case *redis.ClusterClient:
		primary, _ = client.MasterForKey(ctx, key)
	case shardFinder:
		primary, _ = client.GetShardClientForKey(key)
	}
	return primary
}

func (t transport) exchange(ctx context.Context) planner.Exchange {
	return func(round []planner.Request) []any {
		wasWhole := t.isWhole()
		replies := t.send(ctx, round)
		if !wasWhole || !t.isWhole() {
			for at := range replies {
				replies[at] = errShardDown
			}
		}
		return replies
	}
}

// isWhole is false for a ring that has given a dead shard's keys to the others.
func (t transport) isWhole() bool {
	ring, isRing := t.client.(*redis.Ring)
	return !isRing || ring.Len() >= cmp.Or(t.ringShards, len(ring.Options().Addrs))
}

func (t transport) send(ctx context.Context, round []planner.Request) []any {
	if len(round) == 1 && t.nodeFor(ctx, round[0]) == t.client {
		cmd := command(ctx, round[0])
		return []any{replyOf(cmd, t.client.Process(ctx, cmd))}
	}
	byNode := map[processor][]int{}
	for at, request := range round {
		node := t.nodeFor(ctx, request)
		byNode[node] = append(byNode[node], at)
	}
	replies := make([]any, len(round))
	if all := byNode[t.client]; len(all) == len(round) {
		pipeline(ctx, t.client, round, all, replies)
		return replies
	}
	var sent sync.WaitGroup
	for node, indexes := range byNode {
		sent.Add(1)
		go func() {
			defer sent.Done()
			pipeline(ctx, node, round, indexes, replies)
			if cluster, ok := t.client.(*redis.ClusterClient); ok && node != t.client {
				resend(ctx, cluster, round, indexes, replies)
			}
		}()
	}
	sent.Wait()
	return replies
}

// nodeFor is the application's client, unless that would pick the wrong node. It would send TIME to any,
// and with ClusterOptions.ReadOnly its versions differ on whether a module's command goes to a replica.
func (t transport) nodeFor(ctx context.Context, request planner.Request) processor {
	var node *redis.Client
	cluster, isCluster := t.client.(*redis.ClusterClient)
	if usesReplicas := isCluster && cluster.Options().ReadOnly; usesReplicas && request.ReadOnly {
		node, _ = cluster.SlaveForKey(ctx, request.Key)
	} else if usesReplicas || request.Name == "TIME" {
		node = t.primaryOf(ctx, request.Key)
	}
	if node == nil {
		return t.client
	}
	return node
}

// Only the cluster's own client follows a redirection, or gets past a node that is down.
func resend(ctx context.Context, cluster *redis.ClusterClient, round []planner.Request, indexes []int, replies []any) {
	var failed []int
	for _, at := range indexes {
		if err, ok := replies[at].(error); ok && isTransient(err) {
			cluster.ReloadState(ctx)
			if round[at].ReadOnly {
				failed = append(failed, at)
			} else {
				replies[at] = redirect(ctx, cluster, round[at], err)
			}
		}
	}
	pipeline(ctx, cluster, round, failed, replies)
}

// redirect follows MOVED or ASK for a request that the cluster's own client might send to a replica.
func redirect(ctx context.Context, cluster *redis.ClusterClient, request planner.Request, failure error) (reply any) {
	words := strings.Fields(failure.Error())
	if reply = failure; len(words) != 3 || words[0] != "MOVED" && words[0] != "ASK" {
		return reply
	}
	// If no primary can be listed, the redirection itself is the reply.
	_ = cluster.ForEachMaster(ctx, func(ctx context.Context, primary *redis.Client) error {
		if primary.Options().Addr == words[2] {
			replies := make([]any, 2)
			pipeline(ctx, primary, []planner.Request{{Name: "ASKING"}, request}, []int{0, 1}, replies)
			reply = replies[1]
		}
		return nil
	})
	return reply
}

// pipeline sends the requests at these indexes, and fills in their replies.
func pipeline(ctx context.Context, node processor, round []planner.Request, indexes []int, replies []any) {
	if len(indexes) == 1 {
		cmd := command(ctx, round[indexes[0]])
		replies[indexes[0]] = replyOf(cmd, node.Process(ctx, cmd))
		return
	}
	pipe, cmds := node.Pipeline(), make([]*redis.Cmd, len(indexes))
	for n, at := range indexes {
		cmds[n] = command(ctx, round[at])
		// Process only queues the command, so its error comes with Exec.
		_ = pipe.Process(ctx, cmds[n])
	}
	_, failure := pipe.Exec(ctx)
	for n, at := range indexes {
		replies[at] = replyOf(cmds[n], failure)
	}
}

func command(ctx context.Context, request planner.Request) *redis.Cmd {
	args := make([]any, 1+len(request.Args))
	args[0] = request.Name
	for at, arg := range request.Args {
		args[1+at] = arg
	}
	cmd := redis.NewCmd(ctx, args...)
	if len(request.Args) > 0 {
		cmd.SetFirstKeyPos(cmp.Or(firstKeyAt[request.Name], 1))
	}
	return cmd
}

// A command that a failed pipeline never sent has neither a value nor an error of its own. The ring of
// go-redis 9.7 does not even report that the pipeline has failed.
func replyOf(cmd *redis.Cmd, failure error) any {
	switch value, err := cmd.Result(); {
	case errors.Is(err, redis.Nil):
		return nil
	case err != nil:
		return err
	case value != nil:
		return value
	case failure != nil && isTransient(failure):
		return failure
	}
	return errUnanswered
}

// isTransient says whether an error of go-redis may go away by itself.
func isTransient(err error) bool {
	var reply redis.Error
	if errors.As(err, &reply) {
		return planner.KindOf(reply) == "otherNode"
	}
	return !errors.Is(err, redis.ErrClosed) && !errors.Is(err, context.Canceled)
}
