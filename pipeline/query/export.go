package query

import (
	"context"

	"shoal/internal/results"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

const exportBlock = 1000

// Export streams the generation's users, models and report into dir, which the caller commits.
func (v *View) Export(ctx context.Context, dir *results.Directory) (*describe.Report, error) {
	users, err := dir.Users(v.Plan.Schema(), v.Generation.Slots, v.Set())
	if err != nil {
		return nil, err
	}
	block, n := users.NewBlock(), 0
	err = v.EachUser(ctx, func(user []byte, stored *fold.Stored, values *feature.Values) error {
		if !values.Active {
			values = nil
		}
		block.Add(wire.String(user), values, stored.Segments)
		n++
		if n%exportBlock != 0 {
			return nil
		}
		return block.Flush()
	})
	if err != nil {
		return nil, err
	}
	if err := block.Flush(); err != nil {
		return nil, err
	}
	report, err := v.Describe(ctx)
	if err != nil {
		return nil, err
	}
	if err := dir.Report(report); err != nil || v.Set() == nil {
		return report, err
	}
	return report, dir.JSON(results.ModelFile, v.Set())
}
