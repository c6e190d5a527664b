package assign

import "shoal/stages/method"

// Probabilities returns a classifier's classes, and their probabilities for the user whom Assign was last given.
// They are valid until the next call of Assign. Both are nil for any other slot, or a user with no segment.
func (a *Assigner) Probabilities(slot int) (classes []string, probabilities []float64) {
	b := a.slots[slot]
	if b == nil || b.latest == 0 {
		return nil, nil
	}
	chooser, ok := b.parts[0].chooser.(method.Probabilistic)
	if !ok {
		return nil, nil
	}
	return chooser.Probabilities()
}
