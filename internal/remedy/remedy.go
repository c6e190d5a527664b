// Package remedy owns the command line's advice on the library's errors. The library names a cause and a kind of
// remedy, and only this package knows the flags that apply it.
package remedy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/stages/decode"
)

var advice = map[control.Remedy]string{
	control.RebuildFromRest: "restore Redis from a backup, or pass --accept-gap=LOSSES to rebuild from what is left",
	control.RebuildFromArchives: "restore Redis from a backup, or rebuild it with " +
		"`shoal replay --generation NEW-NAME FILES --cutover TIME` and then start Shoal, " +
		"or pass --accept-gap=LOSSES to rebuild without them",
	control.SucceedFromRest: "pass --accept-gap=LOSSES to start from what the topics hold; if you have archive files, " +
		"then replay them and promote before consumers move to this pipeline",
	control.UndoPromotion: "restore a later backup, or empty Redis to rebuild the promoted generation, " +
		"or pass --accept-gap=LOSSES to go on from the earlier one",
	control.ChooseSpec:         "start Shoal with the edited spec, or `shoal apply` the one that you want",
	control.SupplySameArchives: "give those files as well, or pass --accept-gap to build without them",
	control.SkipLostRecords:    "records have been lost, and --accept-gap=LOSSES carries on without them",
	control.SupplyArchives: "pass --carry to keep the aggregates that the edit leaves unchanged, " +
		"give archive files and --cutover, or pass --accept-gap to build from what is left",
	control.RetryDeadLetters: "run `shoal dead-letters --retry` first",
	control.ApplyFirst:       "run `shoal apply` first",
	control.ReplayToTheEnd:   "replay without --until",
	control.ReplayAndPromote: "with the old spec running, use `shoal replay --generation NAME`, " +
		"`shoal diff --generation NAME` and `shoal promote --generation NAME`",
}

// Add ends an error with what an operator can type to get past it, if there is anything.
func Add(err error) error {
	if remediable, ok := errors.AsType[*control.RemediableError](err); ok {
		losses := strings.Join(remediable.Losses, ",")
		return fmt.Errorf("%w; %s", err, strings.ReplaceAll(advice[remediable.Remedy], "LOSSES", losses))
	}
	if changed, ok := errors.AsType[*kafka.TopicChangedError](err); ok {
		return fmt.Errorf("%w; restart with --accept-topic %[2]s=new%[3]s to count all that it now holds, "+
			"or %[2]s=mirror%[3]s if it holds the old records at their old offsets",
			err, changed.Topic, admin.RecreationSuffix(changed.Now))
	}
	if missing, ok := errors.AsType[*decode.MissingColumnError](err); ok {
		return fmt.Errorf("%w; name the right one, as in %s", err, Remap(missing.Field, cmp.Or(missing.Nearest, "COLUMN")))
	}
	if err != nil && strings.Contains(err.Error(), "executing the script can't run this command") { // before Redis 7.2
		return fmt.Errorf("%w; Redis's ACL denies a command, which `ACL LOG` names", err)
	}
	return err
}

// Remap is what a user types to have a field read from another column.
func Remap(field, column string) string { return fmt.Sprintf("--map %s=%.60s", field, column) }
