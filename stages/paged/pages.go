// Package paged keeps a user's large collections in small numbered parts, so that an event reads and writes about
// one part however long the user's history is. It knows nothing of what the entries mean, nor of where parts are kept.
//
// A Table is one collection, Pages are the parts of one user's tables, and a Shard is what the users of a shard share.
package paged

import (
	"encoding/binary"

	"shoal/internal/wire"
)

// Part is one numbered piece of a user's state. Empty Data says that the part is gone.
type Part struct {
	Number uint32
	Data   []byte
}

// NumberLimit is above the number of every part of a Table.
const NumberLimit = 1 << 31

// Loader fetches the parts of one shard's users.
type Loader interface {
	// Load returns one value for each number, which is empty if there is no such part. The values must stay
	// unchanged for as long as that user's row is in use.
	Load(user []byte, numbers []uint32) ([][]byte, error)
}

// page is a run of entries.
type page struct {
	number uint32
	// data is borrowed until the first edit, and is buffer from then on.
	data, buffer []byte
	edited       bool
	// absent says that the loader does not have the part.
	absent bool
}

// own makes the page's data safe to edit.
func (p *page) own() {
	if !p.edited {
		p.buffer = append(p.buffer[:0], p.data...)
		p.data, p.edited = p.buffer, true
	}
}

// set takes data that was made by editing the page's own.
func (p *page) set(data []byte) { p.data, p.buffer = data, data }

// Pages is the workspace that holds those parts of one user that have been read or changed. After an error its
// tables act as if they were empty, so callers check Err once, at the end.
type Pages struct {
	shard *Shard
	user  []byte
	err   error

	// pool[:used] are in use. index finds them once they are too many to scan.
	pool    []*page
	used    int
	index   map[uint32]*page
	missing []uint32
}

const (
	longestScan = 8
	// A workspace that has served a huge user lets go of their pages.
	largestKeptPool = 1024
)

// Reset starts on a user. With no shard, the only parts are those that Read is given.
func (p *Pages) Reset(shard *Shard, user []byte) {
	p.shard, p.user, p.err = shard, user, nil
	if p.used > largestKeptPool {
		p.pool, p.index = nil, nil
	} else if p.used > longestScan {
		clear(p.index)
	}
	p.used = 0
}

// Err returns the first error since Reset.
func (p *Pages) Err() error { return p.err }

// Fail records an error, unless it is nil or there already is one.
func (p *Pages) Fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *Pages) find(number uint32) *page {
	if p.used > longestScan {
		return p.index[number]
	}
	for _, held := range p.pool[:p.used] {
		if held.number == number {
			return held
		}
	}
	return nil
}

func (p *Pages) add(number uint32, data []byte) *page {
	if p.used == len(p.pool) {
		p.pool = append(p.pool, &page{})
	}
	added := p.pool[p.used]
	*added = page{number: number, data: data, buffer: added.buffer, absent: len(data) == 0}
	p.used++
	if p.used > longestScan {
		if p.index == nil {
			p.index = map[uint32]*page{}
		}
		for _, held := range p.pool[min(len(p.index), p.used-1):p.used] {
			p.index[held.number] = held
		}
	}
	return added
}

// want notes a part for the next fetch.
func (p *Pages) want(number uint32) {
	if p.find(number) == nil {
		p.missing = append(p.missing, number)
	}
}

// fetch loads the wanted parts together.
func (p *Pages) fetch() {
	var values [][]byte
	if len(p.missing) > 0 && p.shard != nil && p.err == nil {
		values, p.err = p.shard.loader.Load(p.user, p.missing)
	}
	for i, number := range p.missing {
		var data []byte
		if p.err == nil && i < len(values) {
			data = values[i]
		}
		p.add(number, data)
	}
	p.missing = p.missing[:0]
}

func (p *Pages) get(number uint32) *page {
	if held := p.find(number); held != nil {
		return held
	}
	p.missing = append(p.missing, number)
	p.fetch()
	return p.pool[p.used-1]
}

// blank returns an empty page in place of whatever the part holds, without loading that.
func (p *Pages) blank(number uint32) *page {
	held := p.find(number)
	if held == nil {
		held = p.add(number, nil)
		held.absent = false
	}
	held.data = nil
	held.edited = false
	held.own()
	return held
}

// Changes appends the parts to store or delete. Their data is valid until the next edit or Reset.
func (p *Pages) Changes(dst []Part) []Part {
	for _, held := range p.pool[:p.used] {
		if held.edited && (len(held.data) > 0 || !held.absent) {
			dst = append(dst, Part{held.number, held.data})
		}
	}
	return dst
}

// Append packs every part of a user who has no shard.
func (p *Pages) Append(dst []byte) []byte {
	if p.shard != nil {
		return dst
	}
	for _, held := range p.pool[:p.used] {
		if len(held.data) > 0 {
			dst = wire.AppendBytes(binary.AppendUvarint(dst, uint64(held.number)), held.data)
		}
	}
	return dst
}

// Read takes the rest of r as what Append packed. If there is a shard, those parts are now among the Changes,
// and Read reports whether there were any.
func (p *Pages) Read(r *wire.Reader) (moved bool) {
	for r.Len() > 0 {
		number := uint32(r.Uint())
		if p.find(number) != nil {
			r.Fail()
			break
		}
		added := p.add(number, r.Bytes())
		if p.shard != nil {
			added.own()
			moved = true
		}
	}
	return moved
}
