package boost

// A sum holds a gradient in its high half and a hessian in its low half, both as whole numbers. One addition then
// serves both, and sums are exact in any order (Shi et al., Quantized training of GBDTs, NeurIPS 2022).
type sum int64

func (s sum) gradient() float64 { return float64(s >> 32) }
func (s sum) hessian() float64  { return float64(uint32(s)) }

// histogram holds the sum of a node's rows in each bin of each column. Its capacity is at least maxSlots.
type histogram []sum

// histograms hands out histograms, and takes them back for the next node.
type histograms struct {
	size int
	free []histogram
}

func (p *histograms) take() histogram {
	if len(p.free) == 0 {
		const batch = 16
		memory := make([]sum, batch*p.size+maxSlots)
		for i := range batch {
			p.free = append(p.free, memory[i*p.size:][:p.size])
		}
	}
	h := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	clear(h)
	return h
}

func (p *histograms) giveBack(h histogram) {
	if h != nil {
		p.free = append(p.free, h)
	}
}

// add counts the rows. Nearly all of a fit's time is spent here.
func (h histogram) add(d *Data, rows []int32, sums []sum) {
	all := (*[maxSlots]sum)(h[:maxSlots]) // no slot can be out of its bounds, so none is checked
	width := len(d.columns)
	for _, row := range rows {
		s := sums[row]
		slots := d.slots[int(row)*width:][:width]
		j := 0
		for ; j+8 <= width; j += 8 {
			some := (*[8]uint16)(slots[j : j+8])
			all[some[0]] += s
			all[some[1]] += s
			all[some[2]] += s
			all[some[3]] += s
			all[some[4]] += s
			all[some[5]] += s
			all[some[6]] += s
			all[some[7]] += s
		}
		for _, slot := range slots[j:] {
			all[slot] += s
		}
	}
}

// subtract turns a parent's histogram into that of one child, given the other's.
func (h histogram) subtract(other histogram) {
	for i, s := range other[:len(h)] {
		h[i] -= s
	}
}
