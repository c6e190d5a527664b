// Command timing fits a learner to a CSV table and prints, as JSON, how long fitting and classifying take.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math"
	"os"
	"time"

	"shoal/internal/evaluate"
	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/classify"
)

type timing struct {
	Learner     string  `json:"learner"`
	Seconds     float64 `json:"seconds"`
	Nanoseconds float64 `json:"nanoseconds"`
	Estimated   float64 `json:"estimated"`
	Bytes       int     `json:"bytes"`
}

func main() {
	repeats := flag.Int("repeats", 3, "keep the fastest of this many runs")
	refit := flag.Bool("refit", false, "time the service's refit, with a champion and a tenth of the labels new")
	flag.Parse()
	examples := must(read(flag.Arg(0)))
	var timings []timing
	for _, learner := range flag.Args()[1:] {
		o := classify.Options{Classifier: spec.Classifier{Learner: learner}, Seed: 1}
		var model *classify.Model
		fit := func() { model = must(classify.Fit(examples, o)) }
		if *refit {
			in := classify.Input{Trusted: examples, Population: examples.Table}
			earlier := in
			earlier.Trusted.Labels = examples.Labels[:examples.Len()*9/10]
			earlier.Trusted.Values = examples.Values[:len(earlier.Trusted.Labels)*len(examples.Columns)]
			champion := classify.Retrain(nil, earlier, o).Model
			fit = func() { model = classify.Retrain(champion, in, o).Model }
		}
		seconds := fastest(*repeats, fit)
		timings = append(
			timings,
			timing{
				model.Learner,
				seconds,
				classifyTime(model, examples.Table),
				model.Nanoseconds,
				len(must(json.Marshal(model))),
			},
		)
	}
	must(0, json.NewEncoder(os.Stdout).Encode(timings))
}

func read(path string) (classify.Examples, error) {
	table := must(files.ReadTable(path))
	return must(evaluate.NewLayout(table, evaluate.Roles{Label: "label"})).Training(table)
}

func classifyTime(model *classify.Model, t classify.Table) float64 {
	t = t.Align(model.Columns)
	predictor, rows := model.NewPredictor(), min(t.Len(), 1000)
	return 1e9 / float64(rows) * fastest(5, func() {
		for i := range rows {
			predictor.Classify(t.Row(i), -1, 0)
		}
	})
}

func fastest(repeats int, job func()) float64 {
	least := math.Inf(1)
	for range repeats {
		start := time.Now()
		job()
		least = min(least, time.Since(start).Seconds())
	}
	return least
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
