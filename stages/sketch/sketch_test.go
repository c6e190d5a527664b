package sketch

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// summary gives the three workspaces one shape.
type summary interface {
	Add(state []byte, value float64) []byte
	Remove(state []byte, value float64) ([]byte, bool)
	Reset()
	Merge(state []byte)
	Append(dst []byte) []byte
	answer() float64
}

type distinctNumbers struct{ Distinct }

func (d *distinctNumbers) Add(state []byte, value float64) []byte {
	return d.Distinct.Add(state, HashNumber(value))
}

func (d *distinctNumbers) Remove(state []byte, value float64) ([]byte, bool) {
	return d.Distinct.Remove(state, HashNumber(value))
}

func (d *distinctNumbers) answer() float64 { return d.Count() }
func (q *Quantiles) answer() float64       { return q.Quantile(0.5) }
func (m *Moments) answer() float64         { return m.StdDev() }

func summaries() map[string]summary {
	return map[string]summary{"distinct": &distinctNumbers{}, "quantiles": &Quantiles{}, "moments": &Moments{}}
}

var shapes = map[string]func(r *rand.Rand) float64{
	"nights":  func(r *rand.Rand) float64 { return float64(r.IntN(14)) },
	"money":   func(r *rand.Rand) float64 { return math.Round(math.Exp(3+r.NormFloat64())*100) / 100 },
	"refunds": func(r *rand.Rand) float64 { return math.Round(r.NormFloat64()*5000+3000) / 100 },
	"ratios":  func(r *rand.Rand) float64 { return r.Float64() },
	"bytes":   func(r *rand.Rand) float64 { return math.Round(math.Pow(10, 2+7*r.Float64())) },
	"times":   func(r *rand.Rand) float64 { return 1.8e9 + float64(r.IntN(1000)) },
	"wild":    func(r *rand.Rand) float64 { return r.NormFloat64() * math.Pow(10, 600*r.Float64()-300) },
}

func draw(shape string, n int) []float64 {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	values := make([]float64, n)
	for i := range values {
		values[i] = shapes[shape](random)
	}
	return values
}

// summarise also leaves the values in the workspace's union.
func summarise(s summary, values []float64) (state []byte) {
	for _, value := range values {
		state = s.Add(state, value)
	}
	s.Reset()
	s.Merge(state)
	return state
}

func TestStateIsBoundedAndTheSameInAnyOrderAndSplit(t *testing.T) {
	for name, s := range summaries() {
		for shape := range shapes {
			for _, n := range []int{0, 1, 2, 50, 230, ExactDistinct, ExactDistinct + 1, 900, manyValues + 1} {
				values := draw(shape, n)
				want := summarise(s, values)
				answer := s.answer()
				if len(want) > MaxBytes {
					t.Errorf("%s of %d %s takes %d bytes", name, n, shape, len(want))
				}
				slices.Sort(values)
				if !bytes.Equal(summarise(s, values), want) {
					t.Errorf("%s of %d %s depends on order", name, n, shape)
				}
				var parts [][]byte
				for part := range slices.Chunk(values, 1+n/5) {
					parts = append(parts, summarise(s, part))
				}
				s.Reset()
				for _, part := range slices.Backward(parts) {
					s.Merge(part)
				}
				sameAnswer := math.Float64bits(s.answer()) == math.Float64bits(answer)
				if !sameAnswer || !bytes.Equal(s.Append(nil), want) {
					t.Errorf("%s of %d %s changes when merged from parts", name, n, shape)
				}
			}
		}
	}
}

func TestRemovingAValueIsAsIfItNeverCame(t *testing.T) {
	// These are the states that must not need rebuilding.
	removable := []string{
		"distinct of 6000 nights", "distinct of 200 money", "quantiles of 200 money", "quantiles of 40 ratios",
		"quantiles of 6000 money", "quantiles of 6000 nights", "moments of 6000 refunds",
	}
	for name, s := range summaries() {
		for shape := range shapes {
			for _, n := range []int{1, 2, 40, 200, ExactDistinct + 1, manyValues + 1, 6000} {
				values := draw(shape, n)
				want := summarise(s, values[1:])
				got, ok := s.Remove(s.Add(slices.Clone(want), values[0]), values[0])
				label := fmt.Sprintf("%s of %d %s", name, n, shape)
				if ok && !bytes.Equal(got, want) || !ok && slices.Contains(removable, label) {
					t.Errorf("%s: removed is %v, and the state is not as before", label, ok)
				}
			}
		}
	}
	var q Quantiles
	if _, ok := q.Remove(summarise(&q, []float64{19.99, 1.0 / 3}), 1.0/3); ok {
		t.Error("whole hundredths were left on a wider grid")
	}
}

func TestDistinctIsExactForSmallUsers(t *testing.T) {
	var d Distinct
	var state []byte
	for n := 1; n <= ExactDistinct; n++ {
		state = d.Add(state, HashText(fmt.Sprint("invoice", n)))
		state = d.Add(state, HashText(fmt.Sprint("invoice", 1+n/2)))
		d.Reset()
		d.Merge(state)
		if got := d.Count(); got != float64(n) {
			t.Fatalf("counted %v of %d", got, n)
		}
	}
	if HashNumber(0) != HashNumber(math.Copysign(0, -1)) {
		t.Error("zero has two hashes")
	}
}

func TestDistinctIsCloseForLargeUsers(t *testing.T) {
	const users = 40
	var d Distinct
	for _, n := range []int{500, 3000, 20_000, 70_000, 300_000} {
		var squares float64
		longest := 0
		for user := range users {
			d.Reset()
			d.unpack(nil)
			for i := range n {
				d.include(entryOf(HashNumber(float64(user*n + i))))
			}
			state := d.Append(nil)
			longest = max(longest, len(state))
			d.Reset()
			d.Merge(state)
			miss := d.Count()/float64(n) - 1
			squares += miss * miss
		}
		typical := math.Sqrt(squares / users)
		t.Logf("%d values: standard error %.2f%%, at most %d bytes", n, 100*typical, longest)
		if typical > 0.015 || longest > MaxBytes {
			t.Errorf("%d values are counted too loosely or take too much room", n)
		}
	}
}

func exactQuantile(sorted []float64, share float64) float64 {
	rank, fraction := math.Modf(share * float64(len(sorted)-1))
	below, above := sorted[int(rank)], sorted[min(int(rank)+1, len(sorted)-1)]
	return below + (above-below)*fraction
}

func TestQuantilesAreExactForSmallUsersAndCloseForLargeOnes(t *testing.T) {
	var q Quantiles
	for _, c := range []struct {
		shape     string
		n         int
		tolerance float64
	}{
		{"ratios", 1, 0}, {"ratios", 2, 1e-15}, {"wild", 150, 1e-12}, {"money", 600, 1e-15}, {"nights", 50_000, 0},
		{"money", 20_000, 0.01}, {"refunds", 20_000, 0.01}, {"ratios", 20_000, 0.01}, {"bytes", 60_000, 0.01},
	} {
		values := draw(c.shape, c.n)
		summarise(&q, values)
		slices.Sort(values)
		for _, share := range []float64{0, 0.01, 0.25, 0.5, 0.9, 0.999, 1} {
			got, want := q.Quantile(share), exactQuantile(values, share)
			if !(math.Abs(got-want) <= c.tolerance*math.Abs(want)) {
				t.Errorf("quantile %v of %d %s = %v, want %v", share, c.n, c.shape, got, want)
			}
		}
	}
	q.Reset()
	if got := q.Quantile(0.5); !math.IsNaN(got) {
		t.Errorf("the median of nothing is %v", got)
	}
}

func TestStdDevMatchesTheTwoPassFormula(t *testing.T) {
	var m Moments
	for _, shape := range []string{"nights", "money", "refunds", "ratios", "bytes", "times"} {
		values := draw(shape, 1000)
		summarise(&m, values)
		if got, want := m.StdDev(), stat.StdDev(values, nil); !(math.Abs(got/want-1) < 1e-9) {
			t.Errorf("%s: got %v, want %v", shape, got, want)
		}
	}
	for _, c := range []struct {
		values []float64
		want   string
	}{
		{[]float64{19.99, 19.99, 19.99}, "0"},
		{[]float64{-LargestMoment, 0, LargestMoment}, "1e+23"},
		{[]float64{5}, "NaN"},
		{[]float64{1, 1e300, 2}, "NaN"},
	} {
		summarise(&m, c.values)
		if got := fmt.Sprintf("%.9g", m.StdDev()); got != c.want {
			t.Errorf("%v: got %s, want %s", c.values, got, c.want)
		}
	}
}

func TestWarmWorkspacesAllocateNothing(t *testing.T) {
	values := draw("money", 1500)
	state := make([]byte, 0, 2*MaxBytes)
	for name, s := range summaries() {
		work := func() {
			state = state[:0]
			for _, value := range values {
				state = s.Add(state, value)
			}
			s.Reset()
			s.Merge(state)
			s.Merge(state)
			s.answer()
		}
		work()
		work()
		if allocations := testing.AllocsPerRun(3, work); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

func FuzzCorruptStateDoesNotPanic(f *testing.F) {
	for _, s := range summaries() {
		f.Add(summarise(s, draw("money", 5)), 1.5)
		f.Add(summarise(s, draw("ratios", 500)), 0.1)
	}
	f.Fuzz(func(_ *testing.T, state []byte, value float64) {
		for _, s := range summaries() {
			added := s.Add(slices.Clone(state), value)
			added, _ = s.Remove(added, value)
			s.Reset()
			s.Merge(state)
			s.answer()
			s.Merge(added)
			s.answer()
			s.Append(nil)
		}
	})
}

// BenchmarkAddAndRead measures what one event costs a user who already has some.
func BenchmarkAddAndRead(b *testing.B) {
	for name, s := range summaries() {
		for _, n := range []int{20, 2000, 50_000} {
			values := draw("money", n+1000)
			held := summarise(s, values[:n])
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				var state []byte
				for i := 0; b.Loop(); i++ {
					state = s.Add(append(state[:0], held...), values[n+i%1000])
					s.Reset()
					s.Merge(state)
					s.answer()
				}
			})
		}
	}
}

func ExampleQuantiles() {
	var q Quantiles
	var march, april []byte
	for _, amount := range []float64{12.5, 80, 19.99} {
		march = q.Add(march, amount)
	}
	april = q.Add(april, 30.01)

	q.Reset()
	q.Merge(march)
	q.Merge(april)
	fmt.Println(q.Quantile(0.5))
	// Output: 25
}
