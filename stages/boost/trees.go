package boost

import (
	"encoding/json"
	"math"
	"slices"

	"shoal/internal/wire"
)

// Trees is a fitted sum of regression trees. It is immutable, and its JSON round-trips exactly.
type Trees struct {
	Nodes wire.Packed[Node] `json:"nodes"`
	// Roots take turns over the outputs.
	Roots wire.Packed[int32] `json:"roots"`
	// Steps holds what each answer adds to the score.
	Steps wire.Packed[float32] `json:"steps"`

	// looped is Nodes with each leaf turned into a test that leads back to itself. Every row then takes the same
	// number of steps, so the processor mispredicts no branch and can descend several trees at once.
	looped []Node
	// values holds the step of each leaf of looped.
	values []float32
	// depths holds the greatest depth in each group of lanes trees.
	depths []int
}

// lanes is the number of trees that are descended together.
const lanes = 4

// UnmarshalJSON refuses trees that have been damaged. Check must follow, once the number of columns is known.
func (t *Trees) UnmarshalJSON(text []byte) error {
	type plain Trees
	if err := json.Unmarshal(text, (*plain)(t)); err != nil {
		return err
	}
	if err := t.Check(math.MaxInt32); err != nil {
		return err
	}
	t.compile()
	return nil
}

// Check makes sure that the trees can score a row of that many columns.
func (t *Trees) Check(columns int) error {
	if slices.ContainsFunc(t.Roots, func(root int32) bool { return root < 0 || int(root) >= len(t.Nodes) }) {
		return errDamaged
	}
	return CheckNodes(t.Nodes, columns, len(t.Steps))
}

func (t *Trees) compile() {
	t.looped = slices.Clone(t.Nodes)
	t.values = make([]float32, len(t.Nodes))
	heights := make([]int, len(t.Nodes))
	for i, n := range slices.Backward(t.Nodes) {
		if n.Column == Leaf {
			t.looped[i] = Node{Cut: float32(math.Inf(1)), Next: int32(i)}
			t.values[i] = t.Steps[n.Next]
		} else {
			heights[i] = 1 + max(heights[n.Next], heights[n.Next+1])
		}
	}
	t.depths = make([]int, len(t.Roots)/lanes)
	for i, root := range t.Roots[:len(t.depths)*lanes] {
		t.depths[i/lanes] = max(t.depths[i/lanes], heights[root])
	}
}

// Tests is about how many comparisons it takes to score one row.
func (t *Trees) Tests() (tests int) {
	for _, depth := range t.depths {
		tests += lanes * (depth + 1)
	}
	return tests
}

// Score returns the sum of trees that have one output.
func (t *Trees) Score(row []float32) float64 {
	var score [1]float64
	t.Add(score[:], row)
	return score[0]
}

// Add adds the row's score for each output to scores.
func (t *Trees) Add(scores []float64, row []float32) {
	output := 0
	add := func(step float32) {
		scores[output] += float64(step)
		output++
		if output == len(scores) {
			output = 0
		}
	}
	nodes := t.looped
	for group, depth := range t.depths {
		roots := t.Roots[group*lanes:][:lanes]
		a, b, c, d := roots[0], roots[1], roots[2], roots[3]
		for range depth {
			a = nodes[a].child(row)
			b = nodes[b].child(row)
			c = nodes[c].child(row)
			d = nodes[d].child(row)
		}
		if len(scores) == 1 {
			scores[0] += float64(t.values[a] + t.values[b] + t.values[c] + t.values[d])
			continue
		}
		add(t.values[a])
		add(t.values[b])
		add(t.values[c])
		add(t.values[d])
	}
	for _, root := range t.Roots[len(t.depths)*lanes:] {
		add(t.Steps[Descend(t.Nodes, root, row)])
	}
}

// truncate keeps the first trees. Each tree's nodes and answers follow those of the tree before it.
func (t *Trees) truncate(trees int) {
	if trees >= len(t.Roots) {
		return
	}
	t.Nodes = t.Nodes[:t.Roots[trees]]
	t.Roots = t.Roots[:trees]
	t.Steps = t.Steps[:(len(t.Nodes)+trees)/2] // a tree has one more leaf than it has tests
}
