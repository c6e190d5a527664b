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
		for _, entry := range v.Vectors[c.Index] {
			b.entries.text(user)
			b.entries.text(c.Name)
			b.entries.text(entry.Key)
			b.entries.number(entry.Value)
		}
	}
}
