package pipeline

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/state"
)

// View reads one generation from Redis, with its spec, models and clock as they were when the View
// was made. It is safe for concurrent use.
type View struct {
	*Pipeline
	Catalog    *state.Catalog
	Generation *state.Generation
	Plan       *aggregate.Plan
	state      *state.Build
	news       *news
	made       time.Time
	folders    *sync.Pool
	report     *storedReport
}

type storedReport struct {
	mutex  sync.Mutex
	report *describe.Report
}

// viewCache lets many readers share one View of the live generation.
type viewCache struct {
	mutex sync.Mutex
	view  atomic.Pointer[View]
}

// Recent returns a View of the live generation that is at most a moment old.
func (p *Pipeline) Recent(ctx context.Context) (*View, error) {
	if !p.views.mutex.TryLock() {
		// Only the reader who refreshes the View waits for that, unless it is overdue.
		if known := p.views.view.Load(); known != nil && time.Since(known.made) < 3*feedPace {
			return known, nil
		}
		p.views.mutex.Lock()
	}
	defer p.views.mutex.Unlock()
	if known := p.views.view.Load(); known == nil || time.Since(known.made) > feedPace {
		view, err := p.view(ctx, "", known)
		if err != nil {
			return nil, err
		}
		p.views.view.Store(view)
	}
	return p.views.view.Load(), nil
}

// View opens the named generation, or the live one if the name is empty.
func (p *Pipeline) View(ctx context.Context, generation string) (*View, error) {
	return p.view(ctx, generation, nil)
}

func (p *Pipeline) view(ctx context.Context, generation string, known *View) (*View, error) {
	v := &View{Pipeline: p}
	revision, err := p.store.Revision(ctx)
	if err != nil {
		return nil, err
	}
	if known != nil && known.Catalog.Revision == revision {
		*v = *known
	} else if err := v.open(ctx, generation); err != nil {
		return nil, err
	}
	earlier := v.news
	if v.news, err = readNews(ctx, v.state, earlier); err != nil {
		return nil, err
	}
	if earlier == nil || !earlier.control.Refit.At.Equal(v.news.control.Refit.At) {
		v.report = &storedReport{}
	}
	v.made = time.Now()
	return v, nil
}

func (v *View) open(ctx context.Context, generation string) (err error) {
	if v.Catalog, err = v.store.Catalog(ctx); err != nil {
		return err
	}
	if v.Generation, err = pick(v.Catalog, generation); err != nil {
		return err
	}
	v.state, v.folders = v.store.Build(v.Generation), &sync.Pool{}
	v.Plan, err = aggregate.Compile(v.Generation.Spec)
	return err
}

// Set is the current models, or nil before the first fit.
func (v *View) Set() *assign.Set { return v.news.set }

// Report returns the report that the trainer wrote at its last refit, or nil before the first.
func (v *View) Report(ctx context.Context) (*describe.Report, error) {
	v.report.mutex.Lock()
	defer v.report.mutex.Unlock()
	if v.report.report == nil {
		stored, err := v.state.Report(ctx)
		if err != nil || stored == nil {
			return nil, err
		}
		if err := json.Unmarshal(stored, &v.report.report); err != nil {
			return nil, err
		}
	}
	return v.report.report, nil
}

// folder returns a Folder at the View's clock, to be put back in folders.
func (v *View) folder() *fold.Folder {
	f, _ := v.folders.Get().(*fold.Folder)
	if f == nil {
		f = fold.New(v.Plan, v.Generation.Slots)
	}
	f.Clock = v.news.clock()
	return f
}

// EachUser visits every row. What it passes is valid only during the visit.
func (v *View) EachUser(ctx context.Context, visit func(user []byte, stored *fold.Stored, values *feature.Values) error) error {
	f := v.folder()
	defer v.folders.Put(f)
	for index := range v.Generation.Spec.Shards {
		err := v.state.Shard(index).Rows.Each(ctx, func(user, row []byte) error {
			stored, values, err := f.Read(user, row)
			if err != nil {
				return err
			}
			return visit(user, stored, values)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Describe makes a report of the generation as it is now.
func (v *View) Describe(ctx context.Context) (*describe.Report, error) {
	members, err := sampleOf(ctx, v.state, v.Generation, fold.SampleUsers, rowsOf)
	if err != nil {
		return nil, err
	}
	shards, err := v.state.Progress(ctx)
	if err != nil {
		return nil, err
	}
	f := v.folder()
	defer v.folders.Put(f)
	in := describe.Input{
		Spec: v.Generation.Spec, Schema: v.Plan.Schema(), Set: v.Set(), Slots: v.Generation.Slots,
		Sizes: sizesOf(shards, v.Generation.Slots), At: max(v.news.clock(), 0), Notes: v.news.control.Notes,
	}
	if in.Users, in.Segments, err = f.Users(members); err != nil {
		return nil, err
	}
	in.Population = population(shards, len(members), len(in.Users))
	report, _ := describe.Describe(in)
	return report, nil
}

// population estimates the active users from the share of a sample of rows that were.
func population(shards []*state.Progress, sampled, active int) int64 {
	return census(shards).Rows * int64(active) / int64(max(sampled, 1))
}

func sizesOf(shards []*state.Progress, slots []string) map[string]map[assign.ID]int64 {
	sizes := map[string]map[assign.ID]int64{}
	for _, name := range slots {
		sizes[name] = map[assign.ID]int64{}
	}
	for _, shard := range shards {
		for slot, counts := range shard.Sizes[:min(len(shard.Sizes), len(slots))] {
			for id, n := range counts {
				sizes[slots[slot]][id] += n
			}
		}
	}
	return sizes
}
