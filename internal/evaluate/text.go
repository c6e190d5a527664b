package evaluate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/summary"
	"shoal/stages/classify"
)

// widestConfusion is the most classes whose confusion matrix is printed.
const widestConfusion = 12

// WriteText prints the result for a terminal.
func (r *Result) WriteText(out io.Writer) error {
	w := summary.NewTable(out)
	fmt.Fprintf(w, "Learner: %s\nCosts:   %s\n", r.learners(), r.costs())
	if r.Plain.Confusion == nil {
		return w.Flush()
	}
	fmt.Fprintln(w, "\n\t\tplain\t\t\tcost-sensitive\nclass\trows\trecall\tprecision\tF\trecall\tprecision\tF")
	a, b := r.Plain, r.CostSensitive
	for c, name := range r.Classes {
		rows := 0
		for _, count := range a.Confusion[c] {
			rows += count
		}
		fmt.Fprintf(w, "%s\t%d\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\n",
			summary.Text(name), rows, a.Recall[c], a.Precision[c], a.F[c], b.Recall[c], b.Precision[c], b.F[c])
	}
	fmt.Fprintf(w, "macro\t\t%.3f\t\t%.3f\t%.3f\t\t%.3f\ntotal cost\t\t%.6g\t\t\t%.6g\n",
		a.MacroRecall, a.MacroF, b.MacroRecall, b.MacroF, a.Cost, b.Cost)
	if r.AUC != nil {
		fmt.Fprintf(w, "\nAUC: %.3f\n", *r.AUC)
	}
	if len(r.Classes) > widestConfusion {
		fmt.Fprintln(w, "\nThe confusion matrices are too wide to print, so only the JSON output has them.")
	} else {
		r.writeConfusion(w, "Plain", a)
		r.writeConfusion(w, "Cost-sensitive", b)
	}
	return w.Flush()
}

func (r *Result) writeConfusion(w io.Writer, title string, s classify.Scores) {
	fmt.Fprintf(w, "\n%s confusion\nactual \\ predicted", title)
	for _, name := range r.Classes {
		fmt.Fprint(w, "\t", summary.Text(name))
	}
	for c, row := range s.Confusion {
		fmt.Fprint(w, "\n", summary.Text(r.Classes[c]))
		for _, count := range row {
			fmt.Fprint(w, "\t", count)
		}
	}
	fmt.Fprintln(w)
}

func (r *Result) learners() string {
	counts := map[string]int{}
	for _, m := range r.Models {
		counts[m.Learner]++
	}
	if counts[r.Learner] > 0 {
		return r.Learner
	}
	mostChosenFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	names := slices.SortedFunc(maps.Keys(counts), mostChosenFirst)
	for i := 0; i < len(names) && len(r.Models) > 1; i++ {
		names[i] += fmt.Sprintf(" (%d of %d folds)", counts[names[i]], len(r.Models))
	}
	return r.Learner + ", which chose " + strings.Join(names, ", ")
}

// costs gives the mean cost of missing each class.
func (r *Result) costs() string {
	var parts []string
	for c, row := range r.Models[0].Costs {
		sum := 0.0
		for _, m := range r.Models {
			for _, cost := range m.Costs[c] {
				sum += cost
			}
		}
		parts = append(parts, fmt.Sprintf("%s=%.3g", summary.Text(r.Classes[c]), sum/float64(len(r.Models)*(len(row)-1))))
	}
	return strings.Join(parts, ", ") + " (the mean for a missed row)"
}

// WriteText prints the history for a terminal.
func (h *History) WriteText(out io.Writer) error {
	w := summary.NewTable(out)
	fmt.Fprintln(
		w,
		"\tfrozen\t\t\tretrained\t\t\t\nday\tmacro recall\tmacro F\tcost\tmacro recall\tmacro F\tcost\tthat night",
	)
	line := func(day string, a, b classify.Scores, night string) {
		fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.6g\t%.3f\t%.3f\t%.6g\t%s\n",
			day, a.MacroRecall, a.MacroF, a.Cost, b.MacroRecall, b.MacroF, b.Cost, night)
	}
	for _, d := range h.Days {
		night := "kept: " + d.Decision.Reason
		if d.Decision.Adopted {
			night = "adopted: " + d.Decision.Training
		}
		for i, alarm := range d.Alarms {
			if i == 0 || d.Alarms[i-1].Kind != alarm.Kind {
				night += "; " + alarm.Kind + " alarm"
			}
		}
		line(strconv.Itoa(d.Number), d.Frozen, d.Retrained, night)
	}
	line("all", h.Frozen, h.Retrained, "")
	return w.Flush()
}
