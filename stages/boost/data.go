package boost

import (
	"slices"

	"shoal/internal/num"
)

const (
	// usualSlots is the size of histogram that the columns share out. It fits in the processor's first cache.
	usualSlots = 2048
	// A column gets from fewestBins to mostBins, unless that would take more than maxSlots.
	fewestBins, mostBins = 32, 256
	maxSlots             = 1 << 16
)

// Data is a table made ready for boosting: each value is replaced by its quantile bin, so that finding a
// split needs a histogram instead of a sort. It is immutable, and several fits may share it.
type Data struct {
	values []float32
	width  int
	// columns lists those that vary.
	columns []column
	// slots holds, row after row, each varying column's place in a histogram.
	slots []uint16
	// histogramSize is the number of bins in all columns.
	histogramSize int
}

type column struct {
	index int
	cuts  Cuts
	// first is the histogram slot of bin 0.
	first int
	bins  []uint8
}

// NewData bins a table of rows that have width values each. Values are finite, or NaN where missing.
func NewData(values []float32, width int) *Data {
	d := &Data{values: values, width: width}
	bins := min(max(usualSlots/max(d.finelyVarying(), 1), fewestBins), mostBins, max(maxSlots/width, 2))
	columns := make([]column, min(width, maxSlots/bins))
	num.Parallel(len(columns), func(j int) { columns[j] = d.binColumn(j, bins) })
	for _, c := range columns {
		if len(c.cuts) > 0 {
			c.first = d.histogramSize
			d.histogramSize += len(c.cuts) + 1
			d.columns = append(d.columns, c)
		}
	}
	d.slots = make([]uint16, d.Len()*len(d.columns))
	num.ParallelRanges(d.Len(), func(from, to int) {
		for j, c := range d.columns {
			for i := from; i < to; i++ {
				d.slots[i*len(d.columns)+j] = uint16(c.first + int(c.bins[i]))
			}
		}
	})
	return d
}

// finelyVarying counts the columns that have more than a few values. The others take little of a histogram.
func (d *Data) finelyVarying() (count int) {
	const probed, few = 256, 8
	for j := range d.width {
		var seen []float32
		for i := 0; i < d.Len() && len(seen) <= few; i += 1 + d.Len()/probed {
			x := d.values[i*d.width+j]
			if !isMissing(x) && !slices.Contains(seen, x) {
				seen = append(seen, x)
			}
		}
		count += num.OneIf(len(seen) > few)
	}
	return count
}

func (d *Data) binColumn(index, bins int) column {
	values := make([]float32, d.Len())
	for i := range values {
		values[i] = d.values[i*d.width+index]
	}
	c := column{index: index, cuts: QuantileCuts(values, bins), bins: make([]uint8, len(values))}
	for i, x := range values {
		c.bins[i] = uint8(c.cuts.Bin(x))
	}
	return c
}

// Len is the number of rows.
func (d *Data) Len() int { return len(d.values) / d.width }
