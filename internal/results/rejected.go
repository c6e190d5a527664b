package results

// Rejection is a record that could not be read.
type Rejection struct {
	File  string
	Line  int
	Cause string
}

// Rejected adds the table of rejected records, and returns the function that appends to it.
func (d *Directory) Rejected() (func([]Rejection) error, error) {
	t, err := d.table("rejected", []column{{name: "file"}, {"line", integerColumn}, {name: "cause"}})
	if err != nil {
		return nil, err
	}
	out := t.newRows()
	return func(rejections []Rejection) error {
		for _, r := range rejections {
			out.text(r.File)
			out.number(float64(r.Line))
			out.text(r.Cause)
		}
		return out.flush()
	}, nil
}
