package boost

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"shoal/internal/num"
)

var small = Options{Rounds: 61, Rate: 0.2, Leaves: 8, Depth: 5, MinHessian: 1, Ridge: 1}

func ExampleFit() {
	visits, returned := []float32{1, 2, 3, 7, 8, 9}, Logistic{0, 0, 0, 1, 1, 1}
	trees := Fit(NewData(visits, 1), Task{Loss: returned}, Options{Rounds: 10, Rate: 0.5, Leaves: 2, Depth: 1})
	fmt.Printf("%.2f %.2f\n", Sigmoid(trees.Score([]float32{4})), Sigmoid(trees.Score([]float32{6})))
	// Output: 0.00 1.00
}

// table has ten columns. The truth depends on the first two together, and on whether the last is missing.
func table(rows int) (values []float32, truth []float64) {
	random := rand.New(rand.NewPCG(uint64(rows), 1))
	for range rows {
		var row [10]float32
		for j := range row {
			row[j] = random.Float32()
		}
		value := 0.1 + 0.5*num.Indicator(row[0] > 0.3 && row[1] < 0.6)
		if row[9] < 0.2 {
			row[9], value = float32(math.NaN()), value+0.3
		}
		values, truth = append(values, row[:]...), append(truth, value)
	}
	return values, truth
}

func TestEachLossFindsTheMean(t *testing.T) {
	values, truth := table(20_000)
	data, random, targets := NewData(values, 10), rand.New(rand.NewPCG(3, 4)), make([]float32, len(truth))
	for i, p := range truth {
		targets[i] = float32(num.Indicator(random.Float64() < p))
	}
	identity := func(x float64) float64 { return x }
	for _, c := range []struct {
		loss Loss
		mean func(float64) float64
	}{{Logistic(targets), Sigmoid}, {Tweedie(targets), math.Exp}, {Squared(targets), identity}} {
		for _, sample := range []int{0, 8000} {
			o := small
			o.Sample, o.MinHessian, o.Rate = sample, 50, 0.1
			trees, miss := Fit(data, Task{Loss: c.loss}, o), 0.0
			fresh, truth := table(1000)
			for i, want := range truth {
				miss += math.Abs(c.mean(trees.Score(fresh[10*i:]))-want) / 1000
			}
			if miss > 0.03 {
				t.Errorf("%T on a sample of %d misses by %.3f", c.loss, sample, miss)
			}
		}
	}
}

func TestHeldOutRowsStopAFitToNoise(t *testing.T) {
	values, _ := table(1000)
	random, targets, heldOut := rand.New(rand.NewPCG(5, 6)), make(Logistic, 1000), make([]bool, 1000)
	for i := range targets {
		targets[i], heldOut[i] = float32(random.IntN(2)), i%3 == 0
	}
	o := small
	o.Patience = 10
	trees := Fit(NewData(values, 10), Task{Loss: targets, HeldOut: heldOut}, o)
	if len(trees.Roots) > 5 || trees.Check(10) != nil {
		t.Errorf("%d trees were kept; Check gives %v", len(trees.Roots), trees.Check(10))
	}
}

func TestStoredTreesScoreAsThePlainDescentDoes(t *testing.T) {
	values, truth := table(500)
	loss := Softmax{Classes: 3}
	for _, value := range truth {
		loss.ClassOf = append(loss.ClassOf, uint8(3*value))
	}
	trees, restored := Fit(NewData(values, 10), Task{Loss: loss}, small), &Trees{}
	stored, _ := json.Marshal(trees)
	if err := json.Unmarshal(stored, restored); err != nil || !reflect.DeepEqual(trees, restored) {
		t.Fatalf("the trees changed in storage (%v)", err)
	}
	for i := range truth {
		var got, want [3]float64
		restored.Add(got[:], values[10*i:])
		for tree, root := range trees.Roots {
			want[tree%3] += float64(trees.Steps[Descend(trees.Nodes, root, values[10*i:])])
		}
		if got != want || got[loss.ClassOf[i]] != max(got[0], got[1], got[2]) {
			t.Fatalf("row %d of class %d scores %v, and plainly %v", i, loss.ClassOf[i], got, want)
		}
	}
	trees.Nodes[0].Next = 0
	stored, _ = json.Marshal(trees)
	if json.Unmarshal(stored, restored) == nil {
		t.Error("a tree with a loop was accepted")
	}
}
