package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"shoal/stages/wire"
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
local held = redis.call('HMGET', KEYS[1], 'commit', 'progress', 'published', 'outbox', 'token')
redis.call('HSET', KEYS[1], 'token', ARGV[1])
return held`)

// Claim fences out every earlier owner. previous is this process's last claim, or nil.
func (s *Shard) Claim(ctx context.Context, term int64, previous *Owner) (*Owner, *Claimed, error) {
	owner := &Owner{Shard: new(*s), token: rand.Text()}
	owner.Rows.owner = owner
	fields, err := claimShard.Run(ctx, s.redis, []string{s.meta}, owner.token, term).Slice()
	if err != nil {
		return nil, nil, err
	}
	if len(fields) == 0 {
		return nil, nil, ErrSealed
	}
	owner.commit = number(fields[0])
	progress, err := readProgress(text(fields[1]))
	return owner, &Claimed{
		Progress: progress, Published: number(fields[2]), Outbox: []byte(text(fields[3])),
		Unchanged: previous != nil && previous.token == text(fields[4]) && previous.commit == owner.commit,
	}, err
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

// Writes are the rows of one commit. The zero Writes is empty.
type Writes struct {
	rows, dropped, examples list
	// Added is the number of rows gained, less those dropped.
	Added int64
}

type list struct {
	data []byte
	ends []int
}

func (l *list) add(items ...[]byte) {
	for _, item := range items {
		l.data = append(l.data, item...)
		l.ends = append(l.ends, len(l.data))
	}
}

func (l *list) appendTo(args []any) []any {
	start := 0
	for _, end := range l.ends {
		args, start = append(args, wire.String(l.data[start:end])), end
	}
	return args
}

// Put stores a user's row, or with an empty one drops the user and their example.
func (w *Writes) Put(user, row []byte, existed bool) {
	switch {
	case len(row) > 0:
		w.rows.add(user, row)
		if !existed {
			w.Added++
		}
	case existed:
		w.dropped.add(user)
		w.Added--
	}
}

// PutExample stores a user's training example.
func (w *Writes) PutExample(user, example []byte) { w.examples.add(user, example) }

// Size is the number of bytes to write.
func (w *Writes) Size() int { return len(w.rows.data) + len(w.dropped.data) + len(w.examples.data) }

// Reset empties w and keeps its memory.
func (w *Writes) Reset() {
	for _, l := range []*list{&w.rows, &w.dropped, &w.examples} {
		l.data, l.ends = l.data[:0], l.ends[:0]
	}
	w.Added = 0
}

// Scripts do not roll back, so all that can refuse comes before the first write, and that write
// is an HSET, which a full Redis refuses. unpack overflows past a few thousand values.
var commitShard = redis.NewScript(`
local held = redis.call('HMGET', KEYS[1], 'token', 'commit')
if held[1] ~= ARGV[1] then return 0 end
if held[2] == ARGV[3] then return 1 end
if (held[2] or '0') ~= ARGV[2] then return 0 end
if redis.call('HLEN', KEYS[2]) ~= tonumber(ARGV[7]) then return -1 end
redis.call('HLEN', KEYS[3])
redis.call('HSET', KEYS[1], 'commit', ARGV[3], 'progress', ARGV[4], 'published', ARGV[5])
if ARGV[6] == '' then redis.call('HDEL', KEYS[1], 'outbox') else redis.call('HSET', KEYS[1], 'outbox', ARGV[6]) end
local function each(command, key, first, count)
  local last = first + count - 1
  for i = first, last, 1000 do redis.call(command, key, unpack(ARGV, i, math.min(i + 999, last))) end
  return last + 1
end
local examples = each('HSET', KEYS[2], 11, tonumber(ARGV[8]))
local dropped = each('HSET', KEYS[3], examples, tonumber(ARGV[9]))
each('HDEL', KEYS[2], dropped, tonumber(ARGV[10]))
each('HDEL', KEYS[3], dropped, tonumber(ARGV[10]))
return 1`)

// Commit writes rows, progress and outbox atomically. progress.Rows must already count w.Added.
// After an error of unknown outcome, call it again with the same arguments.
func (o *Owner) Commit(ctx context.Context, w *Writes, progress *Progress, published int64, outbox []byte) error {
	stored, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	args := append(make([]any, 0, 10+len(w.rows.ends)+len(w.examples.ends)+len(w.dropped.ends)),
		o.token, o.commit, o.commit+1, stored, published, wire.String(outbox), progress.Rows-w.Added,
		len(w.rows.ends), len(w.examples.ends), len(w.dropped.ends))
	args = w.dropped.appendTo(w.examples.appendTo(w.rows.appendTo(args)))
	switch status, err := commitShard.Run(ctx, o.redis, o.keys(), args...).Int(); {
	case err != nil:
		return err
	case status == 0:
		return ErrFenced
	case status < 0:
		return fmt.Errorf("rows in %s were evicted or edited outside Shoal; restore Redis from a backup, or empty it to rebuild", o.Rows.key)
	}
	o.commit++
	return nil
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
