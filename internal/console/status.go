// Package console prints the state of a running pipeline for people at a terminal.
package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"shoal/internal/summary"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
)

// table lines cells up, and makes users' text safe for a terminal.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{summary.NewTable(w)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = summary.Text(fmt.Sprint(cell))
	}
	_, _ = io.WriteString(t, strings.Join(texts, "\t")+"\n") // Flush reports a failed write
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "not yet"
	}
	return t.UTC().Format(time.RFC3339)
}

func pairs[V any](m map[string]V, format string) string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		texts = append(texts, fmt.Sprintf(format, key, m[key]))
	}
	return strings.Join(texts, ", ")
}

// Status prints a generation's status.
func Status(w io.Writer, s *query.Status) error {
	t := newTable(w)
	for _, hint := range s.Hints {
		t.row("Hint", hint)
	}
	for _, alarm := range s.Alarms {
		t.row("ALARM", alarm)
	}
	t.row("Pipeline", s.Pipeline+", generation "+s.Generation)
	if len(s.Generations) > 1 {
		t.row("Generations", pairs(s.Generations, "%s (%s)"))
	}
	t.row("Members", len(s.Members))
	for _, m := range s.Members {
		t.row("", fmt.Sprintf("%s has %d shards", m.Host, len(m.Shards)))
	}
	t.row("Lag", fmt.Sprintf("%d records to route, %d batches to fold", s.Lag.Records, s.Lag.Batches))
	t.row("Clock", moment(s.Clock))
	t.row("Users", s.Users)
	r := s.Records
	t.row("Records", fmt.Sprintf("%d used, %d filtered, %d skipped, %d dead letters",
		r.Accepted, r.Filtered, r.Skipped, r.DeadLetters()))
	if len(r.Rejected) > 0 {
		t.row("", pairs(r.Rejected, "%s %d"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.CompleteFrom)) {
		t.row("Feature", name+" is complete from "+moment(s.CompleteFrom[name]))
	}
	t.row("Model", modelLine(s))
	for _, note := range s.Notes {
		t.row("Note", note)
	}
	for _, loss := range s.Losses {
		t.row("Loss", fmt.Sprintf("%v (accepted for %s at %s)", loss, loss.Generation, moment(loss.AcceptedAt)))
	}
	for _, segmentation := range s.Segmentations {
		t.row()
		t.row(segmentation.Name + " (" + segmentation.Method + ")")
		for _, segment := range segmentation.Segments[:min(len(segmentation.Segments), listed)] {
			t.row("", segment.ID, segment.Size, segment.Name)
		}
		if more := len(segmentation.Segments) - listed; more > 0 {
			t.row(fmt.Sprintf("  and %d more; --json lists all", more))
		}
		if len(segmentation.ToLabel) > 0 {
			first := segmentation.ToLabel[:min(len(segmentation.ToLabel), 10)]
			t.row("  worth labelling: " + strings.Join(first, ", "))
		}
	}
	return t.Flush()
}

// listed is the most segments or entries that a list shows.
const listed = 20

func modelLine(s *query.Status) string {
	if len(s.Models) == 0 {
		return "none yet"
	}
	line := fmt.Sprintf("%d, refitted %s", s.Models[0].Number, moment(s.RefittedAt))
	if s.Pinned {
		line = fmt.Sprintf("%d, pinned", s.Models[0].Number)
	}
	for i, earlier := range s.Models[1:] {
		if i == 0 {
			line += "; also kept:"
		}
		line += fmt.Sprint(" ", earlier.Number)
	}
	return line
}

// DeadLetters prints the rejected records by cause.
func DeadLetters(w io.Writer, groups []*query.DeadLetters) error {
	t := newTable(w)
	if len(groups) == 0 {
		t.row("No dead letters.")
	}
	for _, group := range groups {
		heading := fmt.Sprintf("%d × %s in source %s", group.Count, group.Cause, group.Source)
		if group.Retried > 0 {
			heading += fmt.Sprintf(", %d retried since", group.Retried)
		}
		t.row(heading)
		for _, example := range group.Examples {
			t.row("", example.Position, example.Detail)
			t.row("", "", example.Value)
		}
	}
	return t.Flush()
}

// Needs prints the topics, groups and rights that a pipeline needs.
func Needs(w io.Writer, needs *topology.Needs) error {
	t := newTable(w)
	t.row("TOPIC", "PARTITIONS", "SETTINGS")
	for _, topic := range needs.Topics {
		t.row(topic.Name, topic.Partitions, pairs(topic.Configs, "%s=%s"))
	}
	t.row()
	t.row("GROUP")
	for _, group := range needs.Groups {
		t.row(group)
	}
	t.row()
	t.row("ACL ON", "OPERATIONS", "FOR")
	for _, acl := range needs.ACLs {
		name := acl.Name
		if acl.Prefixed {
			name += "*"
		}
		t.row(acl.Resource+" "+name, strings.Join(acl.Operations, ", "), acl.For)
	}
	t.row()
	t.row("Redis keys: " + needs.RedisKeys)
	return t.Flush()
}
