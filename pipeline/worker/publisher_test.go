package worker

import (
	"fmt"
	"strings"
	"testing"

	"shoal/pipeline/kafka"
	"shoal/state"
)

// runTranscript plays lines of the form "step => what the publisher then says". The changes topic is in term 1.
func runTranscript(t *testing.T, transcript string) {
	t.Helper()
	p := publisher{current: state.Publication{Topic: "changes", Term: 1}}
	var found gap
	for line := range strings.Lines(strings.TrimSpace(transcript)) {
		step, want, _ := strings.Cut(line, "=>")
		step = strings.TrimSpace(step)
		var a, b int64
		var word, got string
		is := func(format string, into ...any) bool {
			_, err := fmt.Sscanf(step, format, into...)
			return err == nil
		}
		switch {
		case is("resume %s in term %d at %d", &word, &a, &b):
			p.live = word == "live"
			p.resume(state.Publication{Topic: "changes", Term: a}, b)
		case is("land %d at %d", &a, &b):
			p.landed(b, int(a))
		case is("inspect %d to %d with %s rows", &a, &b, &word):
			var due bool
			found, due = p.inspect(kafka.Span{Start: a, End: b}, readiness{word != "no", word == "current"})
			got = describeGap(found, due)
		case step == "begin repair":
			p.beginRepair(found)
		case step == "finish repair":
			p.finishRepair()
		default:
			t.Fatalf("unknown step %q", step)
		}
		if got == "" {
			got = describePublisher(&p)
		}
		if got != strings.TrimSpace(want) {
			t.Fatalf("%s => %s, want %s", step, got, want)
		}
	}
}

func describeGap(g gap, due bool) string {
	switch {
	case !due:
		return "nothing to do"
	case g.whole:
		return fmt.Sprintf("%s of all, %d to %d", g.cause, g.from, g.to)
	}
	return fmt.Sprintf("%s of %d to %d", g.cause, g.from, g.to)
}

func describePublisher(p *publisher) string {
	text := fmt.Sprint("accounted ", p.accounted)
	if p.silent() {
		text += ", silent"
	}
	if p.mustInspect() {
		text += ", must inspect"
	}
	return text
}

func TestBatchesThatLandOnTheTailNeedNoRepair(t *testing.T) {
	runTranscript(t, `
		resume live in term 1 at 10        => accounted 10
		land 3 at 10                       => accounted 13
		land 1 at 13                       => accounted 14
		inspect 0 to 14 with current rows  => nothing to do`)
}

func TestARepeatIsAGapAndACrashWouldRepeatItsRepair(t *testing.T) {
	runTranscript(t, `
		resume live in term 1 at 10        => accounted 10
		land 3 at 13                       => accounted 10, must inspect
		inspect 0 to 16 with current rows  => resync of 10 to 16
		begin repair                       => accounted 10
		land 2 at 16                       => accounted 10
		finish repair                      => accounted 18
		inspect 0 to 18 with current rows  => nothing to do`)
}

func TestALateWriteDuringARepairIsRepairedNext(t *testing.T) {
	runTranscript(t, `
		resume live in term 1 at 10        => accounted 10
		inspect 0 to 12 with current rows  => resync of 10 to 12
		begin repair                       => accounted 10
		land 2 at 15                       => accounted 10
		finish repair                      => accounted 12, must inspect
		inspect 0 to 17 with current rows  => resync of 12 to 17`)
}

func TestATruncatedPartitionIsComparedWhole(t *testing.T) {
	runTranscript(t, `
		resume live in term 1 at 10        => accounted 10
		inspect 0 to 7 with stale rows     => resync of all, 0 to 7
		inspect 12 to 20 with stale rows   => resync of all, 12 to 20`)
}

func TestAPromotedShardIsSilentUntilItIsCurrent(t *testing.T) {
	runTranscript(t, `
		resume live in term 0 at 0         => accounted 0, silent
		inspect 5 to 40 with stale rows    => nothing to do
		inspect 5 to 40 with current rows  => promotion of all, 5 to 40
		begin repair                       => accounted 0
		land 2 at 40                       => accounted 0
		finish repair                      => accounted 42`)
}

func TestAnEmptyShardOnAnEmptyTopicNeedNotWait(t *testing.T) {
	runTranscript(t, `
		resume live in term 0 at 0         => accounted 0, silent
		inspect 0 to 0 with stale rows     => nothing to do
		inspect 0 to 0 with no rows        => promotion of all, 0 to 0`)
}

func TestACandidateNeverPublishes(t *testing.T) {
	runTranscript(t, `
		resume candidate in term 1 at 10   => accounted 10, silent
		inspect 0 to 40 with current rows  => nothing to do`)
}
