package control

import "fmt"

// Remedy is a choice that an operator can make to get past an error. The command line says which flag makes it.
type Remedy int

// The remedies.
const (
	// RebuildFromRest agrees to rebuild a lost Redis from topics that retention has cut short.
	RebuildFromRest Remedy = iota + 1
	// RebuildFromArchives gives a rebuild the archive files that the lost generation had, or does without them.
	RebuildFromArchives
	// SucceedFromRest agrees to start a successor without some of its predecessor's history.
	SucceedFromRest
	// UndoPromotion agrees to go on from a backup that was made before a promotion.
	UndoPromotion
	// ChooseSpec says which spec is the current one, when a restore has lost it.
	ChooseSpec
	// SkipLostRecords carries on past records that left a topic before they were read.
	SkipLostRecords
	// SupplyArchives gives a replay the events that retention has taken, or agrees to do without them.
	SupplyArchives
	// SupplySameArchives gives a replay all the files that the earlier generation had, or agrees to do without them.
	SupplySameArchives
	// ReplayToTheEnd builds a generation with no last event time.
	ReplayToTheEnd
	// ReplayAndPromote builds a candidate from an edited spec, and switches to it.
	ReplayAndPromote
	// RetryDeadLetters counts the rejected records that can now be read.
	RetryDeadLetters
	// ApplyFirst makes an edited spec the current one.
	ApplyFirst
)

// RemediableError is an error that a Remedy gets past.
type RemediableError struct {
	Err    error
	Remedy Remedy
	// Losses are the names of those that the remedy accepts.
	Losses []string
}

func (e *RemediableError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *RemediableError) Unwrap() error { return e.Err }

// Errorf formats an error that the remedy gets past.
func (r Remedy) Errorf(format string, args ...any) error {
	return &RemediableError{Err: fmt.Errorf(format, args...), Remedy: r}
}
