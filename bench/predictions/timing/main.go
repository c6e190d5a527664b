// Command timing fits boosted trees to a table on one thread, and prints the CPU time and the AUC as JSON.
// The table is rows of little-endian float32 values, each ending in a label of 0 or 1.
package main

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"shoal/stages/boost"
	"shoal/stages/classify"
)

// options give trees of the size that LightGBM grows by default, and as much boosting in a few longer steps.
var options = boost.Options{Rounds: 80, Rate: 0.125, Leaves: 31, Depth: 30, MinHessian: 3, Ridge: 1, Sample: 20_000}

func main() {
	columns := flag.Int("columns", 30, "the number of values in a row, besides its label")
	train := flag.Int("train", 100_000, "learn from this many rows, and score the rest")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	values, labels, err := read(flag.Arg(0), *columns)
	if err != nil {
		log.Fatal(err)
	}
	var trees *boost.Trees
	fastest := math.Inf(1)
	for range 3 {
		start := cpuSeconds()
		data := boost.NewData(values[:*train**columns], *columns)
		trees = boost.Fit(data, boost.Task{Loss: boost.Logistic(labels)}, options)
		fastest = min(fastest, cpuSeconds()-start)
	}
	var scores []float64
	var positive []bool
	for i := *train; i < len(labels); i++ {
		scores = append(scores, trees.Score(values[i**columns:]))
		positive = append(positive, labels[i] == 1)
	}
	result := map[string]float64{"seconds": fastest, "auc": classify.AUC(scores, positive)}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

func read(path string, columns int) (values, labels []float32, err error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	all := make([]float32, len(raw)/4)
	_, err = binary.Decode(raw, binary.LittleEndian, all)
	for row := range slices.Chunk(all, columns+1) {
		values = append(values, row[:columns]...)
		labels = append(labels, row[columns])
	}
	return values, labels, err
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
