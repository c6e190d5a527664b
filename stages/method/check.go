package method

import (
	"errors"
	"fmt"
	"slices"

	"shoal/internal/num/matrix"
)

var errMisfit = errors.New("its segments do not fit its centres, bands, classes or shows")

// Check reports whether a model that was read from a file is safe to use.
func (m *Model) Check() error {
	method, err := Find(m.Method)
	if err != nil {
		return err
	}
	if len(m.Parts) == 0 || slices.Contains(m.Parts, nil) || m.Margin < 0 || m.Margin >= 1 || m.Settle < 0 {
		return errors.New("it has no parts, or a margin or settle out of range")
	}
	previous := ID(0)
	for i := range m.Segments {
		if m.Segments[i].ID <= previous {
			return errors.New("its segments' ids do not rise")
		}
		previous = m.Segments[i].ID
	}
	for _, p := range m.Parts {
		if len(p.IDs) == 0 || p.mixed() {
			return errMisfit
		}
		if err := method.Check(p); err != nil {
			return err
		}
		if err := m.checkSegments(p); err != nil {
			return err
		}
	}
	return nil
}

// mixed reports whether a part has the fields of several methods, of which its own would check only one.
func (p *Part) mixed() bool {
	kinds := 0
	for _, has := range []bool{p.Centres != nil, p.Bands != nil, p.Classifier != nil, p.Affinity != nil} {
		if has {
			kinds++
		}
	}
	return kinds > 1 || p.Density != nil && p.Centres == nil
}

func (m *Model) checkSegments(p *Part) error {
	columns := p.columnCount()
	for _, id := range p.IDs {
		if id == 0 && p.Affinity != nil {
			continue
		}
		segment := m.Segment(id)
		if segment == nil || segment.Typical != nil && len(segment.Typical) != columns {
			return fmt.Errorf("segment %q is missing or does not fit its features", id)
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

func checkCentres(p *Part) error {
	if p.Space == nil || p.Space.Raw {
		return errMisfit
	}
	if err := p.Space.Check(); err != nil {
		return err
	}
	if !wellFormed(p.Centres, len(p.IDs), p.Space.Width()) || p.Centres.Sparse() || len(p.Spreads) != len(p.IDs) {
		return errMisfit
	}
	return nil
}

func wellFormed(x *matrix.Matrix, rows, cols int) bool {
	if x == nil || x.Rows != rows || x.Cols != cols {
		return false
	}
	if !x.Sparse() {
		return len(x.Values) == rows*cols
	}
	outside := func(column int32) bool { return column < 0 || int(column) >= cols }
	return len(x.Starts) == rows+1 && x.Starts[0] == 0 && slices.IsSorted(x.Starts) &&
		x.Starts[rows] == len(x.Values) && len(x.Index) == len(x.Values) && !slices.ContainsFunc(x.Index, outside)
}
