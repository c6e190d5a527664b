package results

var vectorColumns = []column{
	{"user", textColumn},
	{"feature", textColumn},
	{"key", textColumn},
	{"value", numberColumn},
}

// Vectors adds the table that has a row for each entry of each vector feature. Call it before NewBlock.
func (d *Directory) Vectors(u *Users) (err error) {
	u.entries, err = d.table("vectors", vectorColumns)
	return err
}
