package summary

import (
	"fmt"
	"slices"
	"strings"

	"shoal/stages/cluster"
	"shoal/stages/describe"
)

// redundant is the held-out R² above which a feature adds little to the others.
const redundant = 0.9

// record writes what a group's model noted.
func (p *page) record(g *describe.Group) {
	var clipped, predictable []string
	for _, column := range g.Prepared {
		if column.Clip != nil && column.Clip.Share > 0 {
			clipped = append(clipped, short(column.Name)+" "+percent(column.Clip.Share))
		}
	}
	p.labelled("clipped", list(clipped, shownNames))
	label := "left out"
	for _, f := range g.LeftOut[:min(len(g.LeftOut), shownNames)] {
		p.labelled(label, short(f.Feature)+": "+f.Reason)
		label = ""
	}
	if more := len(g.LeftOut) - shownNames; more > 0 {
		p.labelled("", "and "+count(more)+" more")
	}
	if r := g.Relations; r != nil {
		for j, relevance := range r.Relevance {
			if relevance > redundant {
				predictable = append(predictable, short(r.Features[j]))
			}
		}
	}
	if len(predictable) > 0 {
		p.labelled("redundant", fmt.Sprintf("the other features predict %s (R² above %v)", list(predictable, shownWords), redundant))
	}
	if pca := g.PCA; pca != nil {
		weak := ""
		if len(pca.Weak) > 0 {
			weak = "communality under 0.5: " + list(pca.Weak, shownNames)
		}
		p.labelled("PCA", fmt.Sprintf("%d of %d components keep %s of the variance", pca.Kept, len(pca.Eigenvalues), percent(pca.Variance)), weak)
	}
	if g.Choice != nil {
		p.choice(g.Choice)
	}
	if d := g.Density; d != nil {
		p.labelled("density", fmt.Sprintf("ε %s, min_points %d", amount(d.Epsilon), d.MinPoints))
	}
	if g.Classifier != nil {
		p.classifier(g.Classifier)
	}
}

// choice shows the elbow and silhouette curves around the chosen k.
func (p *page) choice(c *cluster.Choice) {
	const eachSide = 3
	at := slices.IndexFunc(c.Curve, func(point cluster.Candidate) bool { return point.K == c.K })
	if at < 0 {
		return
	}
	var ks, costs, silhouettes strings.Builder
	for _, point := range c.Curve[max(at-eachSide, 0):min(at+eachSide+1, len(c.Curve))] {
		k := count(point.K)
		if point.K == c.K {
			k = "[" + k + "]"
		}
		width := max(len(amount(point.Cost)), len("-0.00")) + 2
		fmt.Fprintf(&ks, "%-*s", width, k)
		fmt.Fprintf(&costs, "%-*s", width, amount(point.Cost))
		fmt.Fprintf(&silhouettes, "%-*s", width, score(point.Silhouette))
	}
	p.labelled("choice of k", ks.String())
	p.labelled("  elbow curve", costs.String())
	p.labelled("  silhouette", silhouettes.String())
}

func (p *page) classifier(c *describe.Classifier) {
	p.labelled("classifier", c.Learner, "held-out macro F "+score(c.Scores.MacroF))
	for i, class := range c.Classes[:min(len(c.Classes), len(c.Scores.F), mostSegments)] {
		p.labelled("", fmt.Sprintf("recall %s, precision %s, F %s: %s", score(c.Scores.Recall[i]), score(c.Scores.Precision[i]), score(c.Scores.F[i]), short(class)))
	}
	p.labelled("caveat", c.Caveat)
	var decisive []string
	for _, column := range c.Importance[:min(len(c.Importance), shownWords)] {
		decisive = append(decisive, short(column.Name)+" "+percent(column.Share))
	}
	p.labelled("decided by", strings.Join(decisive, ", "))
	if n := len(c.Decisions); n > 1 {
		p.labelled("last refit", c.Decisions[n-1].Reason)
	}
	for _, alarm := range c.Alarms {
		p.labelled("ALARM", alarm.Message)
	}
}

// repeatsLeftOut reports whether a note only says what record has.
func repeatsLeftOut(r *describe.Report, note string) bool {
	for _, s := range r.Segmentations {
		for _, g := range s.Groups {
			for _, f := range g.LeftOut {
				if strings.HasPrefix(note, s.Name) && strings.Contains(note, f.Feature) && strings.HasSuffix(note, f.Reason) {
					return true
				}
			}
		}
	}
	return false
}
