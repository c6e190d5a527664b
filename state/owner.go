package state

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// ErrSealed says that a promotion has closed the shard for this term.
var ErrSealed = errors.New("the shard is sealed")

// Owner is a claim on a shard. Every write, and every read of rows, checks its random token and the number of its last
// commit: a counter alone would not do, since a failover can roll one back.
type Owner struct {
	*Shard
	token  string
	commit int64
}

// Claimed is a shard as its new owner finds it.
type Claimed struct {
	Progress *Progress
	// Published is the offset of the changes partition up to which the rows account for every record.
	Published int64
	Outbox    []byte
	// Unchanged says that nobody has claimed or committed since the previous owner, whose cache is still right.
	Unchanged bool
}

var claimShard = redis.NewScript(`
if tonumber(redis.call('HGET', KEYS[1], 'sealed') or '-1') >= tonumber(ARGV[2]) then return {} end
local held = redis.call('HMGET', KEYS[1], 'commit', 'progress', 'published', 'outbox', 'token', 'rows')
redis.call('HSET', KEYS[1], 'token', ARGV[1])
return held`)

// Claim fences out every earlier owner. previous is this process's last claim, or nil.
func (s *Shard) Claim(ctx context.Context, term int64, previous *Owner) (*Owner, *Claimed, error) {
	owner := &Owner{Shard: new(*s), token: rand.Text()}
	owner.owner = owner
	fields, err := claimShard.Run(ctx, s.redis, []string{s.meta}, owner.token, term).Slice()
	if err != nil {
		return nil, nil, err
	}
	if len(fields) == 0 {
		return nil, nil, ErrSealed
	}
	owner.commit = number(fields[0])
	progress, err := readProgress(text(fields[1]), fields[5])
	return owner, &Claimed{
		Progress:  progress,
		Published: number(fields[2]),
		Outbox:    []byte(text(fields[3])),
		Unchanged: previous != nil && previous.token == text(fields[4]) && previous.commit == owner.commit,
	}, err
}

// isCurrent reports whether a shard's token and commit number, as Redis gave them, are this owner's.
func (o *Owner) isCurrent(fields []any) bool {
	return text(fields[0]) == o.token && number(fields[1]) == o.commit
}

// number reads an integer that Shoal wrote; a missing one is 0.
func number(reply any) int64 {
	n, _ := strconv.ParseInt(text(reply), 10, 64)
	return n
}

var sealShard = redis.NewScript(`
redis.call('HDEL', KEYS[1], 'token')
redis.call('HSET', KEYS[1], 'sealed', ARGV[1])
return 1`)

// Seal fences out the owner, and refuses claims until a later term.
func (s *Shard) Seal(ctx context.Context, term int64) error {
	return sealShard.Run(ctx, s.redis, []string{s.meta}, term).Err()
}

// The delete comes first so that the script runs when Redis is full.
var trimOutbox = redis.NewScript(`
local held = redis.call('HMGET', KEYS[1], 'token', 'commit')
if held[1] ~= ARGV[1] or (held[2] or '0') ~= ARGV[2] then return 0 end
if redis.call('HDEL', KEYS[1], 'outbox') == 1 then redis.call('HSET', KEYS[1], 'published', ARGV[3]) end
return 1`)

// Trim empties the outbox once it is published. With nothing in the outbox, it only checks the claim.
func (o *Owner) Trim(ctx context.Context, published int64) error {
	return fenced(trimOutbox.Run(ctx, o.redis, []string{o.meta}, o.token, o.commit, published))
}

func fenced(reply *redis.Cmd) error {
	done, err := reply.Bool()
	if err == nil && !done {
		return ErrFenced
	}
	return err
}
