package describe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"shoal/stages/assign"
	"shoal/stages/classify"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// Record is what a group's model noted when it was fitted. Its method decides which fields it has.
type Record struct {
	Prepared []Prepared        `json:"prepared,omitempty"`
	LeftOut  []prepare.LeftOut `json:"left_out,omitempty"`
	PCA      *PCA              `json:"pca,omitempty"`
	// Choice holds the curves for k.
	Choice     *cluster.Choice `json:"choice,omitempty"`
	Density    *Density        `json:"density,omitempty"`
	Bands      *assign.Bands   `json:"bands,omitempty"`
	Classifier *Classifier     `json:"classifier,omitempty"`
}

// Prepared says how a number, or the numbers of a vector, became a column.
type Prepared struct {
	Name string        `json:"name"`
	Clip *prepare.Clip `json:"clip,omitempty"`
	Log  bool          `json:"log,omitempty"`
	// Missing is the share of the users who lack the number. LongAgo, if set, is the days that they count as;
	// otherwise they have a gap.
	Missing float64 `json:"missing,omitempty"`
	LongAgo float64 `json:"long_ago,omitempty"`
	// Bins holds the least value of each bin but the first.
	Bins []float64 `json:"bins,omitempty"`
}

// PCA is a principal component analysis of the columns' correlation matrix.
type PCA struct {
	Columns []string `json:"columns"`
	// Eigenvalues are those of all components. The first Kept of them hold the share Variance.
	Eigenvalues []Number `json:"eigenvalues"`
	Kept        int      `json:"kept"`
	Variance    Number   `json:"variance"`
	// Loadings is indexed by component, then column.
	Loadings      [][]Number `json:"loadings"`
	Communalities []Number   `json:"communalities"`
	// Weak names the columns with a communality under 0.5, which the components mostly lose.
	Weak []string `json:"weak"`
}

// Density holds DBSCAN's settings, given or chosen, as a spec would give them.
type Density struct {
	Epsilon   Number `json:"epsilon"`
	MinPoints int    `json:"min_points"`
}

// Classifier is the current classifier and its history.
type Classifier struct {
	Learner string `json:"learner"`
	// Classes indexes Segments, Costs and Scores.
	Classes  []string    `json:"classes"`
	Segments []assign.ID `json:"segments"`
	// Costs is indexed by the actual class, then the predicted one.
	Costs  [][]float64     `json:"costs"`
	Scores classify.Scores `json:"scores"`
	// Caveat is set when the classes came from a clustering instead of labels.
	Caveat     string           `json:"caveat,omitempty"`
	Importance []Importance     `json:"importance"`
	Decisions  []Decision       `json:"decisions,omitempty"`
	Alarms     []classify.Alarm `json:"alarms,omitempty"`
	// UnusableLabels counts those of which no example could be made.
	UnusableLabels int `json:"unusable_labels,omitempty"`
	// ToLabel lists the users most worth labelling next: the only user ids in a report.
	ToLabel []string `json:"to_label,omitempty"`
}

// Importance is a column's share in telling the classes apart.
type Importance struct {
	Name  string `json:"name"`
	Share Number `json:"share"`
}

// Decision is one retraining.
type Decision struct {
	At time.Time `json:"at"`
	classify.Decision
}

func (c *cohort) record() Record {
	p := c.part
	r := Record{Choice: p.Choice, Bands: p.Bands}
	if p.Density != nil {
		r.Density = &Density{Number(cluster.EpsOf(p.Density.Epsilon, p.Space.Unit)), p.Density.MinPoints}
	}
	if p.Classifier != nil {
		r.Classifier = c.classifierOf(p)
	}
	if p.Space == nil {
		return r
	}
	r.LeftOut, r.PCA = slices.Clone(p.Space.LeftOut), pcaOf(p.Space)
	for i := range p.Space.Fields {
		f := &p.Space.Fields[i]
		r.LeftOut = append(r.LeftOut, c.keysLeftOut(f)...)
		if f.Kind == feature.Text || p.Space.Raw {
			continue
		}
		for j, scale := range first(f.Scales, maxFeatures) {
			column := Prepared{Name: f.Feature, Clip: scale.Clip, Log: scale.LogUnit != 0, Missing: f.Missing}
			if f.LongAgo {
				column.LongAgo = scale.Fill
			}
			if scale.Clip != nil && scale.Clip.Wild && scale.Clip.Share == 0 {
				column.Clip = nil
			}
			if len(f.Scales) == f.Width() {
				column.Name = f.ColumnName(j)
			}
			if scale.Levels == nil {
				column.Bins = scale.Edges
			}
			r.Prepared = append(r.Prepared, column)
		}
	}
	return r
}

// keysLeftOut names the keys that were too rare for a column, or counts them if there are many.
func (c *cohort) keysLeftOut(f *prepare.Field) (out []prepare.LeftOut) {
	at := slices.IndexFunc(c.catalogues, func(list *catalogue) bool { return list.name == f.Feature })
	if f.KeysLeftOut == 0 || at < 0 {
		return nil
	}
	list := c.catalogues[at]
	if !list.expanded || f.KeysLeftOut > expandedKeys {
		return []prepare.LeftOut{{Feature: fmt.Sprintf("%d keys of %s", f.KeysLeftOut, f.Feature), Reason: "too rare"}}
	}
	for _, key := range slices.Sorted(slices.Values(list.keys)) {
		if _, used := slices.BinarySearch(f.Keys, key); !used {
			share := 100 * ratio(int(list.holders[list.numbers[key]]), list.users())
			reason := fmt.Sprintf("used by %.1f%% of the users", share)
			out = append(out, prepare.LeftOut{Feature: f.Feature + "[" + key + "]", Reason: reason})
		}
	}
	return out
}

func pcaOf(space *prepare.Space) *PCA {
	fitted := space.PCA
	if fitted == nil {
		return nil
	}
	kept := len(fitted.Components)
	p := &PCA{
		Columns:       space.Columns(),
		Eigenvalues:   toNumbers(fitted.Eigenvalues),
		Kept:          kept,
		Communalities: toNumbers(fitted.Communalities),
		Variance:      ratio(floats.Sum(first(fitted.Eigenvalues, kept)), floats.Sum(fitted.Eigenvalues)),
		Weak:          []string{},
	}
	for _, loadings := range first(fitted.Loadings, maxRelated) {
		p.Loadings = append(p.Loadings, toNumbers(loadings))
	}
	for j, communality := range fitted.Communalities {
		if communality < 0.5 {
			p.Weak = append(p.Weak, p.Columns[j])
		}
	}
	return p
}

func toNumbers(values []float64) []Number {
	numbers := make([]Number, len(values))
	for i, x := range values {
		numbers[i] = Number(x)
	}
	return numbers
}

func (in Input) classifierOf(p *assign.Part) *Classifier {
	m := p.Classifier.Model
	c := &Classifier{
		Learner: m.Learner, Classes: m.Classes, Segments: p.IDs, Costs: m.Costs, Scores: m.Scores,
		Importance: []Importance{}, Alarms: p.Classifier.Alarms, ToLabel: p.Classifier.ToLabel,
		UnusableLabels: p.Classifier.Unusable,
	}
	if m.Provisional {
		c.Caveat = "there are no labels yet, so the classes come from a clustering " +
			"and the scores only measure agreement with it"
	}
	for j, share := range first(m.Importance, len(m.Columns)) {
		if share > 0 {
			c.Importance = append(c.Importance, Importance{m.Columns[j], Number(share)})
		}
	}
	slices.SortStableFunc(c.Importance, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) })
	c.Importance = first(c.Importance, maxRelated)
	for _, decision := range p.Classifier.Decisions {
		c.Decisions = append(c.Decisions, Decision{in.timeOf(decision.At), decision.Decision})
	}
	return c
}
