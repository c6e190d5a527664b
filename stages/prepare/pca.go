package prepare

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/feature"
)

// PCA is a principal component analysis of the columns' correlation matrix.
type PCA struct {
	// Means and Deviations standardise each column.
	Means      []float64 `json:"means"`
	Deviations []float64 `json:"deviations"`
	// Eigenvalues are those of all components, kept or not, largest first.
	Eigenvalues []float64 `json:"eigenvalues"`
	// Components are the kept eigenvectors. The largest element of each is positive.
	Components [][]float64 `json:"components"`
	// Loadings are each kept eigenvector times the root of its eigenvalue.
	Loadings [][]float64 `json:"loadings"`
	// Communalities are each column's squared loadings, summed: the share of its variance that is kept.
	Communalities []float64 `json:"communalities"`
}

// fitPCA returns nil if the eigenvalues do not converge, which leaves the columns as they are.
func fitPCA(e *Encoder, users []feature.User, keep spec.PCA) *PCA {
	p := &PCA{}
	eigenvalues, vectors := num.Eigen(p.correlate(e, users))
	if eigenvalues == nil {
		return nil
	}
	p.Eigenvalues = eigenvalues
	width := len(p.Means)
	p.Communalities = make([]float64, width)
	for c, component := range vectors[:kept(eigenvalues, keep)] {
		loadings := floats.ScaleTo(make([]float64, width), math.Sqrt(max(p.Eigenvalues[c], 0)), component)
		for j, loading := range loadings {
			p.Communalities[j] += loading * loading
		}
		p.Components = append(p.Components, component)
		p.Loadings = append(p.Loadings, loadings)
	}
	return p
}

// correlate fills in the means and deviations, and returns the correlation matrix.
func (p *PCA) correlate(e *Encoder, users []feature.User) *mat.SymDense {
	users = slices.DeleteFunc(slices.Clone(users), func(u feature.User) bool { return !e.Tame(&u.Values) })
	width := e.space.ColumnCount()
	byColumn := mat.NewDense(width, len(users), nil)
	for i := range users {
		row := e.Columns(&users[i].Values)
		for j, x := range row.Value {
			byColumn.Set(row.Column(j), i, float64(x))
		}
	}
	for j := range width {
		column := byColumn.RawRowView(j)
		z := num.ZScore(num.MomentsOf(column))
		floats.AddConst(-z.Centre, column)
		floats.Scale(z.Factor, column)
		p.Means = append(p.Means, z.Centre)
		p.Deviations = append(p.Deviations, 1/z.Factor)
	}
	var correlation mat.SymDense
	correlation.SymOuterK(1/float64(len(users)), byColumn)
	return &correlation
}

// kept counts the components to keep: by Kaiser's rule (1960), or up to a share of the variance. It is at least 1.
func kept(eigenvalues []float64, keep spec.PCA) int {
	const rounding = 1e-9
	wanted := (float64(keep) - rounding) * floats.Sum(eigenvalues)
	for count := 1; count < len(eigenvalues); count++ {
		enough := floats.Sum(eigenvalues[:count]) >= wanted
		if keep == spec.AutoPCA {
			enough = eigenvalues[count] < 1-rounding
		}
		if enough {
			return count
		}
	}
	return len(eigenvalues)
}

// project writes the components of a dense row to dst. standard is scratch space, as long as the row.
func (p *PCA) project(dst, row []float32, standard []float64) {
	for j, x := range row {
		standard[j] = (float64(x) - p.Means[j]) / p.Deviations[j]
	}
	for c, component := range p.Components {
		dst[c] = toCell(floats.Dot(component, standard))
	}
}

// Restore returns the columns of a point given by its components.
func (p *PCA) Restore(point []float32) []float32 {
	columns := make([]float32, len(p.Means))
	for j := range columns {
		standard := 0.0
		for c, component := range p.Components {
			standard += float64(point[c]) * component[j]
		}
		columns[j] = toCell(p.Means[j] + standard*p.Deviations[j])
	}
	return columns
}

func (p *PCA) check(width int) error {
	misfit := func(row []float64) bool { return len(row) != width }
	rows := slices.Concat(p.Components, p.Loadings, [][]float64{p.Means, p.Deviations, p.Eigenvalues, p.Communalities})
	paired := len(p.Components) > 0 && len(p.Loadings) == len(p.Components)
	if !paired || slices.Contains(p.Deviations, 0) || slices.ContainsFunc(rows, misfit) {
		return errors.New("its principal components do not fit its features")
	}
	return nil
}
