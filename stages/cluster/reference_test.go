package cluster

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"os"
	"testing"

	"shoal/internal/num/matrix"
	"shoal/internal/testenv"
)

// reference reads one of the sets of Fränti, Virmajoki and Kärkkäinen (s1, a3) or of Zhang et al. (birch1).
func reference(t *testing.T, name string) *matrix.Matrix {
	file, err := os.Open(testenv.Data(t, "clustering/"+name+".data.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	x := matrix.NewDense(0, 2)
	point := make([]float32, 2)
	for lines := bufio.NewScanner(text); lines.Scan(); x.Append(matrix.Row{Value: point}) {
		if _, err := fmt.Sscan(lines.Text(), &point[0], &point[1]); err != nil {
			t.Fatal(err)
		}
	}
	return x
}

func TestFitReachesTheLeastKnownCosts(t *testing.T) {
	for _, set := range []struct {
		name  string
		k     int
		least float64
	}{{"s1", 15, 8.91765e12}, {"a3", 50, 2.89374e10}, {"birch1", 100, 9.27729e13}} {
		t.Run(set.name, func(t *testing.T) {
			x, worst := reference(t, set.name), 0.0
			for seed := range uint64(10) {
				worst = max(worst, Fit(x, set.k, Options{Seed: seed}).Cost/set.least)
			}
			t.Logf("worst of ten seeds: %.5f times the least known", worst)
			if !near(worst, 1, 0.005) {
				t.Fail()
			}
		})
	}
}

func TestChooseKFindsFifteenInS1(t *testing.T) {
	x := reference(t, "s1")
	for seed := range uint64(5) {
		if k := ChooseK(x, 2, 20, Options{Seed: seed}).K; k != 15 {
			t.Errorf("seed %d chose %d", seed, k)
		}
	}
}
