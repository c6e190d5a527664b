package lookups

import (
	"context"
	"math"
	"sort"
	"sync"

	"shoal/pipeline/control"
	"shoal/stages/decode"
	"shoal/state"
)

// A log keeps at least keptVersions. It merges older ones into one, every mergeEvery versions.
var keptVersions, mergeEvery int64 = 10_000, 1000

// versions is a log as it was at one moment. It is immutable, but for table, which only gains later versions.
type versions struct {
	head  state.LookupHead
	table *decode.LookupTable
	// marks are the versions from head.First on, without their changes.
	marks []state.LookupVersion
}

func (v *versions) mark(version int64) state.LookupVersion { return v.marks[version-v.head.First] }

// at returns the version for a record, and the range of offsets that share it.
func (v *versions) at(stream string, offset int64) (version, from, until int64) {
	later := v.marks[1:]
	i := sort.Search(len(later), func(i int) bool { return later[i].From[stream] > offset })
	until = math.MaxInt64
	if i > 0 {
		from = later[i-1].From[stream]
	}
	if i < len(later) {
		until = later[i].From[stream]
	}
	return v.head.First + int64(i), from, until
}

// history keeps one process's copy of a log current.
type history struct {
	servers Servers
	field   field
	log     state.LookupLog

	mutex  sync.Mutex
	loaded *versions
}

func (s Servers) history(f field) *history {
	return &history{servers: s, field: f, log: s.Store.LookupLog(f.log), loaded: &versions{}}
}

// claim returns versions that cover every record before the given offsets. It first takes in all that the lookup's
// topic holds, so that a record always finds the entries that were written before it.
func (h *history) claim(ctx context.Context, ends map[string]int64) (*versions, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for {
		if h.field.spec.Lookup.Topic != "" {
			if err := h.follow(ctx); err != nil {
				return nil, err
			}
		}
		if err := h.refresh(ctx, ends); err != nil {
			return nil, err
		}
		if h.loaded.head.Last > 0 {
			return h.loaded, nil
		}
		if h.field.spec.Lookup.Topic == "" {
			if _, err := h.appendTable(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// refresh claims the records before ends, if any, and loads the versions that are new.
func (h *history) refresh(ctx context.Context, ends map[string]int64) error {
	return h.servers.Retry.Until(ctx, "read a lookup's versions", func() (bool, error) {
		head, err := h.log.Claim(ctx, ends)
		if err != nil || head == h.loaded.head {
			return true, err
		}
		next := *h.loaded
		if head.First != next.head.First || head.Last <= next.head.Last {
			next = versions{} // the log has been merged, or a failover has rewritten its end
		}
		if head.Last == 0 {
			h.loaded = &next
			return true, nil
		}
		first := max(head.First, next.head.Last+1)
		added, err := h.log.Versions(ctx, first, head.Last)
		if err != nil {
			return false, err
		}
		if len(added) == 0 || next.table != nil && added[0].Parent != next.head.Token {
			h.loaded = &versions{}
			return false, nil
		}
		if next.table == nil {
			next.table = decode.NewLookupTable(h.field.spec.Lookup.Match)
		}
		for i, version := range added {
			next.table.Apply(first+int64(i), version.Changes)
			version.Changes = nil
			next.marks = append(next.marks, version)
		}
		next.head = head
		h.loaded = &next
		return true, nil
	})
}

// latest returns the entries of the last version that is loaded.
func (h *history) latest() map[string]string {
	if h.loaded.table == nil {
		return nil
	}
	return h.loaded.table.Entries(h.loaded.head.Last)
}

// appendTable makes the spec's table the latest version. It reports false if another process got there first.
func (h *history) appendTable(ctx context.Context) (done bool, err error) {
	entries, err := decode.LookupEntries(h.field.spec.Lookup)
	if err != nil {
		return false, err
	}
	changes := difference(h.latest(), entries)
	if len(changes) == 0 && h.loaded.head.Last > 0 {
		return true, nil
	}
	return h.append(ctx, state.LookupVersion{Changes: changes})
}

func difference(before, after map[string]string) map[string]string {
	changes := map[string]string{}
	for key, value := range after {
		if before[key] != value {
			changes[key] = value
		}
	}
	for key := range before {
		if after[key] == "" {
			changes[key] = ""
		}
	}
	return changes
}

// append adds a version after the last that is loaded. It reports false if that is no longer the last.
func (h *history) append(ctx context.Context, version state.LookupVersion) (bool, error) {
	head := h.loaded.head
	version.Parent = head.Token
	appended, err := control.Get(ctx, h.servers.Retry, "store a lookup", func(ctx context.Context) (bool, error) {
		return h.log.Append(ctx, version)
	})
	if err != nil || !appended || head.Last%mergeEvery != 0 || head.Last-head.First <= keptVersions {
		return appended, err
	}
	return true, h.merge(ctx, head.Last-keptVersions)
}

// merge makes one version of those up to through, unless some generation has yet to route records under them.
func (h *history) merge(ctx context.Context, through int64) error {
	catalog, err := control.Get(ctx, h.servers.Retry, "read the catalog", h.servers.Store.Catalog)
	if err != nil {
		return err
	}
	whole := h.loaded.mark(through)
	for _, g := range sharing(catalog, h.field.log) {
		routed, err := h.servers.routed(ctx, g, h.field.source.Topic)
		if err != nil {
			return err
		}
		for stream, offset := range routed {
			if offset < whole.From[stream] {
				return nil
			}
		}
	}
	whole.Changes = h.loaded.table.Entries(through)
	return h.servers.Retry.Do(ctx, "merge a lookup's versions", func() error { return h.log.Merge(ctx, through, whole) })
}
