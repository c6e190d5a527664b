package summary

import (
	"fmt"
	"slices"
	"strings"

	"shoal/internal/codec"
	"shoal/stages/cluster"
	"shoal/stages/describe"
)

// redundant is the held-out R² above which a feature adds little to the others.
const redundant = 0.9

// record writes what a group's model noted.
func (p *page) record(g *describe.Group) {
	p.prepared(g.Prepared)
	label := "left out"
	for _, f := range g.LeftOut[:min(len(g.LeftOut), shownNames)] {
		p.labelled(label, short(f.Feature)+": "+f.Reason)
		label = ""
	}
	if more := len(g.LeftOut) - shownNames; more > 0 {
		p.labelled("", "and "+codec.Count(more)+" more")
	}
	var predictable []string
	if r := g.Relations; r != nil {
		for j, relevance := range r.Relevance {
			if relevance > redundant {
				predictable = append(predictable, short(r.Features[j]))
			}
		}
	}
	if len(predictable) > 0 {
		p.labelled("redundant", fmt.Sprintf("the other features predict %s (R² above %v)",
			list(predictable, shownWords), redundant))
	}
	if pca := g.PCA; pca != nil {
		weak := ""
		if len(pca.Weak) > 0 {
			weak = "communality under 0.5: " + list(pca.Weak, shownNames)
		}
		p.labelled("PCA", fmt.Sprintf("%d of %d components keep %s of the variance",
			pca.Kept, len(pca.Eigenvalues), percent(pca.Variance)), weak)
	}
	if g.Choice != nil {
		p.choice(g.Choice)
	}
	if d := g.Density; d != nil {
		p.labelled("density", fmt.Sprintf("eps %.6g, min_points %d", d.Epsilon, d.MinPoints))
	}
	if g.Classifier != nil {
		p.classifier(g.Classifier)
	}
}

// prepared says what became of values that were out of range or missing.
func (p *page) prepared(columns []describe.Prepared) {
	var clipped, wild, gaps, longAgo []string
	for _, column := range columns {
		name := short(column.Name) + " "
		switch clip := column.Clip; {
		case clip == nil || clip.Share == 0:
		case clip.Wild:
			wild = append(wild, name+percent(clip.Share))
		default:
			clipped = append(clipped, name+percent(clip.Share))
		}
		switch {
		case column.Missing == 0:
		case column.LongAgo > 0:
			longAgo = append(longAgo, name+percent(column.Missing)+" (as "+amount(column.LongAgo)+" days)")
		default:
			gaps = append(gaps, name+percent(column.Missing))
		}
	}
	p.labelled("clipped", list(clipped, shownNames))
	p.labelled("long ago", list(longAgo, shownNames))
	if wild != nil {
		p.labelled("wild values", list(wild, shownNames), "they are held to a fence, and shape no segment")
	}
	if gaps != nil {
		p.labelled("missing", list(gaps, shownNames), "those users are placed by their other features")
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
		k := codec.Count(point.K)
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
	if c.Usual {
		p.labelled("", "the users form no clear number of groups, so any k that suits you will do")
	}
}

func (p *page) classifier(c *describe.Classifier) {
	p.labelled("classifier", c.Learner, "held-out macro F "+score(c.Scores.MacroF))
	for i, class := range c.Classes[:min(len(c.Classes), len(c.Scores.F), mostSegments)] {
		p.labelled("", fmt.Sprintf("recall %s, precision %s, F %s: %s",
			score(c.Scores.Recall[i]), score(c.Scores.Precision[i]), score(c.Scores.F[i]), short(class)))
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
