package method_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
	"shoal/stages/method"
)

// parity is a whole method: users are even or odd in one number.
type parity struct{ column feature.Column }

func (parity) Name() string { return "parity" }

func (parity) Keys() []string { return []string{"split_by"} }

func (parity) Plan(p *method.Plan) error { return p.UseFeatures(feature.Number) }

func (parity) Fit(j *method.Job) *method.Draft {
	return method.NewDraft(method.Part{Bands: &method.Bands{Features: j.Features}}, []method.Segment{
		{Key: j.Prefixed("even"), Name: j.Prefixed("even")},
		{Key: j.Prefixed("odd"), Name: j.Prefixed("odd")},
	})
}

func (parity) Check(p *method.Part) error {
	if len(p.IDs) != 2 || len(p.Columns()) != 1 {
		return errors.New("it needs two segments and one feature")
	}
	return nil
}

func (parity) Bind(b method.Binding) (method.Chooser, error) {
	column, _ := b.Schema.Find(b.Part.Columns()[0])
	return parity{column}, nil
}

func (p parity) Choose(_ []byte, v *feature.Values, _ int) int {
	return int(math.Abs(p.Original(v, 0))) % 2
}

func (parity) Decisive(_ *feature.Values, _, to int) int { return to }

func (parity) Explain(r *method.Ranking, _ *feature.Values, _, _ int) { r.Offer(0, 1) }

func (p parity) Original(v *feature.Values, _ int) float64 { return v.Numbers[p.column.Index] }

var toySchema = feature.Schema{{Name: "orders"}}

func toyLearner(t *testing.T, options string) (*learn.Learner, error) {
	t.Helper()
	s, err := spec.Parse("toy.yaml", []byte(`
name: toy
sources: {orders: {topic: orders, user: user, time: at}}
features: {orders: {op: count}}
segmentations: {toy: {method: parity, features: [orders]`+options+`}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	return learn.New(s, toySchema)
}

func toyModel(t *testing.T) (*assign.Set, []feature.User) {
	t.Helper()
	method.List(t, parity{})
	learner, err := toyLearner(t, "")
	if err != nil {
		t.Fatal(err)
	}
	var users []feature.User
	for _, orders := range []float64{1, 2, 3, 5} {
		users = append(users, feature.User{Values: feature.Values{Active: true, Numbers: []float64{orders}}})
	}
	text, err := json.Marshal(learner.Refit(users, nil, 0).Set)
	if err != nil {
		t.Fatal(err)
	}
	set := new(assign.Set)
	if err := json.Unmarshal(text, set); err != nil {
		t.Fatal(err)
	}
	return set, users
}

func TestANewMethodNeedsOneFileAndOneLine(t *testing.T) {
	set, users := toyModel(t)
	ids, err := set.Segments(toySchema, "toy", users)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"odd", "even", "odd", "odd"} {
		if got := set.Name("toy", ids[i]); got != want {
			t.Errorf("user %d is %q, want %q", i, got, want)
		}
	}
	if odd := set.Model("toy").Segment(ids[0]); odd.Share != 0.75 || odd.Typical[0] != 3 {
		t.Errorf("the odd users were measured as %+v", odd)
	}
	if _, err := toyLearner(t, ", k: 3"); err == nil || !strings.Contains(err.Error(), "k does not apply") {
		t.Errorf("an option that the method lacks gave %v", err)
	}
}

func TestAnUnlistedMethodIsRefusedInSpecsAndModels(t *testing.T) {
	var set *assign.Set
	t.Run("while listed", func(t *testing.T) { set, _ = toyModel(t) })
	_, planErr := toyLearner(t, "")
	_, bindErr := set.Bind(toySchema, []string{"toy"})
	for _, err := range []error{planErr, bindErr, set.Check()} {
		if err == nil || !strings.Contains(err.Error(), `unknown method "parity"`) {
			t.Errorf("got %v, want an unknown method", err)
		}
	}
}
