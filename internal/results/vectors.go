package results

import "shoal/stages/feature"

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

func (b *Block) addVectors(user string, v *feature.Values) {
	for _, c := range b.users.vectors {
		addEntries(b.entries, user, c.Name, v.Vectors[c.Index])
	}
}

func addEntries(out rows, user, name string, vector []feature.Entry) {
	for _, entry := range vector {
		out.text(user)
		out.text(name)
		out.text(entry.Key)
		out.number(entry.Value)
	}
}
