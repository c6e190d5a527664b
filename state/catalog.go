package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"shoal/internal/spec"
)

// ErrNoPipeline says that Redis holds nothing of the pipeline.
var ErrNoPipeline = errors.New("not in this Redis")

// Catalog lists a pipeline's generations and says which one is live.
type Catalog struct {
	// Revision differs after every edit.
	Revision string `json:"-"`
	Live     string `json:"live"`
	// Term rises at each promotion. A sealed shard can be claimed again only in a later term.
	Term int64 `json:"term"`
	// Promoting names the generation that is about to become live.
	Promoting   string                 `json:"promoting,omitempty"`
	Generations map[string]*Generation `json:"generations"`
	// Superseded holds the digest of each spec that has been the live generation's, and no longer is.
	Superseded []string `json:"superseded,omitempty"`
	// Edited is when the live spec last changed, and Promoted when the live generation did.
	Edited   time.Time `json:"edited,omitzero"`
	Promoted time.Time `json:"promoted,omitzero"`
	// Losses are those that operators have accepted, oldest first.
	Losses []Loss `json:"losses,omitempty"`
}

// SpecDigest identifies a spec by its content.
func SpecDigest(s *spec.Spec) string {
	stored, _ := json.Marshal(s) // a Spec always marshals
	return Digest(stored)
}

// Supersede records that the current spec has taken over from the one with the given digest.
func (c *Catalog) Supersede(former string, current *spec.Spec) {
	if !slices.Contains(c.Superseded, former) {
		c.Superseded = append(c.Superseded, former)
	}
	digest := SpecDigest(current)
	c.Superseded = slices.DeleteFunc(c.Superseded, func(other string) bool { return other == digest })
	// It must rise even if this machine's clock is behind that of the last edit.
	c.Edited = time.UnixMicro(max(time.Now().UnixMicro(), c.Edited.UnixMicro()+1)).UTC()
}

// Find returns the named generation, or the live one if the name is empty.
func (c *Catalog) Find(name string) (*Generation, error) {
	name = cmp.Or(name, c.Live)
	g := c.Generations[name]
	if g == nil {
		return nil, fmt.Errorf("there is no generation %q; `shoal status` lists them", name)
	}
	return g, nil
}

// Generation is one complete build of a pipeline.
type Generation struct {
	Name    string     `json:"name"`
	Created time.Time  `json:"created"`
	Spec    *spec.Spec `json:"spec"`
	// Edition counts the edits to Spec. Processes take one up at different moments.
	Edition int `json:"edition,omitempty"`
	// Slots lists every segmentation that the generation has had, in the order that rows hold them.
	Slots []string `json:"slots"`
	// Topics are the source topics, and the shard topic once it exists.
	Topics map[string]*Topic `json:"topics"`
	// Records whose event time is before Since or after Until are filtered.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Carry is nil unless the generation began as a copy of another's rows.
	Carry *Carry `json:"carry,omitempty"`
	// CompleteFrom gives, for each feature that lacks earlier events, the time from which it has them all.
	CompleteFrom map[string]time.Time `json:"complete_from,omitempty"`
	// Lookups names, by SOURCE.FIELD, the logs of lookups that are shared with an earlier generation.
	Lookups map[string]string `json:"lookups,omitempty"`
	// Rate limits the records read in a second, by all processes together, until the generation is live.
	Rate int `json:"rate,omitempty"`
	// Archives describe the files that hold the events before Since. Loading says that they are still being read.
	Archives []string `json:"archives,omitempty"`
	Loading  bool     `json:"loading,omitempty"`
	Dropping bool     `json:"dropping,omitempty"`
}

// Sibling returns the state of another pipeline in the same Redis.
func (s *Store) Sibling(pipeline string) *Store { return Open(s.redis, pipeline) }

func (s *Store) catalogKey() string { return s.key(0, "catalog") }

// Revision returns the catalog's revision, or "" if there is no catalog.
func (s *Store) Revision(ctx context.Context) (string, error) {
	revision, err := s.redis.HGet(ctx, s.catalogKey(), "revision").Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return revision, err
}

// Catalog reads the catalog.
func (s *Store) Catalog(ctx context.Context) (*Catalog, error) {
	fields, err := s.redis.HMGet(ctx, s.catalogKey(), "revision", "catalog").Result()
	if err != nil {
		return nil, err
	}
	c := &Catalog{Revision: text(fields[0])}
	if c.Revision == "" {
		return nil, fmt.Errorf("pipeline %s is %w; start it with `shoal run`, "+
			"which also upgrades what an earlier release stored", s.pipeline, ErrNoPipeline)
	}
	return c, json.Unmarshal([]byte(text(fields[1])), c)
}

var swapCatalog = redis.NewScript(`
local revision = redis.call('HGET', KEYS[1], 'revision') or ''
if revision == ARGV[2] then return 1 end
if revision ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'revision', ARGV[2], 'catalog', ARGV[3])
return 1`)

// EditCatalog applies edit atomically, running it again if someone else got there first.
// Where there is no catalog, edit gets one with no generations; if it adds none, nothing is written.
func (s *Store) EditCatalog(ctx context.Context, edit func(*Catalog) error) (*Catalog, error) {
	for {
		c, missing := s.Catalog(ctx)
		if errors.Is(missing, ErrNoPipeline) {
			c = &Catalog{Generations: map[string]*Generation{}}
		} else if missing != nil {
			return nil, missing
		}
		before, _ := json.Marshal(c) // it has just been unmarshalled
		if err := edit(c); err != nil {
			return nil, err
		}
		after, err := json.Marshal(c)
		if err != nil {
			return nil, err
		}
		if len(c.Generations) == 0 || string(after) == string(before) {
			return c, missing
		}
		revision := rand.Text()
		swapped, err := swapCatalog.Run(ctx, s.redis, []string{s.catalogKey()}, c.Revision, revision, after).Bool()
		if err != nil || swapped {
			c.Revision = revision
			return c, err
		}
	}
}
