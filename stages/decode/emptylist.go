package decode

import (
	"errors"
	"slices"

	"shoal/stages/formula"
)

// whereTerm is one of the conditions that `where` joins with `and`, and the fields that it needs.
type whereTerm struct {
	holds  *formula.Program
	fields []*field
}

func (s *Source) compileWhereTerms(ordered []*field) error {
	if s.where == nil || s.described.Each == "" {
		return nil
	}
	terms, err := formula.CompileTerms(s.described.Where, s.variables, s.zone)
	for _, term := range terms {
		s.whereTerms = append(s.whereTerms, whereTerm{term, s.neededBy(ordered, term)})
	}
	return err
}

// addEmptyList is for a record with no entries. It removes those that its id has had if it is deleted, has an empty
// list or fails `where`. Any other may be a record of another kind.
func (d *Decoder) addEmptyList(entries *entryList, deleted bool, latest int64) error {
	id := d.source.id
	if id == nil {
		return nil
	}
	r := d.nextRecord()
	if d.fill(d.source.idOnly) != nil || len(r.Env.Values[id.slot].Text) == 0 {
		return nil // the ids are the entries' own
	}
	hasList := d.cells.at[entries.whole].kind != absent
	if !deleted && !hasList && !slices.ContainsFunc(d.source.whereTerms, d.failsByItself) {
		return nil
	}
	err := d.addEvent(true, latest)
	reject, isReject := errors.AsType[*Reject](err)
	if errors.Is(err, ErrFiltered) || isReject && reject.Cause == NoUser { // the users are the entries' own
		return nil
	}
	return err
}

// failsByItself is false for a term that is about entries, of which the record then gives no value.
func (d *Decoder) failsByItself(term whereTerm) bool {
	isGiven := func(f *field) bool { return f.input != noInput && d.cells.at[f.input].kind != absent }
	return slices.ContainsFunc(term.fields, isGiven) && d.fill(term.fields) == nil && !term.holds.Bool(d.env)
}
