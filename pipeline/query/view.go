package query

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"shoal/pipeline/control"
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
	Catalog    *state.Catalog
	Generation *state.Generation
	Plan       *aggregate.Plan

	generation *control.Generation
	kafka      control.Cluster
	snapshot   *control.Snapshot
	made       time.Time
	report     *storedReport
}

type storedReport struct {
	mutex  sync.Mutex
	report *describe.Report
}

// Set is the current models, or nil before the first fit.
func (v *View) Set() *assign.Set { return v.snapshot.Set }

// EarlierSet returns one of the model sets that are still kept.
func (v *View) EarlierSet(ctx context.Context, number int) (*assign.Set, error) {
	var kept []int
	for _, ref := range v.snapshot.Control.Models {
		kept = append(kept, ref.Number)
		if ref.Number != number {
			continue
		}
		set, err := control.ReadSet(ctx, v.generation.Keys, ref)
		if err != nil || set != nil {
			return set, err
		}
	}
	return nil, fmt.Errorf("model %d is not kept; these are: %v", number, kept)
}

// History returns the generation's counts over a span, oldest first. The last moment is now.
func (v *View) History(ctx context.Context, span state.Span) ([]state.Moment, error) {
	moments, err := v.generation.Keys.History(ctx, span)
	if err != nil {
		return nil, err
	}
	now, err := v.generation.Keys.Now(ctx, v.Generation.Slots)
	return append(moments, now), err
}

// Report returns the report that the trainer wrote at its last refit, or nil before the first.
func (v *View) Report(ctx context.Context) (*describe.Report, error) {
	v.report.mutex.Lock()
	defer v.report.mutex.Unlock()
	if v.report.report == nil {
		stored, err := v.generation.Keys.Report(ctx)
		if err != nil || stored == nil {
			return nil, err
		}
		if err := json.Unmarshal(stored, &v.report.report); err != nil {
			return nil, err
		}
	}
	return v.report.report, nil
}

// folder returns a Folder at the View's clock, to be returned to the generation.
func (v *View) folder() *fold.Folder {
	f := v.generation.TakeFolder()
	f.Clock = v.snapshot.Clock()
	_ = f.UsePredictions(v.Set().Predictors()) // the trainer has bound them to this plan
	return f
}

// EachUser visits every row. What it passes is valid only during the visit.
func (v *View) EachUser(
	ctx context.Context, visit func(user []byte, stored *fold.Stored, values *feature.Values) error,
) error {
	f := v.folder()
	defer v.generation.ReturnFolder(f)
	return v.generation.EachPage(ctx, func(page []fold.Member) error {
		for _, m := range page {
			stored, values, err := f.ReadMember(m)
			if err != nil {
				return err
			}
			if err := visit(m.User, stored, values); err != nil {
				return err
			}
		}
		return nil
	})
}

// Describe makes a report of the generation as it is now.
func (v *View) Describe(ctx context.Context) (*describe.Report, error) {
	members, err := v.generation.SampleRows(ctx)
	if err != nil {
		return nil, err
	}
	shards, err := v.generation.Keys.Progress(ctx)
	if err != nil {
		return nil, err
	}
	f := v.folder()
	defer v.generation.ReturnFolder(f)
	in := describe.Input{
		Spec: v.Generation.Spec, Schema: v.Plan.Schema(), Set: v.Set(), Slots: v.Generation.Slots,
		Sizes: state.Sizes(shards, v.Generation.Slots), At: max(v.snapshot.Clock(), 0), Notes: v.snapshot.Control.Notes,
	}
	in.Users, in.Segments, err = f.Users(members)
	if err != nil {
		return nil, err
	}
	in.Population = state.Count(shards).Population(len(members), len(in.Users))
	report, _ := describe.Describe(in)
	report.Movement, err = v.generation.Keys.Movement(ctx)
	return report, err
}
