package lifetime

import "math"

// The oracle fits no model. It holds Shoal to the rule that the same events give the same predictions
// live, replayed and on files.

const predictionsText = `predictions:
  returns: {chance_of: {source: orders, op: count}, within: 7d, features: [spend, bookings, silence]}
  outlay: {expected: {source: orders, op: sum, of: amount}, within: 7d, features: [spend, bookings]}
`

var predictionNames = []string{"returns", "outlay"}

func checkPredictionsAreSane(id string, features map[string]any) {
	chance, _ := features["returns"].(float64)
	outlay, _ := features["outlay"].(float64)
	if chance < 0 || chance > 1 || outlay < 0 {
		fail("predictions", "%s has the chance %v and the outlay %v", id, chance, outlay)
	}
}

// checkSamePredictions compares the live predictions with those that were fitted afresh elsewhere, by user.
// Where there is now too little to learn from, the live generation keeps its last model, and the other has none.
// It returns the names of such predictions.
func (l *life) checkSamePredictions(elsewhere string, others map[string]map[string]any) (unfitted []string) {
	for _, name := range predictionNames {
		fitted := false
		for _, features := range others {
			fitted = fitted || features[name] != nil
		}
		if !fitted {
			unfitted = append(unfitted, name)
			continue
		}
		for _, id := range l.knownKeys() {
			live, other := l.users[id].Features[name], others[id][name]
			if !samePrediction(live, other) {
				fail("promise 3, predictions", "%s of %s is %v live, and %v %s", name, id, live, other, elsewhere)
			}
		}
	}
	return unfitted
}

func samePrediction(a, b any) bool {
	x, hasX := a.(float64)
	y, hasY := b.(float64)
	return hasX == hasY && math.Abs(x-y) <= 1e-6*max(x, 1)
}
