package pipeline_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/stages/changelog"
)

// fuse cuts a process off from Redis for good, just after a chosen write has been applied but not answered.
type fuse struct {
	blows func(command string) bool
	blown atomic.Bool
}

func (f *fuse) DialHook(next redis.DialHook) redis.DialHook { return next }

func (f *fuse) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return f.pass(func() error { return next(ctx, cmds) }, cmds...)
	}
}

func (f *fuse) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return f.pass(func() error { return next(ctx, cmd) }, cmd)
	}
}

func (f *fuse) pass(send func() error, cmds ...redis.Cmder) error {
	if !f.blown.Load() {
		if err := send(); err != nil || !f.blows(fmt.Sprint(cmds)) {
			return err
		}
	}
	f.blown.Store(true)
	for _, cmd := range cmds {
		cmd.SetErr(redis.ErrClosed)
	}
	return redis.ErrClosed
}

func TestAPromotionSurvivesDeathAtEachStep(t *testing.T) {
	has := func(parts ...string) func(string) bool {
		return func(command string) bool {
			for _, part := range parts {
				if !strings.Contains(command, part) {
					return false
				}
			}
			return true
		}
	}
	for step, blows := range map[string]func(string) bool{
		"reading the intent":  has("hmget", `"promoting":"next"`),
		"freezing":            has("hset", ":g1:control frozen"),
		"matching ids":        has("eval", `"matched":1`),
		"sealing a shard":     has("eval", " 1 shoal:", ":1}:g1:shard 0:"),
		"sealing the last":    has("eval", " 1 shoal:", ":3}:g1:shard 0:"),
		"switching":           has("eval", `"live":"next"`),
		"claiming":            has("eval", " 1 shoal:", ":next:shard ", " 1: ["),
		"finishing one shard": has("eval", ":next:shard ", `"marks":`, `"term":1}`),
	} {
		t.Run(step, func(t *testing.T) {
			r := newRig(t)
			r.send(append(r.shoppers(120, 600), r.order("u0", start, 1100))...)
			client, err := connect.Redis{
				URL:      r.env.Redis,
				Cluster:  r.env.RedisCluster,
				Sentinel: r.env.RedisSentinel,
			}.Open(
				r.ctx,
			)
			r.ok(err)
			defer client.Close()
			hook := &fuse{blows: blows}
			client.AddHook(hook)
			if cluster, ok := client.(*redis.ClusterClient); ok { // a transaction goes straight to its node
				r.ok(cluster.ForEachMaster(r.ctx, func(_ context.Context, node *redis.Client) error {
					node.AddHook(hook)
					return nil
				}))
			}
			died := make(chan error, 1)
			go func() {
				died <- pipeline.Open(r.name, r.kafka, client, zap.NewNop()).Serve(r.ctx, r.spec, pipeline.Options{})
			}()
			r.settle()
			r.replay(admin.Replay{Generation: "next", Spec: r.edited(capped...)})

			promoted := make(chan error, 1)
			go func() { promoted <- r.Admin.Promote(r.ctx, "next") }()
			r.refused(<-died, fmt.Sprint(redis.ErrClosed))
			r.send(r.shoppers(120, 120)...)
			r.serve()
			r.ok(<-promoted)
			for user, messages := range r.settle() {
				last := messages[len(messages)-1]
				if user != "u0" && len(messages) > 1 || user == "u0" && last.Cause != changelog.Promotion {
					t.Errorf("%s: %+v", user, messages)
				}
			}
		})
	}
}
