package exact_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"shoal/stages/exact"
)

func ExampleSum() {
	var sum exact.Sum
	for _, x := range []float64{1e300, 19.99, -1e300} {
		sum.Add(x)
	}
	fmt.Println(sum.Float())
	// Output: 19.99
}

func TestSumsAgreeWithArbitraryPrecisionInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		terms := make([]float64, 1+random.IntN(30))
		spread := 1 + random.IntN(1000)
		want := new(big.Float).SetPrec(3000)
		var forward, halves, half exact.Sum
		for i := range terms {
			terms[i] = math.Ldexp(random.NormFloat64(), random.IntN(2*spread)-spread)
			if i > 0 && random.IntN(3) == 0 {
				terms[i] = -terms[random.IntN(i)]
			}
			want.Add(want, big.NewFloat(terms[i]))
			forward.AddTimes(terms[i], 10_000)
		}
		for n, i := range random.Perm(len(terms)) {
			[]*exact.Sum{&halves, &half}[n%2].AddTimes(terms[i], 10_000)
		}
		err := halves.AddStored(half.Append(nil))
		if err != nil || !bytes.Equal(forward.Append(nil), halves.Append(nil)) {
			t.Fatalf("%v: the order matters (%v)", terms, err)
		}
		rounded, _ := want.Float64()
		if got := forward.Quotient(10_000); math.Nextafter(got, rounded) != rounded {
			t.Fatalf("%v: got %v, want %v", terms, got, rounded)
		}
	}
}

func TestOneTermComesBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		x := math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000)
		var sum exact.Sum
		sum.AddTimes(x, 10_000)
		if got := sum.Quotient(10_000); got != x {
			t.Fatalf("got %v, want %v", got, x)
		}
	}
}

func TestManyTermsDoNotOverflowADigit(t *testing.T) {
	var sum exact.Sum
	for range 1 << 18 {
		sum.AddTimes(1<<53-1, exact.MaxFactor)
	}
	if got, want := sum.Float(), math.Ldexp(1<<53-1, 33); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
