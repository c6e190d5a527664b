package aggregate

import (
	"math"

	"shoal/stages/feature"
	"shoal/stages/formula"
	"shoal/stages/paged"
)

// Row is the workspace for one user's state. A goroutine reuses one for every user: Load or Open it, then Fold,
// Expire, Derive and Append in any order. It points into the stored bytes, which must not change until the next Load.
// After an error, every call gives that error until the next Load.
type Row struct {
	// Observe, if set, is called with 1 when an event starts to count, and with -1 when a later version takes it back.
	// The event is valid only during the call.
	Observe func(e Event, sign int)
	// ObservedFor says, by source, for how many days Observe remembers an event. That is one more window for ids to
	// outlast, or else a repeat would be observed twice, and a cancellation not at all.
	ObservedFor map[int]int32
	// Predict, if set, fills in the predictions once the features are known. Without it they are missing.
	Predict func(v *feature.Values, at int64)

	plan  *Plan
	pages paged.Pages
	// origin is the day from which the row's times are measured. It is that of the first event to arrive.
	origin int64
	begun  bool
	// last is the time of the latest activity that has no id.
	last    int64
	groups  []groupState
	ledgers []*ledger      // by source; nil unless it is versioned
	tables  []*paged.Table // those of the groups and the ledgers
	// unsettled says that there are edits to pack, and changed that there is something to store.
	unsettled, changed bool

	scoring scoring
	expiry  expiry

	work          workspace
	summaries     []Summary // by the plan's states
	event, other  inputs
	candidates    []version
	implied       []version
	entryID       []byte
	scanned       []bucket
	merged        []float64
	periods       []int32
	keys          []storedKey
	counts        []feature.Entry
	packed        []byte
	observed, key []byte

	unread [][]feature.Entry
	env    formula.Env
	values feature.Values
}

// groupState is what a row holds for one group: a series, or with `by` a vector, or with an archive both.
type groupState struct {
	series
	vector  *vector
	archive archive
}

// The sizes of tables. Ids are longer than the entries of a vector, and an event adds only one.
var (
	vectorLayout  = paged.Layout{InlineBytes: 256, PageBytes: 128, ShareKeys: true}
	archiveLayout = paged.Layout{InlineBytes: 64, PageBytes: 320}
	ledgerLayout  = paged.Layout{InlineBytes: 512, PageBytes: 320}
)

// NewRow returns an empty workspace.
func (p *Plan) NewRow() *Row {
	r := &Row{
		plan:    p,
		groups:  make([]groupState, len(p.groups)),
		ledgers: make([]*ledger, len(p.sources)),
		expiry:  expiry{horizon: NoTime, oldest: make([]int32, len(p.groups))},
		env:     formula.Env{Values: make([]formula.Value, len(p.schema)+1)},
		values: feature.Values{
			Numbers: make([]float64, p.widths[feature.Number]),
			Texts:   make([]string, p.widths[feature.Text]),
			Vectors: make([][]feature.Entry, p.widths[feature.Vector]),
		},
	}
	newTable := func(layout paged.Layout) *paged.Table {
		layout.Index, layout.Tables = len(r.tables), p.tables
		r.tables = append(r.tables, paged.NewTable(&r.pages, layout))
		return r.tables[layout.Index]
	}
	for _, g := range p.groups {
		if g.keyed() {
			r.groups[g.index].vector = &vector{table: newTable(vectorLayout)}
		} else if g.archived {
			r.groups[g.index].vector = &vector{table: newTable(archiveLayout)}
			r.groups[g.index].archive.digests = make([]digest, len(g.windows))
		}
	}
	for _, src := range p.sources {
		if src.versioned {
			r.ledgers[src.index] = &ledger{source: src, table: newTable(ledgerLayout)}
		}
	}
	for _, state := range p.states {
		r.summaries = append(r.summaries, state.New())
	}
	r.Use(Demand{})
	r.reset(nil, nil)
	return r
}

func (r *Row) reset(shard *paged.Shard, user []byte) {
	r.pages.Reset(shard, user)
	r.env.Values[len(r.plan.schema)].Text = user
	r.work.reset()
	r.origin, r.begun, r.last = 0, false, NoTime
	r.unsettled, r.changed = false, false
	for i := range r.groups {
		state := &r.groups[i]
		state.buckets = state.buckets[:0]
		if state.vector != nil {
			state.vector.reset()
			state.archive.reset()
		}
	}
	for _, l := range r.ledgers {
		if l != nil {
			l.reset()
		}
	}
	r.scoring.forget(nil)
}

// edit prepares the row for a change that concerns a time.
func (r *Row) edit(at int64) {
	if !r.begun {
		r.origin, r.begun = DayOf(at), true
	}
	r.unsettled, r.changed = true, true
}

// settle finishes what folding has begun, so that every bucket's packed bytes are right.
func (r *Row) settle() {
	if !r.unsettled {
		return
	}
	r.unsettled = false
	for _, l := range r.ledgers {
		if l != nil {
			r.repair(l)
		}
	}
	for _, g := range r.plan.groups {
		state := &r.groups[g.index]
		r.packEdits(g, &state.series)
		if g.archived {
			r.archiveOlder(g, state)
		}
		if state.vector != nil {
			r.storeEntries(g, state.vector)
		}
	}
}

// Err returns the first error since the row was loaded.
func (r *Row) Err() error { return r.pages.Err() }

// Changed reports whether the row differs from what was loaded in a way that is worth storing.
func (r *Row) Changed() bool { return r.changed }

// Parts appends the parts to store or delete along with what Append gave. They are valid until the row's next edit.
func (r *Row) Parts(dst []paged.Part) []paged.Part { return r.pages.Changes(dst) }

// Clear empties the row without reading its parts, which Parts then lists as deleted.
func (r *Row) Clear() {
	for i := range r.groups {
		state := &r.groups[i]
		state.buckets = state.buckets[:0]
		if state.vector != nil {
			state.vector.table.Clear()
			state.archive.reset()
			state.vector.reset()
		}
	}
	for _, l := range r.ledgers {
		if l != nil {
			l.table.Clear()
			l.reset()
		}
	}
	r.scoring.forget(nil)
	r.last, r.changed = NoTime, true
}

// lastActivity is the time of the user's latest event that still counts, labels and profiles apart.
func (r *Row) lastActivity() int64 {
	last := r.last
	for _, l := range r.ledgers {
		if l != nil && l.source.timekeeps && len(l.latest) > 0 {
			last = max(last, l.latest[0].time)
		}
	}
	return last
}

// LabelTime is the time of the row's latest label, or NoTime.
func (r *Row) LabelTime() int64 {
	r.settle()
	at := NoTime
	for _, label := range r.plan.labels {
		borrowed := r.work.mark()
		slot := r.merge(label.group, r.groups[label.group.index].buckets)[label.cell.at]
		if !math.IsNaN(slot) {
			at = max(at, int64(slot))
		}
		r.work.release(borrowed)
	}
	return at
}
