package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/internal/retry"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/changelog"
	"shoal/stages/fold"
	"shoal/state"
)

var (
	schedules = flag.Uint64("schedules", 10, "how many schedules TestSimulation runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of TestSimulation's first schedule")
)

const (
	simulatedShards = 2
	// simulatedUsers are just enough for a first model.
	simulatedUsers = 24
)

func simulatedPlan(t testing.TB) *aggregate.Plan {
	s, err := spec.Parse("sim.yaml", []byte(`
name: sim
shards: 2
interval: 8s
sources:
  orders: {topic: orders, user: user, time: at, fields: {amount: number}, where: amount >= 0}
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
  recent: {op: sum, of: amount, window: 4 days}
segmentations:
  value: {method: kmeans, features: [recent], k: 3, scale: none}
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := aggregate.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// TestSimulation runs the real routers, workers, trainer and Redis commands under crashes, pauses,
// lost replies, late writes and rollbacks, on a simulated clock and Kafka, and then checks the promises.
func TestSimulation(t *testing.T) {
	env := testenv.Servers(t)
	if env.RedisCluster || env.RedisSentinel != "" {
		t.Skip("the simulation plays the failovers itself")
	}
	options, err := redis.ParseURL(env.Redis)
	if err != nil {
		t.Fatal(err)
	}
	options.Protocol, options.MaxRetries = 2, -1
	options.ReadTimeout, options.WriteTimeout = -1, -1 // deadlines would be on the simulated clock
	name := testenv.Name(t)
	run := func(seed uint64) (trace uint64) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("reproduce with: go test ./pipeline -run TestSimulation -seed %d -schedules 1", seed)
				}
			}()
			testenv.Bubble(t, func(t *testing.T) { trace = simulate(t, options, name, seed) })
		})
		return trace
	}
	first := run(*firstSeed)
	for n := uint64(1); n < *schedules && !t.Failed(); n++ {
		run(*firstSeed + n)
	}
	if !t.Failed() && run(*firstSeed) != first {
		t.Error("one seed gave two histories")
	}
}

// simulation plays the consumer groups: each role has a rightful actor, and perhaps paused former ones.
type simulation struct {
	*testing.T
	*world
	pipeline   *Pipeline
	redis      *redis.Client
	generation *control.Generation
	actors     []*actor
	roles      [2 + simulatedShards]*actor
	trainer    *actor
	backup     map[string]map[string]string

	sent   int
	totals map[string][2]float64
	bad    map[string]bool
	// meanings holds the key of each segment that any worker has had.
	meanings map[assign.ID]string
}

func simulate(t *testing.T, options *redis.Options, name string, seed uint64) (trace uint64) {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)),
		woken:  make(chan struct{}, 1),
		logs:   map[kafka.Partition][]*kafka.Record{},
	}
	s := &simulation{
		T:        t,
		world:    w,
		redis:    redis.NewClient(options),
		totals:   map[string][2]float64{},
		bad:      map[string]bool{},
		meanings: map[assign.ID]string{},
	}
	defer s.redis.Close()
	s.redis.AddHook(w)
	s.pipeline = Open(name, w, s.redis, zap.NewNop())
	defer s.restore(nil, "")
	defer s.killAll()

	described := simulatedPlan(t).Spec()
	described.Name = name
	s.ok(w.CreateTopic(t.Context(), kafka.TopicSpec{Name: "orders", Partitions: 2}))
	s.ok(s.pipeline.start(t.Context(), described, Options{}))
	catalog, err := s.pipeline.store.Catalog(t.Context())
	s.ok(err)
	s.generation, err = control.OpenGeneration(s.pipeline.store, catalog, catalog.Generations[catalog.Live])
	s.ok(err)
	s.backup = s.snapshot()
	for len(s.totals) < simulatedUsers {
		s.produce()
	}
	s.settle()
	if len(s.meanings) == 0 {
		t.Fatal("there is no model yet, so no change would be published during the faults")
	}

	w.faulty = true
	for range 300 {
		s.disturb()
		s.advance()
	}
	w.faulty = false
	isFormer := func(a *actor) bool { return !a.done.Load() && a != s.trainer && !slices.Contains(s.roles[:], a) }
	for slices.ContainsFunc(s.actors, isFormer) && !t.Failed() {
		s.advance()
	}
	for len(w.late) > 0 {
		w.landLateWrite()
	}
	s.settle()
	s.check()
	return w.trace
}

func (s *simulation) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *simulation) spawn(run func(a *actor) error) *actor {
	a := &actor{id: len(s.actors), turn: make(chan fate)}
	a.ctx, a.kill = context.WithCancel(context.WithValue(context.Background(), actorKey{}, a))
	s.actors = append(s.actors, a)
	go func() {
		s.await(a.ctx)
		if err := run(a); err != nil && a.ctx.Err() == nil && !errors.Is(err, state.ErrFenced) {
			s.Errorf("an actor stopped: %v", err)
		}
		a.kill()
		a.done.Store(true)
	}()
	return a
}

func (s *simulation) killAll() {
	for _, a := range s.actors {
		a.kill()
	}
	for synctest.Wait(); len(s.waiting) > 0; {
		s.step()
	}
}

func (s *simulation) advance() {
	synctest.Wait()
	for role, a := range s.roles {
		if a == nil || a.done.Load() {
			s.roles[role] = s.spawn(func(a *actor) error { return s.play(a, role) })
		}
	}
	s.step()
}

// settle runs until the pipeline's own wait returns.
func (s *simulation) settle() {
	waiter := s.spawn(func(a *actor) error { return s.pipeline.Admin.Wait(a.ctx, "") })
	for deadline := time.Now().Add(5 * time.Minute); !waiter.done.Load(); s.advance() {
		if s.Failed() || time.Now().After(deadline) {
			s.Fatal("the pipeline did not settle")
		}
	}
}

func (s *simulation) disturb() {
	switch role, roll := s.random.IntN(len(s.roles)), s.random.IntN(100); {
	case roll < 6:
		s.produce()
	case roll < 7 && s.roles[role] != nil:
		s.roles[role].kill()
	case roll < 9: // a pause past the group's timeout: another actor takes over, and this one goes on later
		if paused := s.roles[role]; paused != nil {
			paused.pausedUntil, s.roles[role] = time.Now().Add(time.Duration(s.random.IntN(1500))*time.Millisecond), nil
			if role == 2 && s.trainer != nil {
				s.trainer.pausedUntil = paused.pausedUntil
			}
		}
	case roll < 12 && len(s.late) > 0:
		s.landLateWrite()
	case roll == 12:
		s.backup = s.snapshot()
	case roll == 13: // a failover, of the only server or of one node of a cluster
		s.restore(s.backup, []string{"", ":0}", ":1}"}[s.random.IntN(3)])
	case roll < 30:
		time.Sleep(time.Duration(s.random.IntN(200)) * time.Millisecond)
	}
}

// produce adds orders on later and later days, whose sizes drift so that segments are born and retired.
func (s *simulation) produce() {
	for range 12 {
		user := fmt.Sprint("u", s.random.IntN(simulatedUsers))
		amount := float64(s.random.IntN(10) + s.random.IntN(3)*s.random.IntN(3)*s.sent)
		s.sent++
		value := fmt.Sprintf(`{"user":%q,"at":%d,"amount":%v}`, user, 900_000_000+(s.sent-s.random.IntN(30))*4000, amount)
		switch s.random.IntN(15) {
		case 0:
			value = fmt.Sprint("junk ", s.sent)
			s.bad[value] = true
		case 1:
			value = strings.Replace(value, `"amount":`, `"amount":-1`, 1)
		default:
			s.totals[user] = [2]float64{s.totals[user][0] + 1, s.totals[user][1] + amount}
		}
		s.append(
			kafka.Batch{
				Partition: kafka.Partition{Topic: "orders", Index: s.random.IntN(2)},
				Messages:  []kafka.Message{{Value: []byte(value)}},
			},
		)
	}
}

func (s *simulation) keys(tag string) []string {
	keys := s.redis.Keys(s.Context(), state.KeyPattern(s.pipeline.Name())).Val()
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.Contains(key, tag) })
}

func (s *simulation) snapshot() map[string]map[string]string {
	backup := map[string]map[string]string{}
	for _, key := range s.keys("") {
		backup[key] = s.redis.HGetAll(s.Context(), key).Val()
	}
	return backup
}

func (s *simulation) restore(backup map[string]map[string]string, tag string) {
	for _, key := range s.keys(tag) {
		s.redis.Del(s.Context(), key)
	}
	for key, fields := range backup {
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			if strings.Contains(key, tag) {
				s.redis.HSet(s.Context(), key, field, fields[field])
			}
		}
	}
}

// play is one process in one role. A former owner does a little more before it hears that it has been replaced.
func (s *simulation) play(a *actor, role int) error {
	publication, err := s.pipeline.Admin.Kafka.Publication(a.ctx, s.pipeline.Name(), 0)
	if err != nil {
		return err
	}
	b := s.pipeline.newRoles(s.generation, publication, 1<<(8+s.random.IntN(6)))
	unaware := 4
	goesOn := func(idle bool) bool {
		if s.roles[role] != a {
			unaware--
		}
		if idle {
			_ = retry.Sleep(a.ctx, 300*time.Millisecond)
		}
		s.await(a.ctx)
		return a.ctx.Err() == nil && unaware > 0
	}
	if role < 2 {
		return s.route(a.ctx, b, kafka.Partition{Topic: "orders", Index: role}, goesOn)
	}
	return s.work(a, b, role-2, goesOn)
}

func (s *simulation) route(
	ctx context.Context,
	b *roles,
	partition kafka.Partition,
	goesOn func(idle bool) bool,
) error {
	positions, err := control.Get(ctx, s.pipeline.retry, "read positions", s.generation.Keys.Positions)
	r := b.routers.NewRouter([]kafka.Partition{partition}, positions)
	for idle := false; err == nil && goesOn(idle); {
		fetch := s.fetch(partition, r.Offsets()[partition])
		if idle = fetch == nil; !idle {
			err = r.Route(ctx, fetch)
		}
		if err == nil && s.random.IntN(2) == 0 {
			err = r.Save(ctx)
		}
	}
	return err
}

func (s *simulation) work(a *actor, b *roles, index int, goesOn func(idle bool) bool) error {
	partition := s.generation.ShardPartition(index)
	w := b.workers.NewWorkers([]kafka.Partition{partition})[0]
	owner, err := w.Claim(a.ctx)
	if err == nil && index == 0 {
		// The trainer has a feed of its own here, since a lock held across a call would stop the simulated clock.
		own := s.pipeline.newRoles(s.generation, state.Publication{}, 0)
		trainer := s.spawn(func(trainer *actor) error {
			defer a.kill()
			return own.trainer.Train(trainer.ctx, owner)
		})
		defer trainer.kill()
		if s.roles[2] == a {
			s.trainer = trainer
		}
	}
	for idle := false; err == nil && goesOn(idle); {
		if err = b.feed.Refresh(a.ctx); err != nil {
			break
		}
		s.noteMeanings(b.feed.Current().Set)
		fetch := s.fetch(partition, w.Offset())
		if idle = fetch == nil; !idle {
			err = w.Ingest(fetch)
		}
		if err == nil {
			_, err = w.Step(a.ctx)
		}
	}
	return err
}

func (s *simulation) noteMeanings(set *assign.Set) {
	if model := set.Model("value"); model != nil {
		for _, segment := range model.Segments {
			if known, ok := s.meanings[segment.ID]; ok && known != segment.Key {
				s.Errorf("promise 5: %v meant %s, and now means %s", segment.ID, known, segment.Key)
			}
			s.meanings[segment.ID] = segment.Key
		}
	}
}

func (s *simulation) check() {
	name := s.pipeline.Name()
	for _, record := range s.logs[kafka.Partition{Topic: topology.DeadLettersTopic(name)}] {
		s.bad[string(record.Value)] = false
	}
	if slices.Contains(slices.Collect(maps.Values(s.bad)), true) {
		s.Errorf("promise 1: some of these are not in the dead letters: %v", s.bad)
	}
	announced := map[string]bool{}
	for _, record := range s.logs[topology.ModelsPartition(name)] {
		announced[string(record.Key)] = true
	}
	last, highest := map[string]changelog.Message{}, map[string]int64{}
	for index := range simulatedShards {
		for _, record := range s.logs[kafka.Partition{Topic: topology.ChangesTopic(name), Index: index}] {
			var m changelog.Message
			if record.Value == nil {
				s.ok(json.Unmarshal(topology.Header(record, topology.VersionHeader), &m.Version))
			} else if s.ok(json.Unmarshal(record.Value, &m)); m.To != nil && !announced["value/"+*m.To] {
				s.Errorf("promise 5: %s was never announced", *m.To)
			}
			last[string(record.Key)], highest[string(record.Key)] = m, max(highest[string(record.Key)], m.Version)
		}
	}

	snapshot, err := control.ReadSnapshot(s.Context(), s.generation.Keys, nil)
	s.ok(err)
	folder := fold.New(s.generation.Plan, s.generation.Entry.Slots)
	folder.Clock = snapshot.Clock()
	s.ok(folder.Use(snapshot.Set))
	for user, want := range s.totals {
		rows, err := s.generation.Rows(s.Context(), []string{user})
		s.ok(err)
		stored, values, err := folder.ReadMember(rows[0])
		s.ok(err)
		if got := [2]float64(values.Numbers); got != want {
			s.Errorf("promises 1 to 3: %s has %v, want %v", user, got, want)
		}
		m := last[user]
		if m.Version != highest[user] || m.Version != stored.Version || m.Segments["value"] != stored.Segments[0].String() {
			s.Errorf("promise 4: %s ends with %+v, of versions up to %d, and Redis holds %+v", user, m, highest[user], stored)
		}
		if result, err := folder.Apply([]byte(user), rows[0].Row, fold.Events{}); err != nil || len(result.Changes) > 0 {
			s.Errorf("promise 6: %s should have moved: %+v, %v", user, result, err)
		}
	}
	positions, err := s.generation.Keys.Positions(s.Context())
	tally := control.TalliesByTopic(positions)["orders"]
	if err != nil || tally.Accepted+tally.Filtered+tally.DeadLetters() != int64(s.sent) {
		s.Errorf("promise 7: %+v does not account for %d records (%v)", tally, s.sent, err)
	}
}
