package results

// Predictions adds the table of a classifier's label for each row, counted from 1.
func (d *Directory) Predictions(labels []string) error {
	t, err := d.table("predictions", []column{{"row", integerColumn}, {name: "label"}})
	if err != nil {
		return err
	}
	out := t.newRows()
	for i, label := range labels {
		out.number(float64(i + 1))
		out.text(label)
	}
	return out.flush()
}
