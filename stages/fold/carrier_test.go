package fold_test

import (
	"slices"
	"testing"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/fold"
)

func TestACarriedUserKeepsTheirSegmentAndWhenTheyEnteredIt(t *testing.T) {
	r := newRig(t)
	r.order(0, 10)
	r.commit(0, ">low first")
	r.order(2, 90)
	r.commit(2, "low>high activity")

	slots := []string{"class", "value"}
	carrier := fold.NewCarrier(aggregate.NewCarry(r.plan, r.plan, day0), []string{"value"}, slots, []string{"value"})
	head, _, err := carrier.Row(nil, r.user, r.row)
	if err != nil {
		t.Fatal(err)
	}
	stored, values, err := fold.New(r.plan, slots).Read(r.user, head)
	if err != nil {
		t.Fatal(err)
	}
	want := []fold.Stay{{}, {Entered: (day0 + 2*aggregate.Day) / 1e6, Previous: r.id("low")}}
	if !slices.Equal(stored.Segments, []assign.ID{0, r.id("high")}) || !slices.Equal(stored.History(nil), want) {
		t.Errorf("%v since %v", stored.Segments, stored.History(nil))
	}
	if values.Numbers[0] != 100 {
		t.Errorf("spend is %v", values.Numbers[0])
	}
}
