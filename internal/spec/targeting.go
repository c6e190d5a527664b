package spec

import "cmp"

// The keys of `costs` in bands over a chance. A leaver is a user who will not have the outcome.
const (
	missedLeaver  = "missed_leaver"
	missedOutcome = "missed_outcome"
	needlessOffer = "needless_offer"
)

// resolveCosts turns the costs of bands into the edge at which targeting a user and leaving them alone risk the same
// (Elkan, The foundations of cost-sensitive learning, IJCAI 2001).
func (s *Spec) resolveCosts(g *Segmentation) error {
	if g.Method != MethodBands || g.Costs.Auto() {
		return nil
	}
	var p *Prediction
	if len(g.Features) == 1 {
		p = s.Prediction(g.Features[0])
	}
	costs := g.Costs.Missed
	missed, needless := cmp.Or(costs[missedLeaver], costs[missedOutcome]), costs[needlessOffer]
	switch {
	case p == nil || p.ChanceOf == nil:
		return g.Errorf("costs", "bands take costs only if their one feature is a prediction with `chance_of`")
	case g.Edges != nil || g.Rules != nil || g.Bins != 0:
		return g.Errorf("costs", "costs decide where the bands are cut; remove edges, rules and bins")
	case len(costs) != 2 || !(missed > 0 && needless > 0):
		const text = "give two costs above 0, as in {%s: 20, %s: 2}; to target those who will have the outcome, use %s"
		return g.Errorf("costs", text, missedLeaver, needlessOffer, missedOutcome)
	}
	edge, names := missed/(missed+needless), []string{"target", "leave alone"}
	if costs[missedOutcome] > 0 {
		edge, names = needless/(missed+needless), []string{"leave alone", "target"}
	}
	g.Edges, g.Costs = []float64{edge}, Costs{}
	if g.Names == nil {
		g.Names = names
	}
	return nil
}
