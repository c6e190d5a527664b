package evaluate

import "fmt"

// Remedy is a change of settings that gets past an error. The command line says which flag makes it.
type Remedy int

// The remedies.
const (
	FewerFolds Remedy = iota + 1
	FewerDays
	ShuffleRows
	OtherSMOTESizes
	OtherThinShares
)

// RemediableError is an error that a Remedy gets past.
type RemediableError struct {
	error
	Remedy Remedy
}

func (r Remedy) errorf(format string, args ...any) error {
	return &RemediableError{fmt.Errorf(format, args...), r}
}
