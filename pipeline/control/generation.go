package control

import (
	"slices"
	"sync"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// Generation is one generation as the roles see it. It is immutable: an edit of the catalog restarts the roles.
type Generation struct {
	Pipeline string
	Entry    *state.Generation
	Spec     *spec.Spec
	Plan     *aggregate.Plan
	Keys     *state.Keyspace

	Term int64
	Live bool
	// LiveEntry is Entry, or the generation that it may replace.
	LiveEntry *state.Generation
	Promoting bool

	folders sync.Pool
}

// OpenGeneration compiles one of the catalog's generations.
func OpenGeneration(store *state.Store, catalog *state.Catalog, entry *state.Generation) (*Generation, error) {
	plan, err := aggregate.Compile(entry.Spec)
	if err != nil {
		return nil, err
	}
	return &Generation{
		Pipeline:  store.Pipeline(),
		Entry:     entry,
		Spec:      entry.Spec,
		Plan:      plan,
		Keys:      store.Keyspace(entry),
		Term:      catalog.Term,
		Live:      entry.Name == catalog.Live,
		LiveEntry: catalog.Generations[catalog.Live],
		Promoting: entry.Name == catalog.Promoting,
	}, nil
}

// TakeFolder lends a Folder for reading rows. Its clock and models are those of its last use.
func (g *Generation) TakeFolder() *fold.Folder {
	if folder, ok := g.folders.Get().(*fold.Folder); ok {
		return folder
	}
	return fold.New(g.Plan, g.Entry.Slots)
}

// ReturnFolder takes back what TakeFolder lent.
func (g *Generation) ReturnFolder(folder *fold.Folder) {
	folder.Shard = nil
	g.folders.Put(folder)
}

// ShardTopic is the name of the generation's shard topic.
func (g *Generation) ShardTopic() string { return topology.ShardTopic(g.Pipeline, g.Entry.Name) }

// ShardPartition is one shard's partition of the shard topic.
func (g *Generation) ShardPartition(index int) kafka.Partition {
	return kafka.Partition{Topic: g.ShardTopic(), Index: index}
}

// ShardOffset is the first record of the shard topic that a shard's stored rows may lack.
func (g *Generation) ShardOffset(index int, progress *state.Progress) int64 {
	return topology.ShardOffset(g.Entry.Topics[g.ShardTopic()], index, progress)
}

// TopicIDs are the ids of the topics that the generation's offsets belong to.
func (g *Generation) TopicIDs() map[string][16]byte {
	ids := map[string][16]byte{}
	for name, topic := range g.Entry.Topics {
		ids[name] = topic.ID
	}
	return ids
}

// PresentTopics lists the source topics that are being read.
func (g *Generation) PresentTopics() []string {
	return slices.DeleteFunc(topology.SourceTopics(g.Spec), func(name string) bool { return g.Entry.Topics[name] == nil })
}

// AbsentTopics lists the source topics that did not exist when last looked for. Only one of labels may be absent.
func (g *Generation) AbsentTopics() []string {
	return slices.DeleteFunc(topology.SourceTopics(g.Spec), func(name string) bool { return g.Entry.Topics[name] != nil })
}
