package lookups

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// onePartition is a cluster on which every topic has one partition.
type onePartition struct{ control.Cluster }

func (onePartition) Topics(_ context.Context, names ...string) (map[string]kafka.Topic, error) {
	return map[string]kafka.Topic{names[0]: {Name: names[0], Partitions: 1}}, nil
}

// rig is a log of one key's values, in which version n has the value n.
type rig struct {
	*testing.T
	servers    Servers
	generation *state.Generation
	stream     string
}

func newRig(t *testing.T) *rig {
	env := testenv.Servers(t)
	r := &rig{T: t}
	client, err := connect.Redis{URL: env.Redis, Cluster: env.RedisCluster, Sentinel: env.RedisSentinel}.Open(t.Context())
	r.ok(err)
	t.Cleanup(func() { _ = client.Close() })
	retry := control.Retrier{Log: zap.NewNop()}
	r.servers = Servers{
		Store: state.Open(client, testenv.Name(t)),
		Kafka: control.Kafka{Client: onePartition{}, Retry: retry},
		Retry: retry,
	}
	source := &spec.Source{Name: "s", Topic: "s", Fields: []*spec.Field{{Name: "f", Lookup: &spec.Lookup{}}}}
	r.generation = &state.Generation{
		Name:   "g1",
		Spec:   &spec.Spec{Sources: []*spec.Source{source}},
		Topics: map[string]*state.Topic{"s": {}},
	}
	r.stream = topology.SharedStream(r.generation, kafka.Partition{Topic: "s"})
	_, err = r.servers.Store.EditCatalog(t.Context(), func(c *state.Catalog) error {
		c.Generations["g1"] = r.generation
		return nil
	})
	r.ok(err)
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) process() *history { return r.servers.history(fieldsOf(r.generation)[0]) }

// add makes a version that applies from the offset.
func (r *rig) add(h *history, offset int64, value string) {
	r.ok(h.refresh(r.Context(), map[string]int64{r.stream: offset}))
	appended, err := h.append(r.Context(), state.LookupVersion{Changes: map[string]string{"key": value}})
	if err != nil || !appended {
		r.Fatal(appended, err)
	}
}

func (r *rig) want(h *history, offset int64, value string) {
	r.Helper()
	loaded, err := h.claim(r.Context(), map[string]int64{r.stream: offset + 1})
	r.ok(err)
	version, _, _ := loaded.at(r.stream, offset)
	if got := string(loaded.table.Find([]byte("key"), version)); got != value {
		r.Errorf("offset %d finds %q, want %q", offset, got, value)
	}
}

func TestAClaimedRecordKeepsItsVersion(t *testing.T) {
	r := newRig(t)
	router, editor := r.process(), r.process()
	r.add(editor, 0, "old")
	r.want(router, 99, "old")
	r.add(editor, 0, "new")
	for _, h := range []*history{router, r.process()} {
		r.want(h, 99, "old")
		r.want(h, 100, "new")
	}
}

func TestOldVersionsAreMergedOnceEveryoneHasPassedThem(t *testing.T) {
	kept, every := keptVersions, mergeEvery
	keptVersions, mergeEvery = 4, 5
	t.Cleanup(func() { keptVersions, mergeEvery = kept, every })
	r := newRig(t)
	router, editor := r.process(), r.process()
	for n := range int64(12) {
		r.add(editor, 10*n, fmt.Sprint(n))
	}
	r.want(router, 5, "0")

	routed := map[string]*state.Position{r.stream: {Offset: 115}}
	r.ok(r.servers.Store.Keyspace(r.generation).SavePositions(r.Context(), routed))
	for n := int64(12); n < 17; n++ {
		r.add(editor, 10*n, fmt.Sprint(n))
	}
	r.want(router, 5, "10")
	r.want(router, 115, "11")
	r.want(router, 165, "16")
	if held := len(router.loaded.marks); held != 7 {
		t.Errorf("%d versions are held", held)
	}
}

func TestAProcessFollowsALogThatAFailoverRewrote(t *testing.T) {
	r := newRig(t)
	router := r.process()
	r.add(router, 0, "lost")
	r.want(router, 0, "lost")
	r.ok(router.log.Delete(r.Context()))
	editor := r.process()
	r.add(editor, 0, "first")
	r.add(editor, 10, "second")
	r.want(router, 0, "first")
	r.want(router, 10, "second")
}
