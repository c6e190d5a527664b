package assign

import (
	"slices"

	"shoal/stages/feature"
	"shoal/stages/method"
)

// maxProjectedParts bounds the sums that a row must keep for one model, which needs some for each part.
const maxProjectedParts = 4

// Projections lists the sums over vectors that the models can use in place of the entries. A user's Values may
// then have Sums in this order, and lack the entries of each vector for which ReadsWhole is false.
func (a *Assigner) Projections() []feature.Projection {
	if a.projected {
		return a.projections
	}
	a.projected = true
	for _, b := range a.order {
		for i := range b.parts {
			for _, vector := range b.projectable(&b.parts[i]) {
				if !a.ReadsWhole(vector) {
					projector := b.parts[i].chooser.(method.Projector)
					a.projections = append(a.projections, projector.Project(vector, len(a.projections)))
				}
			}
		}
	}
	return a.projections
}

// ReadsWhole reports whether any model needs the entries of the vector with the given Index in order to assign.
func (a *Assigner) ReadsWhole(vector int) bool { return slices.Contains(a.wholeVectors, vector) }

func (b *boundModel) projectable(p *boundPart) []int {
	projector, ok := p.chooser.(method.Projector)
	if !ok || len(b.parts) > maxProjectedParts {
		return nil
	}
	return projector.Projectable()
}

// wholeVectors lists the vectors whose entries the model reads.
func (b *boundModel) wholeVectors() (vectors []int) {
	for i := range b.parts {
		p := &b.parts[i]
		for _, name := range p.Part.Features() {
			column, _ := p.Schema.Find(name)
			if column.Kind == feature.Vector && !slices.Contains(b.projectable(p), column.Index) {
				vectors = append(vectors, column.Index)
			}
		}
	}
	return vectors
}
