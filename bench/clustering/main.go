//go:build unix

// Command clustering is Shoal's side of the clustering benchmark. run.py starts it with a job on standard input.
package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"shoal/internal/num/matrix"
	"shoal/stages/cluster"
)

type job struct {
	Folder        string
	Rows, Cols, K int
	Sparse        bool
	Seeds         []uint64
	Repeats       int
}

type fit struct {
	Seconds   float64   `json:"seconds"`
	Centroids []float32 `json:"centroids"`
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "clustering:", err)
		os.Exit(1)
	}
}

func run() error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("read the job (bench/clustering/run.py sends it): %w", err)
	}
	x, err := j.load()
	if err != nil {
		return err
	}
	fits := map[string][]fit{}
	var result *cluster.Result
	for _, name := range []string{"quick", "default"} {
		for _, seed := range j.Seeds {
			o := cluster.Options{Seed: seed, Quick: name == "quick"}
			seconds := timed(func() { result = cluster.Fit(x, j.K, o) })
			fits[name] = append(fits[name], fit{seconds, result.Centroids.Values})
		}
	}
	predictions := make([]float64, j.Repeats)
	for i := range predictions {
		predictions[i] = timed(func() { cluster.NewFinder(result.Centroids).Assign(x) })
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"fits": fits, "predict_seconds": slices.Min(predictions)})
}

// timed returns the CPU seconds that do takes. It first collects the garbage of whatever ran before.
func timed(do func()) float64 {
	runtime.GC()
	start := cpuTime()
	do()
	return (cpuTime() - start).Seconds()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (j job) load() (*matrix.Matrix, error) {
	values, err := read[float32](j.Folder, "values")
	x := &matrix.Matrix{Rows: j.Rows, Cols: j.Cols, Values: values}
	if err != nil || !j.Sparse {
		return x, err
	}
	if x.Index, err = read[int32](j.Folder, "index"); err != nil {
		return nil, err
	}
	starts, err := read[int32](j.Folder, "starts")
	for _, start := range starts {
		x.Starts = append(x.Starts, int(start))
	}
	return x, err
}

func read[T float32 | int32](folder, name string) ([]T, error) {
	data, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		return nil, err
	}
	values := make([]T, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, values)
	return values, err
}
