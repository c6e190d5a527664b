package console

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"shoal/pipeline"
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
			t.row("", segment(m.From, m.FromName), "→ "+segment(m.To, m.ToName), fmt.Sprint(m.Users, " ", verdict))
		}
	}
	return t.Flush()
}

func segment(id assign.ID, name string) string {
	if id == 0 {
		return "none"
	}
	return id.String() + " " + name
}

// ReplayProgress shows on standard error how far a generation has read, and the time left, until stop is called.
func ReplayProgress(ctx context.Context, p *pipeline.Pipeline, generation string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	pace, out := 500*time.Millisecond, io.Writer(os.Stderr)
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		pace, out = 10*time.Second, lineByLine{os.Stderr}
	}
	var shown sync.WaitGroup
	shown.Go(func() {
		var bar *progressbar.ProgressBar
		var before int64
		for ticks := time.Tick(pace); ctx.Err() == nil; {
			// Progress that cannot be read or drawn is no reason to stop.
			if status, err := p.Status(ctx, generation); err == nil && (status.Lag.Records > 0 || bar != nil) {
				r := status.Records
				read := r.Accepted + r.Filtered + r.Skipped + r.DeadLetters()
				if bar == nil {
					before, bar = read, progressbar.NewOptions64(status.Lag.Records, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("replaying"),
						progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("records"), progressbar.OptionClearOnFinish())
					defer func() { _ = bar.Finish() }()
				}
				bar.ChangeMax64(read - before + status.Lag.Records + 1)
				_ = bar.Set64(read - before)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	return func() { cancel(); shown.Wait() }
}

// lineByLine turns a bar's redrawing into lines, for a log.
type lineByLine struct{ io.Writer }

func (l lineByLine) Write(p []byte) (n int, err error) {
	if line := strings.TrimSpace(string(p)); line != "" {
		_, err = fmt.Fprintln(l.Writer, line)
	}
	return len(p), err
}
