package aggregate

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"shoal/internal/spec"
	"shoal/stages/formula"
)

// sourcePair is a source of an old plan and its namesake in a new one.
type sourcePair struct {
	oldPlan, newPlan *Plan
	old, new         *source
}

// same reports whether both make the same events of the records that both accept.
func (p sourcePair) same() bool {
	before, after := *p.old.decoder.Spec(), *p.new.decoder.Spec()
	roles := [][2]string{
		{before.User, after.User}, {before.Time, after.Time}, {before.ID, after.ID}, {before.Updated, after.Updated},
	}
	for _, role := range roles {
		if !p.sameField(role[0], role[1]) {
			return false
		}
	}
	if before.Layout != "" && before.Layout != after.Layout || !p.sameExpression(before.Where, after.Where) {
		return false
	}
	return p.oldPlan.zone.String() == p.newPlan.zone.String() &&
		before.Topic == after.Topic &&
		before.Kind == after.Kind &&
		before.Each == after.Each &&
		before.Envelope == after.Envelope &&
		before.Decimal == after.Decimal &&
		slices.Equal(before.Columns, after.Columns[:min(len(before.Columns), len(after.Columns))])
}

// sameExpression reports whether two expressions are written alike, over fields that give the same values.
func (p sourcePair) sameExpression(before, after string) bool {
	if before != after || after == "" {
		return before == after
	}
	variables := p.new.decoder.Variables()
	program, err := formula.Compile(after, variables, p.newPlan.zone)
	if err != nil {
		return false
	}
	differs := func(slot int) bool { return !p.sameField(variables[slot].Name, variables[slot].Name) }
	return !slices.ContainsFunc(program.Uses(), differs)
}

// sameField allows the edits that can only turn rejected records into events, and edits to a lookup's table.
func (p sourcePair) sameField(oldName, newName string) bool {
	oldSource, newSource := p.old.decoder.Spec(), p.new.decoder.Spec()
	before, after := oldSource.Field(oldName), newSource.Field(newName)
	if before == nil || after == nil {
		return before == after
	}
	oldMissing := slices.Concat(before.Missing, oldSource.Missing)
	newMissing := slices.Concat(after.Missing, newSource.Missing)
	return (before.Layout == "" || before.Layout == after.Layout) &&
		slices.Equal(valueSpellings(before, oldMissing), valueSpellings(after, newMissing)) &&
		bytes.Equal(essence(*before), essence(*after)) &&
		p.sameExpression(before.Expr, after.Expr)
}

// valueSpellings are those spellings of a missing value that would otherwise be read as values.
func valueSpellings(f *spec.Field, spellings []string) []string {
	if f.Type != spec.TypeNumber {
		return spellings
	}
	return slices.DeleteFunc(spellings, func(spelling string) bool {
		_, err := strconv.ParseFloat(spelling, 64)
		isPattern := len(spelling) > 1 && spelling[0] == '/'
		return err != nil && !isPattern
	})
}

func essence(f spec.Field) []byte {
	f.Name, f.Unmapped, f.Layout, f.Optional, f.Values, f.Missing = "", "", "", false, nil, nil
	if f.Lookup != nil {
		f.Lookup = f.Lookup.WithoutTable()
	}
	text, _ := json.Marshal(f) // a Field always marshals
	return text
}

// match returns, for each of the new expressions, the index of the same old one, or none.
func (p sourcePair) match(old, new expressions) []int {
	matches := make([]int, len(new.written))
	for i, written := range new.written {
		matches[i] = none
		if p.sameExpression(written, written) {
			matches[i] = slices.Index(old.written, written)
		}
	}
	return matches
}

// sourceMatch says where a new source's expressions are in the old one.
type sourceMatch struct {
	sourcePair
	conditions, numbers, texts []int
}

// matchSource returns nil if the old plan has nothing of the source's that can be kept.
func matchSource(oldPlan, newPlan *Plan, src *source) *sourceMatch {
	i := slices.Index(oldPlan.spec.SourceNames(), src.decoder.Spec().Name)
	if i < 0 {
		return nil
	}
	p := sourcePair{oldPlan, newPlan, oldPlan.sources[i], src}
	if !p.same() {
		return nil
	}
	return &sourceMatch{
		sourcePair: p,
		conditions: p.match(p.old.conditions, src.conditions),
		numbers:    p.match(p.old.numbers, src.numbers),
		texts:      p.match(p.old.texts, src.texts),
	}
}

// translate gives the old index of a new one, which may be none.
func translate(matches []int, index int) (old int, ok bool) {
	if index == none {
		return none, true
	}
	return matches[index], matches[index] != none
}

// oldGroup returns the old group with the same buckets, or nil.
func (m *sourceMatch) oldGroup(g *group) *group {
	by, ok := translate(m.texts, g.by)
	for _, old := range m.old.groups {
		if ok && old.unit == g.unit && old.by == by {
			return old
		}
	}
	return nil
}

// oldCell returns the old group's cell that gathers the same, or nil.
func (m *sourceMatch) oldCell(old *group, c *cell) *cell {
	inputs := m.numbers
	if c.kind.readsText() {
		inputs = m.texts
	}
	wanted := c.accumulator
	var sameWhere, sameInput bool
	wanted.where, sameWhere = translate(m.conditions, c.where)
	wanted.input, sameInput = translate(inputs, c.input)
	if c.state != none {
		wanted.state = slices.Index(m.oldPlan.states, m.newPlan.states[c.state])
	}
	for _, held := range old.featureCells() {
		if sameWhere && sameInput && held.accumulator == wanted {
			return held
		}
	}
	return nil
}

func featureNamed(p *Plan, name string) *spec.Feature {
	for _, f := range p.spec.Features {
		if f.Name == name {
			return f
		}
	}
	return nil
}

func sameDefinition(before, after spec.Feature) bool {
	return before.Op == after.Op &&
		before.Source == after.Source &&
		before.Of == after.Of &&
		before.Where == after.Where &&
		before.Window == after.Window &&
		before.HalfLife == after.HalfLife &&
		before.By == after.By &&
		before.Expr == after.Expr &&
		(before.Q == after.Q || before.Q != nil && after.Q != nil && *before.Q == *after.Q)
}
