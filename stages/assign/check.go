package assign

import (
	"errors"
	"fmt"
	"slices"

	"shoal/stages/matrix"
)

// Check reports whether a Set that was read from a file is safe to use. Bind checks the models that it binds.
func (s *Set) Check() error {
	if s == nil || len(s.Models) == 0 || slices.Contains(s.Models, nil) {
		return errors.New("it holds no models; give a model.json that segment or export wrote")
	}
	for _, m := range s.Models {
		if s.Model(m.Segmentation) != m {
			return fmt.Errorf("it holds two models of %s", m.Segmentation)
		}
		if err := m.check(); err != nil {
			return fmt.Errorf("the model of %s is damaged: %w", m.Segmentation, err)
		}
	}
	return nil
}

func (m *Model) check() error {
	if len(m.Parts) == 0 || slices.Contains(m.Parts, nil) || m.Margin < 0 || m.Margin >= 1 {
		return errors.New("it has no parts, or a margin out of range")
	}
	previous := ID(0)
	for i := range m.Segments {
		if m.Segments[i].ID <= previous {
			return errors.New("its segments' ids do not rise")
		}
		previous = m.Segments[i].ID
	}
	for _, p := range m.Parts {
		if err := p.check(); err != nil {
			return err
		}
		columns := p.columnCount()
		for _, id := range p.IDs {
			segment := m.Segment(id)
			if segment == nil && (id != 0 || p.Affinity == nil) || segment != nil && segment.Typical != nil && len(segment.Typical) != columns {
				return fmt.Errorf("segment %q is missing or does not fit its features", id)
			}
		}
	}
	return nil
}

func (p *Part) columnCount() int {
	if p.Space != nil {
		return p.Space.ColumnCount()
	}
	return len(p.Columns())
}

var errMisfit = errors.New("its segments do not fit its centres, bands, classes or shows")

func (p *Part) check() error {
	kinds := 0
	for _, has := range []bool{p.Centres != nil, p.Bands != nil, p.Classifier != nil, p.Affinity != nil} {
		if has {
			kinds++
		}
	}
	needsSpace := p.Centres != nil || p.Classifier != nil
	if kinds != 1 || needsSpace != (p.Space != nil) || len(p.IDs) == 0 {
		return errMisfit
	}
	var err error
	var fits bool
	switch {
	case p.Affinity != nil:
		err, fits = p.Affinity.Check(), len(p.IDs) == len(p.Affinity.Shows)
	case p.Bands != nil:
		fits = p.Bands.fit(len(p.IDs))
	case p.Classifier != nil:
		err, fits = p.Space.Check(), p.classesFit()
	default:
		err, fits = p.Space.Check(), p.centresFit()
	}
	if err == nil && !fits {
		return errMisfit
	}
	return err
}

func (b *Bands) fit(segments int) bool {
	if b.Rules != nil {
		return len(b.Rules) == segments
	}
	cells := 1
	for _, edges := range b.Edges {
		if cells *= len(edges) + 1; cells > segments || !slices.IsSorted(edges) {
			return false
		}
	}
	return cells == segments && len(b.Edges) == len(b.Features)
}

func (p *Part) classesFit() bool {
	m := p.Classifier.Model
	return m != nil && p.Space.Raw && len(m.Classes) == len(p.IDs) && !slices.Contains(p.Space.Find(m.Columns), none)
}

func (p *Part) centresFit() bool {
	width := p.Space.Width()
	if p.Space.Raw || p.Centres.Sparse() || !wellFormed(p.Centres, len(p.IDs), width) || len(p.Spreads) != len(p.IDs) {
		return false
	}
	d := p.Density
	return d == nil || d.Cores != nil && len(d.CoreLabels) > 0 && wellFormed(d.Cores, len(d.CoreLabels), width) &&
		slices.Min(d.CoreLabels) >= 0 && int(slices.Max(d.CoreLabels)) < len(p.IDs)-1
}

func wellFormed(x *matrix.Matrix, rows, cols int) bool {
	if x.Rows != rows || x.Cols != cols {
		return false
	}
	if !x.Sparse() {
		return len(x.Values) == rows*cols
	}
	outside := func(column int32) bool { return column < 0 || int(column) >= cols }
	return len(x.Starts) == rows+1 && x.Starts[0] == 0 && slices.IsSorted(x.Starts) &&
		x.Starts[rows] == len(x.Values) && len(x.Index) == len(x.Values) && !slices.ContainsFunc(x.Index, outside)
}
