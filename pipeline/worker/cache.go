package worker

import (
	"encoding/binary"
	"slices"

	"shoal/stages/fold"
	"shoal/stages/userdata"
	"shoal/state"
)

// rowCache holds some of a shard's rows, and an empty head for users known to have none. A dirty row is one that
// Redis does not hold yet. It stays here until it has been written.
type rowCache struct {
	// heads holds for each user a byte that is 1 if the row is dirty, the row's position, and its head.
	heads userdata.Table
	// parts are by state.PartKey, and empty where there is known to be none.
	parts userdata.Table
	limit int
	// complete says that every row is here, so that a miss is a new user and needs no look-up.
	complete bool
	// owner is the claim whose last commit the cache agrees with. It is nil during a commit.
	owner *state.Owner

	// dirty lists the users in the order that they became dirty. Some may have been written since.
	dirty     userdata.Entries
	dirtyRows int
	// dirtyParts holds the numbers of the parts that must be written with each dirty head.
	dirtyParts map[string]*[]uint32

	// shard holds the keys that users share, and gets parts through loader.
	shard  *fold.Shard
	loader partLoader

	key, value []byte
}

// cachedRow points into the cache, and is valid until the next put.
type cachedRow struct {
	head     []byte
	position int64
	dirty    bool
	// held is false for a user whom the cache knows nothing about.
	held bool
}

func (c *rowCache) reset(complete bool) {
	*c = rowCache{limit: c.limit, complete: complete, dirtyParts: map[string]*[]uint32{}}
	c.loader.cache = c
	c.shard = fold.NewShard(&c.loader)
}

func (c *rowCache) get(user []byte) cachedRow {
	value, held := c.heads.Get(user)
	if !held {
		return cachedRow{held: c.complete}
	}
	return unpackCached(value)
}

// getOr returns a user's row from the cache, or else as it has just been read from Redis.
func (c *rowCache) getOr(stored state.Entry) cachedRow {
	if row := c.get(stored.Key); row.held {
		return row
	}
	return cachedRow{head: stored.Value, position: stored.Position}
}

func unpackCached(value []byte) cachedRow {
	position, length := binary.Uvarint(value[1:])
	return cachedRow{head: value[1+length:], position: int64(position), dirty: value[0] == 1, held: true}
}

func (c *rowCache) put(user, head []byte, position int64, dirty byte) {
	c.value = append(c.value[:0], dirty)
	c.value = binary.AppendUvarint(c.value, uint64(position))
	c.value = append(c.value, head...)
	c.heads.Put(user, c.value)
}

// fill adds a row as Redis holds it.
func (c *rowCache) fill(row state.Entry) { c.put(row.Key, row.Value, row.Position, 0) }

// part returns one of a user's parts, and whether the cache knows what it is.
func (c *rowCache) part(user []byte, number uint32) (data []byte, held bool) {
	c.key = state.PartKey(c.key[:0], user, number)
	data, held = c.parts.Get(c.key)
	// Shared keys outlive their users, so a shard with no rows may still have some.
	return data, held || c.complete && len(user) > 0
}

func (c *rowCache) putPart(user []byte, part fold.Part) {
	c.key = state.PartKey(c.key[:0], user, part.Number)
	c.parts.Put(c.key, part.Data)
}

// writeBehind takes a result's head and parts in place of was, and marks the row dirty.
func (c *rowCache) writeBehind(result *fold.Result, was cachedRow) {
	c.put(result.User, result.Row, was.position, 1)
	c.putDirtyParts(result)
	if !was.dirty {
		c.dirty.Add(result.User, nil)
		c.dirtyRows++
	}
}

// writeThrough takes a result's head and parts in place of was, and adds the row to a commit.
func (c *rowCache) writeThrough(result *fold.Result, was cachedRow, to *state.Writes) {
	c.put(result.User, result.Row, was.position, 0)
	c.putDirtyParts(result)
	if was.dirty {
		c.dirtyRows--
	}
	to.PutRow(result.User, result.Row, was.position)
	c.writeParts(result.User, to)
}

func (c *rowCache) putDirtyParts(result *fold.Result) {
	user := result.User
	if len(result.Parts) == 0 {
		return
	}
	numbers := c.dirtyParts[string(user)]
	if numbers == nil {
		numbers = new([]uint32)
		c.dirtyParts[string(user)] = numbers
	}
	for _, part := range result.Parts {
		c.putPart(user, part)
		if at, listed := slices.BinarySearch(*numbers, part.Number); !listed {
			*numbers = slices.Insert(*numbers, at, part.Number)
		}
	}
}

func (c *rowCache) hasDirty() bool { return c.dirtyRows > 0 }

// takeDirty hands over the list of dirty users, and starts a new one.
func (c *rowCache) takeDirty() userdata.Entries {
	users := c.dirty
	c.dirty = make(userdata.Entries, 0, len(users))
	return users
}

// write adds the user's row to a commit if it is dirty, and takes it to be clean from then on.
func (c *rowCache) write(user []byte, to *state.Writes) {
	value, held := c.heads.Get(user)
	if !held || value[0] == 0 {
		return
	}
	value[0] = 0
	c.dirtyRows--
	row := unpackCached(value)
	to.PutRow(user, row.head, row.position)
	c.writeParts(user, to)
}

func (c *rowCache) writeParts(user []byte, to *state.Writes) {
	numbers := c.dirtyParts[string(user)]
	if numbers == nil {
		return
	}
	for _, number := range *numbers {
		data, _ := c.part(user, number)
		to.Put(state.Parts, c.key, data)
	}
	delete(c.dirtyParts, string(user))
}

// writeSharedKeys adds the new shared keys to a commit, so that they are stored no later than any row that uses them.
func (c *rowCache) writeSharedKeys(to *state.Writes) {
	for _, part := range c.shard.Unsaved() {
		c.putPart(nil, part)
		to.Put(state.Parts, c.key, part.Data)
	}
}

func (c *rowCache) overfull() bool { return c.heads.Size()+c.parts.Size() > c.limit }

// trim keeps the cache within its limit, once no row is dirty.
func (c *rowCache) trim() {
	if !c.overfull() || c.hasDirty() {
		return
	}
	share := float64(c.limit) / 2 / float64(c.heads.Size()+c.parts.Size())
	for _, table := range []*userdata.Table{&c.heads, &c.parts} {
		table.Shrink(int(share * float64(table.Size())))
	}
	c.complete = false
}
