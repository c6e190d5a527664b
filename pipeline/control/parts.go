package control

import (
	"context"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/stages/fold"
	"shoal/state"
)

// sharedPagesAhead is how many pages of shared keys a reader fetches when it needs one. A user's keys are
// scattered over them, and would otherwise cost a round trip each.
const sharedPagesAhead = 128

// withParts fetches the parts that reading the heads needs. A worker may commit at any time, so each
// such head is read again together with its parts, until it asks for no others.
func (g *Generation) withParts(ctx context.Context, index int, heads []state.Entry) ([]fold.Member, error) {
	return g.withNeeded(ctx, index, heads, (*fold.Folder).NeedsToRead)
}

// needs lists the parts of a head that some reader will load.
type needs func(f *fold.Folder, dst []uint32, head []byte) []uint32

func (g *Generation) withNeeded(ctx context.Context, index int, heads []state.Entry, of needs) ([]fold.Member, error) {
	reader := &partReader{ctx: ctx, keys: g.Keys.Shard(index), held: map[string][]byte{}}
	shard := fold.NewShard(reader)
	members := make([]fold.Member, len(heads))
	for i, head := range heads {
		members[i] = fold.Member{User: head.Key, Row: head.Value, Shard: shard}
	}
	folder := g.TakeFolder()
	defer g.ReturnFolder(folder)
	for unsettled := num.Sequence[int](len(members)); len(unsettled) > 0; {
		rows, parts := &state.Lookup{Table: state.Rows}, &state.Lookup{Table: state.Parts}
		var asked []int
		for _, i := range unsettled {
			numbers := of(folder, nil, members[i].Row)
			if !reader.holds(members[i].User, numbers) {
				asked = append(asked, i)
				rows.Keys = append(rows.Keys, wire.String(members[i].User))
				parts.Keys = state.AppendPartKeys(parts.Keys, members[i].User, numbers)
			}
		}
		if err := reader.keys.Load(ctx, rows, parts); err != nil {
			return nil, err
		}
		reader.hold(parts.Entries)
		for j, i := range asked {
			members[i].Row = rows.Entries[j].Value
		}
		unsettled = asked
	}
	return members, nil
}

// partReader is the fold.Parts of a reader outside the worker.
type partReader struct {
	ctx  context.Context
	keys *state.Shard
	held map[string][]byte
}

func (r *partReader) hold(parts []state.Entry) {
	for _, part := range parts {
		r.held[wire.String(part.Key)] = part.Value
	}
}

func (r *partReader) holds(user []byte, numbers []uint32) bool {
	for _, key := range state.AppendPartKeys(nil, user, numbers) {
		if _, held := r.held[key]; !held {
			return false
		}
	}
	return true
}

// Load implements fold.Parts.
func (r *partReader) Load(user []byte, numbers []uint32) ([][]byte, error) {
	if !r.holds(user, numbers) {
		wanted := numbers
		if len(user) == 0 && len(numbers) == 1 {
			wanted = make([]uint32, sharedPagesAhead)
			for i := range wanted {
				wanted[i] = numbers[0] - numbers[0]%sharedPagesAhead + uint32(i)
			}
		}
		parts, err := r.keys.Get(r.ctx, state.Parts, state.AppendPartKeys(nil, user, wanted))
		if err != nil {
			return nil, err
		}
		r.hold(parts)
	}
	values := make([][]byte, len(numbers))
	for i, key := range state.AppendPartKeys(nil, user, numbers) {
		values[i] = r.held[key]
	}
	return values, nil
}
