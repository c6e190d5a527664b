package results

import (
	"time"

	"shoal/stages/assign"
)

var enteredColumns = []column{
	{"user", textColumn},
	{"segmentation", textColumn},
	{"segment", textColumn},
	{"entered_at", timeColumn},
	{"previous", textColumn},
	{"previous_name", textColumn},
}

// Entered adds the table of when each user entered each of their segments. Call it before NewBlock.
func (d *Directory) Entered(u *Users) (err error) {
	u.entered, err = d.table("entered", enteredColumns)
	return err
}

// AddEntered writes one row of that table. at is zero if it is unknown, and previous is 0 if there was none.
func (b *Block) AddEntered(user string, slot int, segment, previous assign.ID, at time.Time) {
	segmentation := b.users.slots[slot]
	b.entered.text(user)
	b.entered.text(segmentation)
	b.entered.text(segment.String())
	b.entered.time(at)
	b.entered.text(previous.String())
	b.entered.text(b.users.set.Name(segmentation, previous))
}
