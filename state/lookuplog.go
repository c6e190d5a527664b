package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// LookupLog is the versions of one lookup's table, and the source offsets from which each applies.
//
// A router claims records before it routes them, and learns the latest version in the same step. A new version
// applies from the first record that is not claimed. So no record is ever routed under two versions.
type LookupLog struct {
	redis            redis.UniversalClient
	versions, claims string
}

// LookupLog returns the named log, which need not exist yet.
func (s *Store) LookupLog(name string) LookupLog {
	return LookupLog{
		redis:    s.redis,
		versions: s.key(0, "lookup", name, "versions"),
		claims:   s.key(0, "lookup", name, "claims"),
	}
}

// LookupHead says which versions a log holds. Both numbers are 0 if it has none.
type LookupHead struct {
	First, Last int64
	// Token is that of the last version. Numbers alone could repeat after a failover.
	Token string
}

// LookupVersion is one edit of a table. The first in a log holds the whole table, and applies to all earlier records.
type LookupVersion struct {
	// Changes gives each key's new value, or "" to remove it.
	Changes map[string]string `json:"changes"`
	// Read says how far the lookup's topic had been read, if it follows one.
	Read *TopicOffsets `json:"read,omitempty"`

	// Parent is the Token of the version before.
	Token  string `json:"token"`
	Parent string `json:"parent,omitempty"`
	// From is the first offset of each stream to which the version applies; 0 where absent.
	From map[string]int64 `json:"-"`
}

// TopicOffsets is the next offset in each partition of a topic.
type TopicOffsets struct {
	ID   [16]byte      `json:"id"`
	Next map[int]int64 `json:"next"`
}

var claimRecords = redis.NewScript(`
for i = 1, #ARGV, 2 do
  if tonumber(ARGV[i + 1]) > tonumber(redis.call('HGET', KEYS[2], ARGV[i]) or 0) then
    redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1])
  end
end
return redis.call('HMGET', KEYS[1], 'first', 'last', 'token')`)

// Claim fixes the versions of the records before the given offset of each stream, and returns the head.
func (l LookupLog) Claim(ctx context.Context, ends map[string]int64) (LookupHead, error) {
	arguments := make([]any, 0, 2*len(ends))
	for stream, end := range ends {
		arguments = append(arguments, stream, end)
	}
	head, err := claimRecords.Run(ctx, l.redis, []string{l.versions, l.claims}, arguments...).Slice()
	if err != nil {
		return LookupHead{}, err
	}
	return LookupHead{First: number(head[0]), Last: number(head[1]), Token: text(head[2])}, nil
}

var appendVersion = redis.NewScript(`
if (redis.call('HGET', KEYS[1], 'token') or '') ~= ARGV[1] then return 0 end
local last = redis.call('HINCRBY', KEYS[1], 'last', 1)
local from = table.concat(redis.call('HGETALL', KEYS[2]), ' ')
redis.call('HSET', KEYS[1], 'token', ARGV[2], 'version:' .. last, ARGV[3], 'from:' .. last, from)
redis.call('HSETNX', KEYS[1], 'first', last)
return 1`)

// Append adds a version, and reports false if its Parent is no longer the last.
func (l LookupLog) Append(ctx context.Context, version LookupVersion) (appended bool, err error) {
	version.Token = rand.Text()
	stored, err := json.Marshal(version)
	if err != nil {
		return false, err
	}
	keys := []string{l.versions, l.claims}
	return appendVersion.Run(ctx, l.redis, keys, version.Parent, version.Token, stored).Bool()
}

// Versions reads those from first to last. It returns none if the log no longer has them all.
func (l LookupLog) Versions(ctx context.Context, first, last int64) ([]LookupVersion, error) {
	var fields []string
	for n := first; n <= last; n++ {
		fields = append(fields, fmt.Sprint("version:", n), fmt.Sprint("from:", n))
	}
	replies, err := l.redis.HMGet(ctx, l.versions, fields...).Result()
	if err != nil {
		return nil, err
	}
	versions := make([]LookupVersion, len(replies)/2)
	for i := range versions {
		stored := text(replies[2*i])
		if stored == "" {
			return nil, nil
		}
		if err := json.Unmarshal([]byte(stored), &versions[i]); err != nil {
			return nil, fmt.Errorf("%s in Redis is unreadable: %w", l.versions, err)
		}
		versions[i].From = parseOffsets(text(replies[2*i+1]))
	}
	return versions, nil
}

func parseOffsets(stored string) map[string]int64 {
	offsets := map[string]int64{}
	words := strings.Fields(stored)
	for i := 0; i+1 < len(words); i += 2 {
		offsets[words[i]], _ = strconv.ParseInt(words[i+1], 10, 64) // Claim wrote it
	}
	return offsets
}

var mergeVersions = redis.NewScript(`
local first, through = tonumber(redis.call('HGET', KEYS[1], 'first') or 0), tonumber(ARGV[1])
if first == 0 or first >= through or through > tonumber(redis.call('HGET', KEYS[1], 'last')) then return 0 end
for n = first, through - 1 do
  redis.call('HDEL', KEYS[1], 'version:' .. n, 'from:' .. n)
end
redis.call('HSET', KEYS[1], 'first', ARGV[1], 'version:' .. ARGV[1], ARGV[2])
return 1`)

// Merge replaces the versions up to through with one that holds the whole table as it was then.
func (l LookupLog) Merge(ctx context.Context, through int64, whole LookupVersion) error {
	stored, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	return mergeVersions.Run(ctx, l.redis, []string{l.versions}, through, stored).Err()
}

// Delete removes the log.
func (l LookupLog) Delete(ctx context.Context) error {
	return l.redis.Unlink(ctx, l.versions, l.claims).Err()
}
