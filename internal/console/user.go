package console

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"shoal/internal/codec"
	"shoal/internal/summary"
	"shoal/pipeline/query"
)

// User prints one user's segments, reasons, offers and features.
func User(w io.Writer, view *query.View, u *query.User) error {
	t := newTable(w)
	t.row(fmt.Sprintf("User %s at %s, version %d", u.User, moment(u.At), u.Version))
	t.row()
	if len(u.Segments) == 0 {
		t.row("In no segment.")
	}
	for _, name := range view.Generation.Slots {
		if id, ok := u.Segments[name]; ok {
			t.row(name, id, u.Names[name])
			if chances := u.Probabilities[name]; chances != nil {
				t.row("", "", "  probabilities: "+Value(chances))
			}
			if entered := u.Entered[name]; !entered.At.IsZero() {
				t.row("", "", "  "+since(entered))
			}
			for _, reason := range u.Why[name] {
				value, typical := Value(reason.Value), Value(reason.Typical)
				t.row("", "", fmt.Sprintf("  %s %s, typically %s", reason.Feature, value, typical))
			}
			if move, waits := u.Pending[name]; waits {
				target := cmp.Or(strings.TrimSpace(move.To.String()+" "+move.Name), "no segment")
				t.row("", "", fmt.Sprintf("  pending: moves to %s at %s, if that stays right", target, moment(move.Due)))
			}
		}
	}
	for _, offer := range u.Offers {
		t.row("offer", "", summary.Offer(offer))
	}
	t.row()
	for _, column := range view.Plan.Schema() {
		t.row(column.Name, Value(u.Features[column.Name]))
	}
	return t.Flush()
}

func since(e query.Entered) string {
	if e.Previous == 0 {
		return "since " + moment(e.At)
	}
	return strings.TrimSpace("since " + moment(e.At) + ", before that in " + segment(e.Previous, e.PreviousName))
}

// Value words a feature's value, with a vector's largest entries first.
func Value(value any) string {
	switch v := value.(type) {
	case nil:
		return "-"
	case float64:
		return codec.Rounded(v, 4)
	case map[string]float64:
		const shown = 8
		keys := slices.SortedFunc(maps.Keys(v), func(a, b string) int {
			return cmp.Or(cmp.Compare(v[b], v[a]), cmp.Compare(a, b))
		})
		var entries []string
		for _, key := range keys[:min(len(keys), shown)] {
			entries = append(entries, key+" "+Value(v[key]))
		}
		if len(keys) > shown {
			entries = append(entries, fmt.Sprintf("and %d more", len(keys)-shown))
		}
		return cmp.Or(strings.Join(entries, ", "), "-")
	}
	return fmt.Sprint(value)
}
