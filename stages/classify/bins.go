package classify

import (
	"shoal/internal/num"
	"shoal/stages/boost"
)

const maxBins = 256

// binned is a table with each value replaced by the number of its quantile bin, so that finding a
// split needs a histogram instead of a sort.
type binned struct {
	columns [][]uint8
	cuts    []boost.Cuts
}

func binTable(t Table) *binned {
	b := &binned{make([][]uint8, len(t.Columns)), make([]boost.Cuts, len(t.Columns))}
	num.Parallel(len(t.Columns), func(j int) {
		values := t.column(j)
		b.cuts[j] = boost.QuantileCuts(values, maxBins)
		b.columns[j] = make([]uint8, len(values))
		for i, x := range values {
			b.columns[j][i] = uint8(b.cuts[j].Bin(x))
		}
	})
	return b
}

func (t Table) column(j int) []float32 {
	values := make([]float32, t.Len())
	for i := range values {
		values[i] = t.Values[i*len(t.Columns)+j]
	}
	return values
}
