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

	"shoal/pipeline/query"
)

// Steps returns the function that advances a progress bar on standard error, or nil when that is no terminal.
func Steps(name string, steps int) func() {
	if !stderrIsTerminal() {
		return nil
	}
	bar := progressbar.NewOptions(steps,
		progressbar.OptionSetDescription(name),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
	return func() { _ = bar.Add(1) } // a bar that cannot be drawn is no reason to stop
}

func stderrIsTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// ReplayProgress shows on standard error how far a generation has read, and the time left, until stop is called.
func ReplayProgress(ctx context.Context, reader *query.Reader, generation string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	pace := 500 * time.Millisecond
	bar := replayBar{out: os.Stderr}
	if !stderrIsTerminal() {
		pace = 10 * time.Second
		bar.out = lineByLine{os.Stderr}
	}
	var shown sync.WaitGroup
	shown.Go(func() {
		defer bar.finish()
		ticks := time.Tick(pace)
		for ctx.Err() == nil {
			// Progress that cannot be read or drawn is no reason to stop.
			status, err := reader.Status(ctx, generation)
			if err == nil {
				r := status.Records
				bar.draw(r.Accepted+r.Filtered+r.Skipped+r.DeadLetters(), status.Lag.Records)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		shown.Wait()
	}
}

// replayBar appears once there is something left to read.
type replayBar struct {
	out        io.Writer
	bar        *progressbar.ProgressBar
	readBefore int64
}

func (b *replayBar) draw(read, left int64) {
	if b.bar == nil && left == 0 {
		return
	}
	if b.bar == nil {
		b.readBefore = read
		b.bar = progressbar.NewOptions64(left,
			progressbar.OptionSetWriter(b.out),
			progressbar.OptionSetDescription("replaying"),
			progressbar.OptionShowCount(),
			progressbar.OptionShowIts(),
			progressbar.OptionSetItsString("records"),
			progressbar.OptionClearOnFinish(),
		)
	}
	b.bar.ChangeMax64(read - b.readBefore + left + 1) // a full bar would clear itself
	_ = b.bar.Set64(read - b.readBefore)
}

func (b *replayBar) finish() {
	if b.bar != nil {
		_ = b.bar.Finish()
	}
}

// lineByLine turns a bar's redrawing into lines, for a log.
type lineByLine struct{ out io.Writer }

func (l lineByLine) Write(p []byte) (n int, err error) {
	line := strings.TrimSpace(string(p))
	if line != "" {
		_, err = fmt.Fprintln(l.out, line)
	}
	return len(p), err
}
