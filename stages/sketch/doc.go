// Package sketch holds the summaries behind distinct counts, quantiles and standard deviations.
//
// A summary's state is a byte slice of at most MaxBytes, which is stored as it is. Empty state has seen nothing.
// The bytes depend only on the values, never on their order or on how they were split up and merged. That rules out
// the usual libraries: t-digest and KLL depend on order, and so do the best estimators of HyperLogLog and CPC.
//
// Distinct, Quantiles and Moments are workspaces. A goroutine reuses one for every user, and it then allocates
// nothing. Each has the same five methods:
//
//	Add    returns a state with one more value. Like append, it may overwrite the state that it is given
//	Remove undoes an Add, or reports false if only building the state afresh would give the right bytes
//	Reset  starts a union of states, such as the periods of a window
//	Merge  adds a state to the union. The state must not change until the next Reset
//	Append writes the union as a state
//
// The remaining methods read the union. Add and Remove may discard it.
// Corrupt state gives wrong answers, but never a panic.
package sketch

// MaxBytes is the size of the largest state.
const MaxBytes = 2048
