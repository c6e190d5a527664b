package decode

import "shoal/internal/scalar"

// Notation settles what one record cannot: how its source writes numbers, money and dates.
// On a topic it is what the spec states. A file may prove more.
type Notation struct {
	// Decimal is the decimal mark of numbers in text. With 0, only plain numbers such as 1234.5 are read.
	Decimal byte
	// PlainFirst is for a file whose typed numbers are spelled plainly, so that Decimal applies only to the others.
	PlainFirst bool
	// DateOrder is for dates such as 03/04/2026 in fields that have no layout.
	DateOrder scalar.DateOrder
	// Currencies holds, by field, the sign or code that its amounts may carry.
	Currencies map[string]string
}

// firstMark is the decimal mark with which to try a number first.
func (n *Notation) firstMark() byte {
	if n.PlainFirst {
		return 0
	}
	return n.Decimal
}

func (n *Notation) value(amount scalar.Amount) (float64, bool) {
	if value, ok := amount.Value(n.firstMark()); ok {
		return value, true
	}
	return amount.Value(n.Decimal)
}

// Notation returns what the spec states.
func (s *Source) Notation() Notation {
	n := Notation{Currencies: map[string]string{}}
	if mark := s.described.Decimal; mark != "" {
		n.Decimal = mark[0]
	}
	for _, f := range s.described.Fields {
		if f.Currency != "" {
			n.Currencies[f.Name] = f.Currency
		}
	}
	return n
}

// SetNotation replaces the source's notation.
func (d *Decoder) SetNotation(n Notation) { d.notation, d.decimal = n, n.firstMark() }

// Holds reports whether the last record had a value at the path of the field in a slot.
// With `each`, it speaks of the last entry.
func (d *Decoder) Holds(slot int) bool {
	input := d.source.fields[slot].input
	return input != noInput && !d.cells.at[input].isEmpty()
}

// Written calls visit with each text that the last record had for the field in a slot, whether or not it was used.
func (d *Decoder) Written(slot int, visit func(text []byte)) {
	input := d.source.fields[slot].input
	if input == noInput {
		return
	}
	for c := range d.cells.values(d.cells.at[input]) {
		if c.isText() {
			visit(scalar.Trim(c.text))
		}
	}
}
