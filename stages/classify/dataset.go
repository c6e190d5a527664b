package classify

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
	"shoal/stages/boost"
)

// rareRows is how many of each class's rows a bounded sample keeps whatever their age.
const rareRows = 200

// dataset is a training set with its bags, and the views of it that learners share. It is not safe for concurrent use.
type dataset struct {
	Table
	labelled
	seed uint64
	// bags holds how often each bag drew each row, and lacking the bags that left out each row's user.
	bags        [][]uint8
	lacking     [][]int
	totalWeight float64
	// sizes holds each class's weight, and balance the factor that would make them equal.
	sizes, balance []float64

	fineBins     func() *binned
	boostingData func() *boost.Data
	xLogX        func() []float64
	scalings     map[view]scaled
	expansions   map[view]expansion
}

// labelled is all that is known about some rows, their values apart.
type labelled struct {
	classes int
	classOf []uint8
	users   []uint64
	// weights are at most 1.
	weights []float64
}

func (l labelled) pick(rows []int) labelled {
	return labelled{l.classes, pickOptional(l.classOf, rows), pickOptional(l.users, rows), pickOptional(l.weights, rows)}
}

// bounded returns, in order, about limit rows at most: the heaviest, with some of every class.
func (l labelled) bounded(limit int) []int {
	rows := num.Sequence[int](len(l.classOf))
	if len(rows) <= limit {
		return rows
	}
	slices.SortStableFunc(rows, func(a, b int) int {
		return cmp.Or(cmp.Compare(l.weights[b], l.weights[a]), cmp.Compare(l.users[a], l.users[b]))
	})
	var kept []int
	counts := make([]int, l.classes)
	for rank, row := range rows {
		counts[l.classOf[row]]++
		if rank < limit || counts[l.classOf[row]] <= min(rareRows, limit/l.classes) {
			kept = append(kept, row)
		}
	}
	slices.Sort(kept)
	return kept
}

// label numbers the examples' classes and users, and weighs the examples by age.
func label(e Examples, classes []string, halfLife int64) labelled {
	l := labelled{len(classes), make([]uint8, e.Len()), make([]uint64, e.Len()), make([]float64, e.Len())}
	for i, name := range e.Labels {
		l.classOf[i], l.users[i], l.weights[i] = uint8(slices.Index(classes, name)), userKey(e.Users, i), 1
	}
	if len(e.Times) > 0 {
		l.fade(e.Times, halfLife)
	}
	return l
}

// userKey hashes the user of a row. Where there are no users, each row is one.
func userKey(users []string, row int) uint64 {
	if len(users) == 0 {
		return num.Mix(uint64(row))
	}
	return xxhash.Sum64String(users[row])
}

// fade halves weights for each half-life. Age counts from a class's newest few dozen labels, not from
// now, so that neither a pause in labelling nor the first label after it wipes out what is known.
func (l labelled) fade(times []int64, halfLife int64) {
	const unfaded = 50
	byClass := make([][]int64, l.classes)
	for i, class := range l.classOf {
		byClass[class] = append(byClass[class], times[i])
	}
	for _, times := range byClass {
		slices.Sort(times)
	}
	for i, class := range l.classOf {
		since := byClass[class][max(0, len(byClass[class])-unfaded)]
		l.weights[i] = math.Exp2(-max(0, float64(since)-float64(times[i])) / float64(halfLife))
	}
}

func newDataset(t Table, l labelled, bags int, seed uint64) *dataset {
	d := &dataset{
		Table: t, labelled: l, seed: seed, bags: drawBags(l.users, l.weights, bags, seed),
		sizes: make([]float64, l.classes), balance: make([]float64, l.classes),
		scalings: map[view]scaled{}, expansions: map[view]expansion{},
	}
	d.fillEmptyBags()
	d.findLacking()
	present := 0.0
	for i, class := range l.classOf {
		present += num.Indicator(d.sizes[class] == 0 && l.weights[i] > 0)
		d.sizes[class] += l.weights[i]
		d.totalWeight += l.weights[i]
	}
	for class, size := range d.sizes {
		if size > 0 {
			d.balance[class] = d.totalWeight / (present * size)
		}
	}
	d.fineBins = sync.OnceValue(func() *binned { return binTable(t) })
	d.boostingData = sync.OnceValue(func() *boost.Data { return boost.NewData(t.Values, len(t.Columns)) })
	d.xLogX = sync.OnceValue(d.tabulateXLogX)
	return d
}

// fillEmptyBags gives a row to any bag that drew none, as happens when there are very few users.
func (d *dataset) fillEmptyBags() {
	for bag, draws := range d.bags {
		if slices.Max(draws) == 0 {
			draws[bag%len(draws)] = 1
		}
	}
}

func (d *dataset) findLacking() {
	d.lacking = make([][]int, d.Len())
	for i := range d.lacking {
		for bag, draws := range d.bags {
			if draws[i] == 0 {
				d.lacking[i] = append(d.lacking[i], bag)
			}
		}
		if d.lacking[i] == nil { // only after fillEmptyBags
			d.lacking[i] = []int{0}
		}
	}
}

// tabulateXLogX tabulates x·log₂x for every count of draws or bins, since entropy is made of little else.
func (d *dataset) tabulateXLogX() []float64 {
	most := maxBins
	for _, draws := range d.bags {
		total := 0
		for _, count := range draws {
			total += int(count)
		}
		most = max(most, total)
	}
	table := make([]float64, most+1)
	for x := 1; x <= most; x++ {
		table[x] = float64(x) * math.Log2(float64(x))
	}
	return table
}

func (d *dataset) shape() shape { return shape{len(d.Columns), d.classes, len(d.bags)} }

// drawn returns the rows that a bag holds.
func (d *dataset) drawn(bag int) []int32 {
	return slices.DeleteFunc(num.Sequence[int32](d.Len()), func(row int32) bool { return d.bags[bag][row] == 0 })
}

// sample returns d, or a bounded part of it.
func (d *dataset) sample(limit int) *dataset {
	rows := d.bounded(limit)
	if len(rows) == d.Len() {
		return d
	}
	return newDataset(d.Pick(rows), d.pick(rows), len(d.bags), d.seed)
}

func (d *dataset) scaled(v view) scaled {
	_, ok := d.scalings[v]
	if !ok {
		d.scalings[v] = scaleTable(d.Table, d.scaler(v))
	}
	return d.scalings[v]
}

func (d *dataset) scaler(v view) scaler {
	if v != both {
		return fitScaler(d.Table, v == compressed)
	}
	return slices.Concat(d.scaled(standard).scaler, d.scaled(compressed).scaler)
}

// expanded assumes that a dataset is only ever used with one degree.
func (d *dataset) expanded(v view, degree int) expansion {
	_, ok := d.expansions[v]
	if !ok {
		d.expansions[v] = fitKernel(d.scaled(v).Table, degree, d.seed)
	}
	return d.expansions[v]
}
