package state

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// largeCommit is the size in bytes from which a commit's writes go round the script. Passing a row through Lua
// doubles what it costs Redis, which then outweighs a transaction's three further round trips.
const largeCommit = 64 << 10

// commitScript takes the shard's hash and then a stripe's key for each command. Its arguments are the token, the
// commit's number, the progress, the published offset and the outbox. Then each command has its name, the stripe's
// name,
// the number of its arguments, and those. HLEN stands for writes that a transaction has just made.
//
// A script does not roll back, so each kind of command is tried before anything changes. A full Redis or a missing
// right then refuses the whole commit.
var commitScript = redis.NewScript(`
local held = redis.call('HMGET', KEYS[1], 'token', 'commit', 'rows')
local commit, rows = tonumber(held[2] or '0'), tonumber(held[3] or '0')
if held[1] ~= ARGV[1] then return -1 end
if commit == tonumber(ARGV[2]) then return rows end
if commit + 1 ~= tonumber(ARGV[2]) then return -1 end
for _, trial in ipairs({{'HSET', 'token', ARGV[1]}, {'HINCRBY', 'rows', '0'}, {'HDEL', 'outbox'}}) do
  local reply = redis.pcall(trial[1], KEYS[1], unpack(trial, 2))
  if type(reply) == 'table' and reply.err then
    return redis.error_reply(reply.err .. ' (Redis refused ' .. trial[1] .. ')')
  end
end

local at = 6
for i = 2, #KEYS do
  local command, stripe, count = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
  local added = redis.call(command, KEYS[i], unpack(ARGV, at + 3, at + 2 + count))
  if command == 'HDEL' then added = -added end
  if command == 'HLEN' then added = added - tonumber(redis.call('HMGET', KEYS[1], stripe)[1] or '0') end
  if added ~= 0 then
    redis.call('HINCRBY', KEYS[1], stripe, added)
    if string.sub(stripe, 1, 5) == 'rows:' then rows = rows + added end
  end
  at = at + 3 + count
end
redis.call('HSET', KEYS[1], 'commit', ARGV[2], 'progress', ARGV[3], 'published', ARGV[4], 'rows', rows)
if ARGV[5] ~= '' then redis.call('HSET', KEYS[1], 'outbox', ARGV[5]) end
return rows`)

// Commit stores the writes, progress and outbox atomically, and updates progress.Rows.
// After an error of unknown outcome, call it again with the same arguments.
func (o *Owner) Commit(ctx context.Context, w *Writes, progress *Progress, published int64, outbox []byte) error {
	stored, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	call := scriptCall{keys: []string{o.meta}, args: []any{o.token, o.commit + 1, stored, published, outbox}}
	var rows int64
	if w.Size() < largeCommit {
		rows, err = o.commitInScript(ctx, call, w.commands(o.prefix))
	} else {
		rows, err = o.commitInTransaction(ctx, call, w.commands(o.prefix))
	}
	if err != nil {
		return err
	}
	if rows < 0 {
		return ErrFenced
	}
	o.commit++
	progress.Rows = rows
	return nil
}

// scriptCall holds the keys and arguments of commitScript.
type scriptCall struct {
	keys []string
	args []any
}

func (s *scriptCall) add(name string, c command, args []any) {
	s.keys = append(s.keys, c.key)
	s.args = append(s.args, name, c.stripe, len(args))
	s.args = append(s.args, args...)
}

func (o *Owner) commitInScript(ctx context.Context, call scriptCall, commands []command) (rows int64, err error) {
	for _, c := range commands {
		call.add(c.name, c, c.args[2:])
	}
	return commitScript.Run(ctx, o.redis, call.keys, call.args...).Int64()
}

// commitInTransaction makes the writes itself, if the claim has not changed since it was checked.
// It leaves the rest to the script.
func (o *Owner) commitInTransaction(ctx context.Context, call scriptCall, commands []command) (rows int64, err error) {
	stripes := slices.CompactFunc(slices.Clone(commands), func(a, b command) bool { return a.key == b.key })
	err = o.redis.Watch(ctx, func(tx *redis.Tx) error {
		due, err := o.checkCommit(ctx, tx, stripes)
		if err != nil {
			return err
		}
		if !due {
			commands, stripes = nil, nil // the script tells a repeat from a lost claim
		}
		for _, stripe := range stripes {
			call.add("HLEN", stripe, nil)
		}
		var reply *redis.Cmd
		queued, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
			// What would stop the script after the writes must abort the transaction before them.
			if due {
				pipe.HSet(ctx, o.meta, "token", o.token)
				pipe.HIncrBy(ctx, o.meta, "rows", 0)
				pipe.HDel(ctx, o.meta, "outbox")
			}
			for _, c := range commands {
				pipe.Do(ctx, c.args...)
			}
			reply = commitScript.Eval(ctx, pipe, call.keys, call.args...)
			return nil
		})
		rows, _ = reply.Int64() // its error is the transaction's
		return causeOf(err, queued)
	}, o.meta)
	if errors.Is(err, redis.TxFailedErr) {
		return 0, ErrFenced // only a claim or a seal writes to the shard's hash besides its owner
	}
	return rows, err
}

// checkCommit reports whether the commit is this owner's to make, and checks the stripes against their counts.
func (o *Owner) checkCommit(ctx context.Context, tx *redis.Tx, stripes []command) (due bool, err error) {
	checks := tx.Pipeline()
	fields := []string{"token", "commit"}
	lengths := make([]*redis.IntCmd, len(stripes))
	for i, stripe := range stripes {
		lengths[i] = checks.HLen(ctx, stripe.key)
		fields = append(fields, stripe.stripe)
	}
	// In this order, a length that a successor or a flush has changed comes with a lost claim.
	held := checks.HMGet(ctx, o.meta, fields...)
	if _, err := checks.Exec(ctx); err != nil {
		return false, err
	}
	if !o.isCurrent(held.Val()) {
		return false, nil
	}
	for i, count := range held.Val()[2:] {
		if lengths[i].Val() != number(count) {
			return false, tamperedError(stripes[i].key)
		}
	}
	return true, nil
}
