// Package migrate owns the one step from stored format 1 to format 2. Nothing else knows format 1's keys.
//
// It stops the processes of the earlier release, moves each shard's rows, and writes the new catalog last. Every
// step can be repeated, so any process resumes after a kill, and several may start at once.
package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/stages/aggregate"
	"shoal/stages/formatone"
	"shoal/state"
)

// stopSign takes the old catalog's place. The earlier release cannot parse it, and exits with an error that quotes it.
const stopSign = `{"generations": {"": {"created": "this pipeline has been upgraded, and needs a newer Shoal"}}}`

// Migration upgrades one pipeline.
type Migration struct {
	Redis redis.UniversalClient
	Store *state.Store
	Retry control.Retrier
	Log   *zap.Logger
}

// keyFormat names a key in a format, by shard and by the rest of its name.
const keyFormat = "shoal:%d:{%s:%d}:%s"

func (m Migration) oldKey(shard int, parts ...string) string {
	return fmt.Sprintf(keyFormat, 1, m.Store.Pipeline(), shard, strings.Join(parts, ":"))
}

// takeCatalog returns the old catalog while there is a migration to do or finish.
var takeCatalog = redis.NewScript(`
local catalog = redis.call('HGET', KEYS[1], 'catalog')
if catalog and catalog ~= ARGV[1] then
  redis.call('HSET', KEYS[1], 'migrating', catalog, 'catalog', ARGV[1], 'revision', 'upgraded')
end
return redis.call('HGET', KEYS[1], 'migrating') or ''`)

// Run returns once the pipeline is in format 2. That is at once if it is already, or is not in Redis at all.
// There is no way back, so it changes nothing if check refuses the old catalog.
func (m Migration) Run(ctx context.Context, check func(*state.Catalog) error) error {
	if err := m.checkUntouched(ctx, check); err != nil {
		return err
	}
	stored, err := control.Get(ctx, m.Retry, "look for rows to migrate", func(ctx context.Context) (string, error) {
		return takeCatalog.Run(ctx, m.Redis, []string{m.oldKey(0, "catalog")}, stopSign).Text()
	})
	if err != nil || stored == "" {
		return err
	}
	old, err := parseCatalog(stored)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(old.Generations)) {
		if err := m.moveGeneration(ctx, old.Generations[name]); err != nil {
			return fmt.Errorf("migrating generation %s: %w", name, err)
		}
	}
	_, err = control.Catalog{Store: m.Store, Retry: m.Retry}.Edit(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			old.Revision = c.Revision
			*c = *old
		}
		return nil
	})
	if err != nil {
		return err
	}
	m.Log.Info("the rows have been migrated to format 2")
	return m.Retry.Do(ctx, "finish the migration", func() error {
		return m.Redis.HDel(ctx, m.oldKey(0, "catalog"), "migrating").Err()
	})
}

// readOldCatalog returns the old catalog if no migration has taken it yet, and says whether one is under way.
func (m Migration) readOldCatalog(ctx context.Context) (untouched string, migrating bool, err error) {
	fields, err := control.Get(ctx, m.Retry, "look for rows to migrate", func(ctx context.Context) ([]any, error) {
		return m.Redis.HMGet(ctx, m.oldKey(0, "catalog"), "catalog", "migrating").Result()
	})
	if err != nil {
		return "", false, err
	}
	if fields[0] != stopSign {
		untouched, _ = fields[0].(string)
	}
	return untouched, fields[1] != nil, nil
}

// CheckDone fails if there is a migration to do or finish.
func (m Migration) CheckDone(ctx context.Context) error {
	untouched, migrating, err := m.readOldCatalog(ctx)
	if untouched != "" || migrating {
		return fmt.Errorf("pipeline %s is still stored as an earlier release left it; run it once to upgrade it",
			m.Store.Pipeline())
	}
	return err
}

// checkUntouched applies check to the old catalog, if there is one that no migration has taken yet.
func (m Migration) checkUntouched(ctx context.Context, check func(*state.Catalog) error) error {
	stored, _, err := m.readOldCatalog(ctx)
	if err != nil || stored == "" {
		return err
	}
	old, err := parseCatalog(stored)
	if err != nil {
		return err
	}
	if err := check(old); err != nil {
		return fmt.Errorf("nothing has been upgraded, so start first with the spec that the pipeline has now: %w", err)
	}
	return nil
}

func parseCatalog(stored string) (*state.Catalog, error) {
	var catalog state.Catalog
	if err := json.Unmarshal([]byte(stored), &catalog); err != nil {
		return nil, fmt.Errorf("the catalog in Redis is unreadable: %w", err)
	}
	return &catalog, nil
}

func (m Migration) moveGeneration(ctx context.Context, g *state.Generation) error {
	plan, err := aggregate.Compile(g.Spec)
	if err != nil {
		return err
	}
	shards := make([]*oldShard, g.Spec.Shards)
	progress := &progress{log: m.Log.With(zap.String("generation", g.Name))}
	for index := range shards {
		shards[index] = &oldShard{
			redis:     m.Redis,
			meta:      m.oldKey(index, g.Name, "shard"),
			rows:      m.oldKey(index, g.Name, "rows"),
			examples:  m.oldKey(index, g.Name, "examples"),
			target:    m.Store.Keyspace(g).Shard(index),
			converter: formatone.New(plan),
			progress:  progress,
		}
		rows, err := control.Get(ctx, m.Retry, "stop a shard's owner", shards[index].seal)
		if err != nil {
			return err
		}
		progress.left += rows
	}
	// Shard 0 is sealed, so the old trainer can no longer write these.
	if err := m.Retry.Do(ctx, "rename keys", func() error { return m.renameUnchanged(ctx, g) }); err != nil {
		return err
	}
	progress.report()
	for _, shard := range shards {
		if err := m.Retry.Until(ctx, "migrate rows", func() (bool, error) { return shard.move(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

// unchangedKeys are a generation's keys whose contents are the same in both formats.
var unchangedKeys = []string{"control", "models", "orders", "positions", "history:10m", "history:24h", "history:30d"}

var renameKeys = redis.NewScript(`
for i = 1, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 and redis.call('RENAMENX', KEYS[i], KEYS[i + 1]) == 0 then
    redis.call('DEL', KEYS[i])
  end
end
return 1`)

func (m Migration) renameUnchanged(ctx context.Context, g *state.Generation) error {
	var keys []string
	for _, name := range unchangedKeys {
		name = g.Name + ":" + name
		keys = append(keys, m.oldKey(0, name), fmt.Sprintf(keyFormat, 2, m.Store.Pipeline(), 0, name))
	}
	return renameKeys.Run(ctx, m.Redis, keys).Err()
}

// progress logs how many of a generation's rows are left.
type progress struct {
	log      *zap.Logger
	left     int64
	reported time.Time
}

const reportPace = 2 * time.Second

func (p *progress) moved(rows int) {
	p.left -= int64(rows)
	if time.Since(p.reported) > reportPace {
		p.report()
	}
}

func (p *progress) report() {
	p.log.Info("migrating rows to format 2", zap.Int64("left", max(p.left, 0)))
	p.reported = time.Now()
}
