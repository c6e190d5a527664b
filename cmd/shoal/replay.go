package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"shoal/internal/console"
	"shoal/internal/files"
	"shoal/internal/scalar"
	"shoal/internal/summary"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
)

type replayFlags struct {
	request              admin.Replay
	from, cutover, until string
	offsets              map[string]int64
}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay --generation NAME [[SOURCE=]FILE…]",
		Short: "Build a candidate generation beside the live one",
		Long: "Build a candidate generation from the spec given, beside the live one, and return once it has caught up.\n" +
			"The running processes do the work, and keep it current afterwards. It publishes nothing.\n" +
			"Run the same command again to resume.",
		Args: cobra.ArbitraryArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "leave out events before `TIME`")
	flags.StringVar(&f.cutover, "cutover", "", "take events before `TIME` from the files, and the rest from the topics")
	flags.StringVar(&f.until, "until", "", "leave out events after `TIME`; such a generation cannot be promoted")
	flags.StringToInt64Var(&f.offsets, "offset", nil, "start a partition at an offset, as `TOPIC:PARTITION=OFFSET`")
	flags.IntVar(&f.request.Rate, "rate", 0, "most records to read from the topics in a second (default: no limit)")
	flags.BoolVar(&f.request.AcceptGap, "accept-gap", false,
		"build without the history that retention has taken, or that came from other archive files")
	flags.BoolVar(&f.request.Carry, "carry", false,
		"copy the aggregates that the edit leaves unchanged, and fill only the others from the topics")
	flags.BoolVar(&f.request.LatestLookups, "latest-lookups", false,
		"apply each lookup's present entries to the whole history (default: those that it had at the time)")
	cmd.MarkFlagsMutuallyExclusive("from", "cutover")
	return pipelineCommand(cmd, needsKafka|needsGeneration|takesTimeout, func(c call) error {
		if err := f.parse(c); err != nil {
			return usageError{err}
		}
		shown := 0
		err := c.Admin.StartReplay(c.ctx, f.request, func(r files.Rejected) {
			shown++
			if shown <= 20 {
				cmd.PrintErrln(summary.Text(fmt.Sprintf("%s:%d: rejected: %s", r.File, r.Line, r.Detail)))
			}
		})
		if err != nil {
			return err
		}
		stop := console.ReplayProgress(c.ctx, c.Query, c.generation)
		err = c.Admin.Wait(c.ctx, c.generation)
		stop()
		if err != nil {
			return err
		}
		status, err := c.Query.Status(c.ctx, c.generation)
		if err != nil {
			return err
		}
		next := "Next: shoal diff --generation " + c.generation
		if status.Live { // it has rebuilt a pipeline that Redis had lost
			next = "It is live."
		}
		return c.done(status, "Generation %s has caught up: %d users, %d records used, %d rejected. %s",
			c.generation, status.Users, status.Records.Accepted, status.Records.DeadLetters(), next)
	})
}

func (f *replayFlags) parse(c call) (err error) {
	r := &f.request
	r.Generation, r.Spec, r.Offsets = c.generation, c.spec, map[kafka.Partition]int64{}
	if (len(c.args) > 0) != (f.cutover != "") {
		return fmt.Errorf("archive files and --cutover TIME go together")
	}
	for text, into := range map[*string]*time.Time{&f.from: &r.Since, &f.cutover: &r.Since, &f.until: &r.Until} {
		if *text == "" {
			continue
		}
		at, ok := scalar.Time([]byte(*text), c.spec.Location())
		if !ok {
			return fmt.Errorf("%q is not a time such as 2026-03-01 or 2026-03-01T10:00:00Z", *text)
		}
		*into = time.UnixMicro(at).UTC()
	}
	for where, offset := range f.offsets {
		topic, number, _ := strings.Cut(where, ":")
		index, err := strconv.Atoi(number)
		if err != nil || offset < 0 {
			return fmt.Errorf("--offset takes TOPIC:PARTITION=OFFSET, not %s=%d", where, offset)
		}
		r.Offsets[kafka.Partition{Topic: topic, Index: index}] = offset
	}
	if len(c.args) > 0 {
		if r.Archives, err = files.Resolve(c.spec, c.args); err != nil {
			return err
		}
	}
	return r.Check()
}
