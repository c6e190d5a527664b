package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	farRedis    = 5 * time.Millisecond
	oldestRedis = 7
	// fullShare is how much of maxmemory may be used before a replay would no longer fit.
	fullShare = 0.5
)

// Redis examines each primary.
func (r *Report) Redis(ctx context.Context, client redis.UniversalClient) {
	var reporting sync.Mutex
	examine := func(ctx context.Context, node *redis.Client) error {
		reporting.Lock()
		defer reporting.Unlock()
		r.redisNode(ctx, node)
		return nil
	}
	switch client := client.(type) {
	case *redis.ClusterClient:
		if err := client.ForEachMaster(ctx, examine); err != nil {
			r.Add(Failure, "", "the Redis Cluster's nodes cannot be listed: %v", err)
		}
	case *redis.Client:
		r.redisNode(ctx, client)
	}
}

func (r *Report) redisNode(ctx context.Context, node *redis.Client) {
	name, command := "Redis's primary", "redis-cli" // behind Sentinel, its address is not known here
	if host, port, err := net.SplitHostPort(node.Options().Addr); err == nil {
		name, command = "Redis at "+node.Options().Addr, fmt.Sprintf("redis-cli -h %s -p %s", host, port)
	}
	r.roundTrip(name, farRedis, func() error { return node.Ping(ctx).Err() })
	if err := node.Eval(ctx, "return 1", nil).Err(); err != nil {
		r.Add(Failure, command+" acl setuser USER +@scripting", "%s runs no scripts for this user: %v", name, err)
	}
	info := map[string]string{}
	for line := range strings.Lines(node.Info(ctx).Val()) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[key] = value
	}
	if info["redis_version"] == "" {
		r.Add(Warning, command+" acl setuser USER +info", "%s does not tell its settings, so they are unchecked", name)
		return
	}
	r.redisSettings(name, command+" config set ", info)
}

func (r *Report) redisSettings(name, set string, info map[string]string) {
	number := func(key string) float64 {
		text, _, _ := strings.Cut(info[key], ".")
		value, _ := strconv.ParseFloat(text, 64) // 0 if the server does not say
		return value
	}
	if number("redis_version") < oldestRedis {
		r.Add(Warning, "", "%s is version %s, and Shoal is tested on 7 or later; upgrade it", name, info["redis_version"])
	} else {
		r.Add(OK, "", "%s is version %s", name, cmp.Or(info["valkey_version"], info["redis_version"]))
	}
	policy := info["maxmemory_policy"]
	if strings.HasPrefix(policy, "allkeys-") {
		r.Add(Failure, set+"maxmemory-policy noeviction", "%s has maxmemory-policy %s, which evicts users", name, policy)
	} else {
		r.Add(OK, "", "%s evicts none of Shoal's keys", name)
	}
	if info["aof_enabled"] == "0" {
		r.Add(Warning, set+"appendonly yes", "%s keeps no append-only file, so its restart means a rebuild", name)
	}
	if info["connected_slaves"] == "0" {
		r.Add(Warning, "redis-cli -h REPLICA replicaof HOST PORT", "%s has no replica", name)
	}
	used, limit := number("used_memory"), number("maxmemory")
	if limit > 0 && used > fullShare*limit {
		r.Add(Warning, fmt.Sprintf("%smaxmemory %.0f", set, 3*used),
			"%s uses %.0f%% of its maxmemory, and a replay needs as much again", name, 100*used/limit)
	}
}
