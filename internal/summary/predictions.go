package summary

import (
	"fmt"
	"strings"

	"shoal/stages/predict"
)

const shownDrivers = 4

func (p *page) prediction(r *predict.Report) {
	what, mean := "the expected "+r.Outcome, amount(r.Mean)
	if r.Kind == "chance" {
		what, mean = "the chance of "+r.Outcome, percent(r.Mean)
	}
	p.linef("%s: %s within %s, %s on average", r.Name, what, plural(r.HorizonDays, "day"), mean)
	p.labelled("Model", r.Method)
	label := "Checked"
	for sentence := range strings.SplitAfterSeq(r.Verdict, ". ") {
		p.labelled(label, sentence)
		label = ""
	}
	if len(r.Validations) > 0 {
		v := r.Validations[0]
		first, last := v.Deciles[0], v.Deciles[len(v.Deciles)-1]
		show := amount[float64]
		if r.Kind == "chance" {
			show = percent[float64]
		}
		const text = "%s predicted and %s actual, %.1f× everyone's"
		p.labelled("Top tenth", fmt.Sprintf(text, show(first.Predicted), show(first.Actual), first.Lift))
		p.labelled("Bottom tenth", fmt.Sprintf(text, show(last.Predicted), show(last.Actual), last.Lift))
	}
	var drivers []string
	for _, d := range r.Drivers[:min(len(r.Drivers), shownDrivers)] {
		drivers = append(drivers, fmt.Sprintf("%s (%s)", d.Input, d.Effect))
	}
	p.labelled("Driven by", drivers...)
}
