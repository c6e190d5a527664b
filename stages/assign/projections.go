package assign

import (
	"slices"

	"shoal/stages/feature"
	"shoal/stages/method"
)

// maxProjectedParts bounds the sums that a row must keep for one model, which needs some for each part.
const maxProjectedParts = 4

// Projections lists the sums over vectors that the models can use in place of the entries. A user's Values may
// then have Sums in this order, and lack the entries of each vector for which Reads is false.
func (a *Assigner) Projections() []feature.Projection {
	if a.projected {
		return a.projections
	}
	a.projected = true
	for _, b := range a.order {
		for i := range b.parts {
			for _, vector := range b.projectable(&b.parts[i]) {
				if !a.readsWhole(vector) {
					projector := b.parts[i].chooser.(method.Projector)
					a.projections = append(a.projections, projector.Project(vector, len(a.projections)))
				}
			}
		}
	}
	return a.projections
}

// Reads reports whether any model needs a feature itself in order to assign, rather than a projection of it.
func (a *Assigner) Reads(column feature.Column) bool { return slices.Contains(a.read, column) }

func (a *Assigner) readsWhole(vector int) bool {
	return slices.ContainsFunc(a.read, func(c feature.Column) bool {
		return c.Kind == feature.Vector && c.Index == vector
	})
}

func (b *boundModel) projectable(p *boundPart) []int {
	projector, ok := p.chooser.(method.Projector)
	if !ok || len(b.parts) > maxProjectedParts {
		return nil
	}
	return projector.Projectable()
}

// reads lists the features that the model needs themselves.
func (b *boundModel) reads() (columns feature.Schema) {
	for i := range b.parts {
		p := &b.parts[i]
		for _, name := range slices.Concat(p.Part.Features(), []string{b.model.SplitBy}) {
			column, found := p.Schema.Find(name)
			projected := column.Kind == feature.Vector && slices.Contains(b.projectable(p), column.Index)
			if found && !projected {
				columns = append(columns, column)
			}
		}
	}
	return columns
}
