package results

import (
	"errors"

	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
)

// Users is the tables that have rows for each user.
type Users struct {
	assignments, features table
	scalars               feature.Schema
	slots                 []string
	set                   *assign.Set
	offers                table
	rules                 *describe.Offers
}

// Users adds the assignments and features tables. slots names the segmentations in the order
// of the ids given to Block.Add. set names the segments, and is nil when there is no model.
func (d *Directory) Users(schema feature.Schema, slots []string, set *assign.Set) (*Users, error) {
	u := &Users{slots: slots, set: set}
	columns := []column{{name: "user"}}
	for _, c := range schema {
		switch c.Kind {
		case feature.Number:
			columns = append(columns, column{c.Name, numberColumn})
		case feature.Text:
			columns = append(columns, column{c.Name, textColumn})
		case feature.Vector:
			continue
		}
		u.scalars = append(u.scalars, c)
	}
	var err error
	if u.assignments, err = d.table("assignments", []column{{name: "user"}, {name: "segmentation"}, {name: "segment"}, {name: "name"}}); err != nil {
		return nil, err
	}
	u.features, err = d.table("features", columns)
	return u, err
}

// Offers adds the table of each user's best offers under the rules. Call it before NewBlock.
func (d *Directory) Offers(u *Users, rules *describe.Offers) (err error) {
	u.rules = rules
	u.offers, err = d.table("offers", []column{{name: "user"}, {"rank", integerColumn}, {name: "product"}, {"confidence", numberColumn}, {"lift", numberColumn}})
	return err
}

// Block encodes users in memory until it is flushed. Several goroutines may each fill a block
// of their own, but only one at a time may flush.
type Block struct {
	users                 *Users
	assignments, features rows
	offers                rows
	offerer               *describe.Offerer
	labels                []map[assign.ID]label
}

type label struct{ id, name string }

// NewBlock returns an empty block. Flush it every thousand users or so, and at the end.
func (u *Users) NewBlock() *Block {
	b := &Block{users: u, assignments: u.assignments.newRows(), features: u.features.newRows()}
	if u.rules != nil {
		b.offers, b.offerer = u.offers.newRows(), u.rules.NewOfferer(u.slots)
	}
	for range u.slots {
		b.labels = append(b.labels, map[assign.ID]label{})
	}
	return b
}

// Add writes a user's segments, and their features and offers unless v is nil. It keeps none of its arguments.
func (b *Block) Add(user string, v *feature.Values, segments []assign.ID) {
	for slot, id := range segments {
		if id == 0 {
			continue
		}
		segment := b.label(slot, id)
		b.assignments.text(user)
		b.assignments.text(b.users.slots[slot])
		b.assignments.text(segment.id)
		b.assignments.text(segment.name)
	}
	if v == nil {
		return
	}
	b.features.text(user)
	for _, c := range b.users.scalars {
		if c.Kind == feature.Number {
			b.features.number(v.Numbers[c.Index])
		} else {
			b.features.text(v.Texts[c.Index])
		}
	}
	if b.offerer != nil {
		for i, offer := range b.offerer.Best(segments, v) {
			b.offers.text(user)
			b.offers.number(float64(i + 1))
			b.offers.text(offer.Product)
			b.offers.number(float64(offer.Confidence))
			b.offers.number(float64(offer.Lift))
		}
	}
}

func (b *Block) label(slot int, id assign.ID) label {
	l, ok := b.labels[slot][id]
	if !ok {
		l.id = id.String()
		if set := b.users.set; set != nil {
			l.name = set.Name(b.users.slots[slot], id)
		}
		b.labels[slot][id] = l
	}
	return l
}

// Flush appends the block's users to the files and empties it.
func (b *Block) Flush() error {
	err := errors.Join(b.assignments.flush(), b.features.flush())
	if err == nil && b.offers != nil {
		err = b.offers.flush()
	}
	return err
}
