package results

import (
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
)

var assignmentColumns = []column{
	{"user", textColumn},
	{"segmentation", textColumn},
	{"segment", textColumn},
	{"name", textColumn},
}

var offerColumns = []column{
	{"user", textColumn},
	{"rank", integerColumn},
	{"product", textColumn},
	{"confidence", numberColumn},
	{"lift", numberColumn},
}

// Users is the tables that have rows for each user.
type Users struct {
	assignments, features table
	schema                splitSchema
	slots                 []string
	set                   *assign.Set
	offers                table
	rules                 *describe.Offers
	entries, entered      table
	probabilities         table
}

// Users adds the assignments and features tables. slots names the segmentations in the order
// of the ids given to Block.Add. set names the segments, and is nil when there is no model.
func (d *Directory) Users(schema feature.Schema, slots []string, set *assign.Set) (*Users, error) {
	u := &Users{schema: splitFeatures(schema), slots: slots, set: set}
	var err error
	u.assignments, err = d.table("assignments", assignmentColumns)
	if err != nil {
		return nil, err
	}
	u.features, err = d.table("features", u.schema.columnsAfter(column{name: "user"}))
	if err != nil {
		return nil, err
	}
	return u, d.addProbabilities(u)
}

// Offers adds the table of each user's best offers under the rules. Call it before NewBlock.
func (d *Directory) Offers(u *Users, rules *describe.Offers) (err error) {
	u.rules = rules
	u.offers, err = d.table("offers", offerColumns)
	return err
}

// Block encodes users in memory until it is flushed. Several goroutines may each fill a block
// of their own, but only one at a time may flush.
type Block struct {
	users                    *Users
	assignments, features    rows
	offers, entries, entered rows
	probabilities            rows
	offerer                  *describe.Offerer
	// These hold the ending of each segment's rows, by slot, and of each offer's.
	segmentEndings []map[assign.ID]func()
	offerEndings   map[rankedOffer]func()
}

type rankedOffer struct {
	rank             int
	product          string
	confidence, lift float64
}

// NewBlock returns an empty block. Flush it every thousand users or so, and at the end.
func (u *Users) NewBlock() *Block {
	b := &Block{users: u, assignments: u.assignments.newRows(), features: u.features.newRows()}
	if u.rules != nil {
		b.offers = u.offers.newRows()
		b.offerer = u.rules.NewOfferer(u.slots)
		b.offerEndings = map[rankedOffer]func(){}
	}
	if u.entries != nil {
		b.entries = u.entries.newRows()
	}
	if u.entered != nil {
		b.entered = u.entered.newRows()
	}
	if u.probabilities != nil {
		b.probabilities = u.probabilities.newRows()
	}
	for range u.slots {
		b.segmentEndings = append(b.segmentEndings, map[assign.ID]func(){})
	}
	return b
}

// Add writes a user's segments, and their features and offers unless v is nil. It keeps none of its arguments.
func (b *Block) Add(user string, v *feature.Values, segments []assign.ID) {
	for slot, id := range segments {
		if id != 0 {
			b.assignments.text(user)
			b.endSegment(slot, id)
		}
	}
	if v == nil {
		return
	}
	b.features.text(user)
	b.users.schema.addScalars(b.features, v)
	if b.entries != nil {
		b.users.schema.addVectors(b.entries, user, v)
	}
	if b.offerer != nil {
		for i, offer := range b.offerer.Best(segments, v) {
			b.offers.text(user)
			b.endOffer(rankedOffer{i + 1, offer.Product, float64(offer.Confidence), float64(offer.Lift)})
		}
	}
}

func (b *Block) endSegment(slot int, id assign.ID) {
	end := b.segmentEndings[slot][id]
	if end == nil {
		segmentation := b.users.slots[slot]
		segment, name := id.String(), b.users.set.Name(segmentation, id)
		end = b.assignments.ending(func(r rows) {
			r.text(segmentation)
			r.text(segment)
			r.text(name)
		})
		b.segmentEndings[slot][id] = end
	}
	end()
}

func (b *Block) endOffer(o rankedOffer) {
	end := b.offerEndings[o]
	if end == nil {
		end = b.offers.ending(o.write)
		b.offerEndings[o] = end
	}
	end()
}

func (o rankedOffer) write(r rows) {
	r.number(float64(o.rank))
	r.text(o.product)
	r.number(o.confidence)
	r.number(o.lift)
}

// Flush appends the block's users to the files and empties it.
func (b *Block) Flush() error {
	for _, table := range []rows{b.assignments, b.features, b.offers, b.entries, b.entered, b.probabilities} {
		if table == nil {
			continue
		}
		if err := table.flush(); err != nil {
			return err
		}
	}
	return nil
}
