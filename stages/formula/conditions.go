package formula

import "slices"

// leastCases is how many tests of one variable take longer than looking its text up.
const leastCases = 4

// Conditions runs many conditions at once. Those that only ask whether one variable is some text share a lookup.
type Conditions struct {
	programs []*Program
	lookups  []lookup
	others   []int
}

// lookup lists, for each text of a variable, the conditions that then hold.
type lookup struct {
	slot  int
	cases map[string][]int
}

// NewConditions takes programs of type Bool.
func NewConditions(programs []*Program) *Conditions {
	c := &Conditions{programs: programs}
	tested := map[int]int{} // the number of cases, by slot
	isCase := func(p *Program) bool { return len(p.tests) == 1 && p.tests[0].equal }
	for _, p := range programs {
		if isCase(p) {
			tested[p.tests[0].slot]++
		}
	}
	for n, p := range programs {
		if !isCase(p) || tested[p.tests[0].slot] < leastCases {
			c.others = append(c.others, n)
			continue
		}
		test := p.tests[0]
		i := slices.IndexFunc(c.lookups, func(l lookup) bool { return l.slot == test.slot })
		if i < 0 {
			i = len(c.lookups)
			c.lookups = append(c.lookups, lookup{slot: test.slot, cases: map[string][]int{}})
		}
		c.lookups[i].cases[test.text] = append(c.lookups[i].cases[test.text], n)
	}
	return c
}

// AppendBits appends a bit for each condition, the lowest first, in whole bytes.
func (c *Conditions) AppendBits(dst []byte, e *Env) []byte {
	start := len(dst)
	for range (len(c.programs) + 7) / 8 {
		dst = append(dst, 0)
	}
	met := dst[start:]
	for _, l := range c.lookups {
		for _, n := range l.cases[string(e.Values[l.slot].Text)] {
			met[n>>3] |= 1 << (n & 7)
		}
	}
	for _, n := range c.others {
		if c.programs[n].Bool(e) {
			met[n>>3] |= 1 << (n & 7)
		}
	}
	return dst
}
