package classify_test

import (
	"fmt"

	"shoal/stages/classify"
)

func ExampleFit() {
	e := classify.Examples{Table: classify.Table{Columns: []string{"gigabytes"}}}
	for gigabytes := range 40 {
		e.Values = append(e.Values, float32(gigabytes))
		e.Labels = append(e.Labels, []string{"light", "heavy"}[gigabytes/20])
	}
	model, err := classify.Fit(e, classify.Options{Seed: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	const noClassYet = -1
	fmt.Println(model.Classes[model.NewPredictor().Classify([]float32{33}, noClassYet, 0)])
	// Output: heavy
}
