package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// ErrEvicts is wrapped by CheckServer's refusal.
var ErrEvicts = errors.New("would evict users")

// CheckServer refuses a Redis that may evict Shoal's keys, and reports whether it keeps no append-only file.
// A server that does not tell is taken on trust.
func (s *Store) CheckServer(ctx context.Context) (volatile bool, err error) {
	var anyVolatile atomic.Bool
	check := func(ctx context.Context, server redis.Cmdable) error {
		info := server.Info(ctx).Val() // managed servers often block CONFIG, but rarely INFO
		if _, rest, ok := strings.Cut(info, "maxmemory_policy:allkeys-"); ok {
			policy, _, _ := strings.Cut(rest, "\r\n")
			return fmt.Errorf("maxmemory-policy is allkeys-%s in Redis, which %w; set it to noeviction", policy, ErrEvicts)
		}
		if strings.Contains(info, "aof_enabled:0") {
			anyVolatile.Store(true)
		}
		return nil
	}
	if cluster, ok := s.redis.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return check(ctx, node) })
	} else {
		err = check(ctx, s.redis)
	}
	return anyVolatile.Load(), err
}

func isNetwork(err error) bool {
	// go-redis words its own failures, such as "all sentinels are unreachable", with this prefix.
	return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		!errors.Is(err, redis.ErrClosed) && strings.HasPrefix(err.Error(), "redis: ")
}
