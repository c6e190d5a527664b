package console

import (
	"fmt"
	"io"
	"strings"

	"shoal/stages/assign"
	"shoal/stages/compare"
)

// Diff prints the differences between two generations.
func Diff(w io.Writer, d *compare.Diff) error {
	t := newTable(w)
	t.row(fmt.Sprintf("%s → %s: %d users", d.From, d.To, d.Users))
	if d.FeaturesAgree {
		t.row("Every shared feature agrees for every user.")
	}
	if !d.ClocksAgree {
		t.row(fmt.Sprintf("The clocks differ: %s in %s, and %s in %s.", moment(d.FromClock), d.From, moment(d.ToClock), d.To))
	}
	counted := func(label string, c compare.Count) {
		if c.Users > 0 {
			t.row(label, fmt.Sprint(c.Users, " users"), "such as "+strings.Join(c.Examples, ", "))
		}
	}
	counted("only in "+d.From, d.OnlyFrom)
	counted("only in "+d.To, d.OnlyTo)
	for _, f := range d.Features {
		counted(f.Feature+" differs", f.Count)
	}
	if len(d.AddedFeatures) > 0 {
		t.row("New features: " + strings.Join(d.AddedFeatures, ", "))
	}
	if len(d.RemovedFeatures) > 0 {
		t.row("Removed features: " + strings.Join(d.RemovedFeatures, ", "))
	}
	for _, s := range d.Segmentations {
		t.row()
		t.row(fmt.Sprintf("%s: %d users would move", s.Name, s.Moved))
		for _, m := range s.Moves {
			verdict := "move, such as " + strings.Join(m.Examples, ", ")
			if m.Same {
				verdict = "stay"
			}
			to := segment(m.To, m.ToName)
			if m.To != 0 {
				to = d.To + "'s " + to
			}
			t.row("", segment(m.From, m.FromName), "→ "+to, fmt.Sprint(m.Users, " ", verdict))
		}
	}
	if len(d.Segmentations) > 0 {
		t.row()
		t.row(d.To + "'s ids are provisional. Where users stay, a promotion gives their segment the id on the left.")
	}
	return t.Flush()
}

func segment(id assign.ID, name string) string {
	if id == 0 {
		return "none"
	}
	return id.String() + " " + name
}
