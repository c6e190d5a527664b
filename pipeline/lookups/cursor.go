package lookups

import (
	"context"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

// Tables is a generation's lookups, which all of a process's routers share. A nil Tables has none.
type Tables struct {
	generation *state.Generation
	histories  []*history
}

// Open returns a generation's lookups. They are read when first needed.
func (s Servers) Open(g *state.Generation) *Tables {
	t := &Tables{generation: g}
	for _, f := range fieldsOf(g) {
		t.histories = append(t.histories, s.history(f))
	}
	return t
}

// Cursor gives one router's decoders the version of each lookup that applies to the record at hand.
type Cursor struct {
	generation *state.Generation
	places     []*place
}

// place is the version of one lookup that is in use.
type place struct {
	history  *history
	versions *versions
	version  int64
	// The version is right for the offsets of partition in [from, until).
	partition   kafka.Partition
	from, until int64
}

func (p *place) find(key []byte) []byte { return p.versions.table.Find(key, p.version) }

// NewCursor returns a Cursor for one goroutine.
func (t *Tables) NewCursor() *Cursor {
	if t == nil {
		return &Cursor{}
	}
	c := &Cursor{generation: t.generation}
	for _, h := range t.histories {
		c.places = append(c.places, &place{history: h})
	}
	return c
}

// Bind makes the named source's decoder look its values up through the Cursor.
func (c *Cursor) Bind(source string, decoder *decode.Decoder) {
	for _, p := range c.places {
		if p.history.field.source.Name == source {
			decoder.UseLookup(p.history.field.spec.Name, p.find)
		}
	}
}

// Claim must come before any record of the parts is decoded.
func (c *Cursor) Claim(ctx context.Context, parts []kafka.Part) error {
	for _, p := range c.places {
		ends := map[string]int64{}
		for _, part := range parts {
			if part.Topic == p.history.field.source.Topic {
				ends[topology.SharedStream(c.generation, part.Partition)] = part.Next
			}
		}
		if len(ends) == 0 {
			continue
		}
		if err := p.claim(ctx, ends); err != nil {
			return err
		}
	}
	return nil
}

func (p *place) claim(ctx context.Context, ends map[string]int64) (err error) {
	p.versions, err = p.history.claim(ctx, ends)
	p.until = 0
	return err
}

// Seek chooses the versions for a record that has been claimed.
func (c *Cursor) Seek(partition kafka.Partition, offset int64) {
	for _, p := range c.places {
		current := p.partition == partition && offset >= p.from && offset < p.until
		if current || partition.Topic != p.history.field.source.Topic {
			continue
		}
		p.partition = partition
		p.version, p.from, p.until = p.versions.at(topology.SharedStream(c.generation, partition), offset)
	}
}

// Latest loads every lookup, and returns the number of the latest version in each log.
func (c *Cursor) Latest(ctx context.Context) (map[string]int64, error) {
	latest := map[string]int64{}
	for _, p := range c.places {
		if err := p.claim(ctx, nil); err != nil {
			return nil, err
		}
		latest[p.history.field.log] = p.versions.head.Last
	}
	return latest, nil
}

// Use overrides what Seek chose, with versions that Latest once gave, until the next Seek.
func (c *Cursor) Use(versions map[string]int64) {
	for _, p := range c.places {
		version, shared := versions[p.history.field.log]
		if shared && p.versions != nil {
			p.version = max(version, p.versions.head.First)
			p.until = 0
		}
	}
}
