// Package lookups owns the tables of lookups that change while a pipeline runs.
//
// Each lookup has a log of versions in Redis, and each version applies from recorded source offsets. Routing a record
// again, after a crash or in an audit, therefore finds the same entries. A version comes from an edit of the spec's
// table, or from the compacted topic that the lookup follows. Neither restarts anything.
package lookups

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

// Servers is where a pipeline's lookups are kept and read from.
type Servers struct {
	Store *state.Store
	Kafka control.Kafka
	Retry control.Retrier
	// Registry resolves the schemas of a lookup's topic. It may be nil.
	Registry decode.Registry
	Log      *zap.Logger
}

// field is one of a generation's fields that have a lookup.
type field struct {
	key    string // SOURCE.FIELD
	log    string
	source *spec.Source
	spec   *spec.Field
}

func fieldsOf(g *state.Generation) []field {
	var fields []field
	for _, source := range g.Spec.Sources {
		for _, f := range source.Fields {
			if f.Lookup == nil {
				continue
			}
			key := source.Name + "." + f.Name
			log := g.Lookups[key]
			if log == "" {
				log = fmt.Sprintf("%s:%d:%s", g.Name, g.Created.UnixMicro(), key)
			}
			fields = append(fields, field{key: key, log: log, source: source, spec: f})
		}
	}
	return fields
}

// sharing lists the generations that use a log.
func sharing(catalog *state.Catalog, log string) []*state.Generation {
	var generations []*state.Generation
	for _, g := range catalog.Generations {
		if !g.Dropping && slices.ContainsFunc(fieldsOf(g), func(f field) bool { return f.log == log }) {
			generations = append(generations, g)
		}
	}
	return generations
}

// routed returns how far a generation has surely routed each partition of one source topic.
func (s Servers) routed(ctx context.Context, g *state.Generation, topic string) (map[string]int64, error) {
	known, _, err := s.Kafka.Topic(ctx, topic)
	if err != nil || g.Topics[topic] == nil {
		return nil, err
	}
	positions, err := control.Get(ctx, s.Retry, "read the routers' positions", s.Store.Keyspace(g).Positions)
	offsets := map[string]int64{}
	for _, partition := range known.All() {
		offsets[topology.SharedStream(g, partition)] = topology.SourceOffset(g, positions, partition)
	}
	return offsets, err
}
