package boost

import "math"

// slope holds the first and second derivatives of a row's weighted loss with respect to its score.
type slope struct{ gradient, hessian float32 }

// Loss says what the scores mean and how wrong they are. Scores and slopes are indexed by output, then row.
type Loss interface {
	outputs() int
	// differentiate writes the slopes of the given rows.
	differentiate(rows []int32, weights []float32, scores [][]float64, slopes [][]slope)
	of(row int32, scores [][]float64) float64
}

// Logistic holds a target of 0 or 1 for each row. The score is the log-odds of 1.
type Logistic []float32

// Sigmoid turns log-odds into a probability.
func Sigmoid(score float64) float64 { return 1 / (1 + math.Exp(-score)) }

func (Logistic) outputs() int { return 1 }

func (l Logistic) differentiate(rows []int32, weights []float32, scores [][]float64, slopes [][]slope) {
	for _, row := range rows {
		p := float32(Sigmoid(scores[0][row]))
		slopes[0][row] = slope{weights[row] * (p - l[row]), weights[row] * p * (1 - p)}
	}
}

func (l Logistic) of(row int32, scores [][]float64) float64 {
	score := scores[0][row]
	return max(score, 0) + math.Log1p(math.Exp(-math.Abs(score))) - float64(l[row])*score
}

// Tweedie holds an amount for each row, which is often 0 and never less. The score is the logarithm of its mean,
// and its variance is taken to grow as the mean to the power 1.5 (Jørgensen, 1987).
type Tweedie []float32

func (Tweedie) outputs() int { return 1 }

func (l Tweedie) differentiate(rows []int32, weights []float32, scores [][]float64, slopes [][]slope) {
	for _, row := range rows {
		root := float32(math.Exp(scores[0][row] / 2))
		ratio := l[row] / root
		slopes[0][row] = slope{weights[row] * (root - ratio), weights[row] * (root + ratio) / 2}
	}
}

func (l Tweedie) of(row int32, scores [][]float64) float64 {
	root := math.Exp(scores[0][row] / 2)
	return 2 * (root + float64(l[row])/root)
}

// Squared holds any number for each row. The score is its mean.
type Squared []float32

func (Squared) outputs() int { return 1 }

func (l Squared) differentiate(rows []int32, weights []float32, scores [][]float64, slopes [][]slope) {
	for _, row := range rows {
		slopes[0][row] = slope{weights[row] * (float32(scores[0][row]) - l[row]), weights[row]}
	}
}

func (l Squared) of(row int32, scores [][]float64) float64 {
	miss := scores[0][row] - float64(l[row])
	return miss * miss / 2
}

// Softmax holds the class of each row. Each class has a score, whose exponential is in proportion to its probability.
type Softmax struct {
	Classes int
	ClassOf []uint8
}

func (l Softmax) outputs() int { return l.Classes }

func (l Softmax) differentiate(rows []int32, weights []float32, scores [][]float64, slopes [][]slope) {
	shares := make([]float64, l.Classes)
	for _, row := range rows {
		total := l.exponentiate(shares, row, scores)
		for class, share := range shares {
			p := float32(share / total)
			slopes[class][row] = slope{weights[row] * p, weights[row] * p * (1 - p)}
		}
		slopes[l.ClassOf[row]][row].gradient -= weights[row]
	}
}

func (l Softmax) of(row int32, scores [][]float64) float64 {
	var room [math.MaxUint8 + 1]float64
	shares := room[:l.Classes]
	total := l.exponentiate(shares, row, scores)
	return math.Log(total / max(shares[l.ClassOf[row]], 1e-300))
}

// exponentiate writes numbers in proportion to the row's probabilities, and returns their total.
func (l Softmax) exponentiate(shares []float64, row int32, scores [][]float64) (total float64) {
	top := scores[0][row]
	for _, output := range scores {
		top = max(top, output[row])
	}
	for class, output := range scores {
		shares[class] = math.Exp(output[row] - top)
		total += shares[class]
	}
	return total
}
