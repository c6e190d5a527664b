package query

import (
	"context"

	"shoal/internal/results"
	"shoal/internal/wire"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
)

const exportBlock = 1000

// Export says what to write besides the users' segments and features.
type Export struct {
	// Audience limits the users. The report and models describe everyone, so they are then left out.
	Audience Audience
	// Vectors adds the entries of vector features.
	Vectors bool
	// Examples adds what the classifiers and predictions learn from.
	Examples bool
}

// Exported says what an export wrote.
type Exported struct {
	Users int
	// Report is nil for an export of an audience.
	Report *describe.Report
}

// Export streams the generation's users, models and report into dir, which the caller commits.
func (v *View) Export(ctx context.Context, dir *results.Directory, e Export) (done Exported, err error) {
	done.Users, err = v.exportUsers(ctx, dir, e)
	if err == nil && e.Examples {
		err = v.exportExamples(ctx, dir)
	}
	if err != nil || len(e.Audience) > 0 {
		return done, err
	}
	done.Report, err = v.Describe(ctx)
	if err != nil {
		return done, err
	}
	if err := dir.Report(done.Report); err != nil || v.Set() == nil {
		return done, err
	}
	return done, dir.JSON(results.ModelFile, v.Set())
}

func (v *View) exportUsers(ctx context.Context, dir *results.Directory, e Export) (written int, err error) {
	tables, err := dir.Users(v.Plan.Schema(), v.Generation.Slots, v.Set())
	if err == nil {
		err = dir.Entered(tables)
	}
	if err == nil && e.Vectors {
		err = dir.Vectors(tables)
	}
	if err != nil {
		return 0, err
	}
	assigner, err := v.Set().Bind(v.Plan.Schema(), v.Generation.Slots)
	if err != nil {
		return 0, err
	}
	block, unused := tables.NewBlock(), make([]assign.ID, len(v.Generation.Slots))
	err = v.EachUser(ctx, func(user []byte, stored *fold.Stored, values *feature.Values) error {
		if !e.Audience.Includes(stored.Segments) {
			return nil
		}
		if block.HasProbabilities() {
			assigner.Assign(user, values, stored.Segments, unused)
			block.AddProbabilities(wire.String(user), assigner)
		}
		if !values.Active {
			values = nil
		}
		block.Add(wire.String(user), values, stored.Segments)
		exportEntered(block, wire.String(user), stored)
		written++
		if written%exportBlock != 0 {
			return nil
		}
		return block.Flush()
	})
	if err != nil {
		return 0, err
	}
	return written, block.Flush()
}
