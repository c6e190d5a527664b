package method

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/classify"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

const (
	keptDecisions = 20
	// level is the relative difference under which two clusters' means count as equal.
	level = 0.03
)

// classifier is the method of that name: classes learnt from labels, and chosen by least risk.
type classifier struct{}

func (classifier) Name() string { return spec.MethodClassifier }

func (classifier) Keys() []string {
	return append([]string{"margin", "settle", "min_usage"}, spec.KeysOf[spec.Classifier]()...)
}

func (classifier) Plan(p *Plan) error {
	p.Options.Raw, p.patience = true, usualPatience
	return cmp.Or(
		p.UseFeatures(feature.Number, feature.Text, feature.Vector),
		p.need("label", p.Label, feature.Text),
		p.need("order_by", p.OrderBy, feature.Number, feature.Vector),
	)
}

func (classifier) Check(p *Part) error {
	if p.Space == nil || !p.Space.Raw || p.Classifier == nil || p.Classifier.Model == nil {
		return errMisfit
	}
	if err := p.Space.Check(); err != nil {
		return err
	}
	m := p.Classifier.Model
	if len(m.Classes) != len(p.IDs) || slices.Contains(p.Space.Find(m.Columns), None) {
		return errMisfit
	}
	return nil
}

func (classifier) Remark(j *Job, p *Part) {
	if p.Classifier.Model.Provisional {
		j.Notef("has too few labels, so its classes come from %s, and its scores only measure agreement with that",
			j.StartFrom)
	}
	j.noteAlarms(p.Classifier.Alarms)
}

// AlarmNote is in each note that tells of an alarm. A classifier that has no model yet can raise one in no other way.
const AlarmNote = " alarm: "

func (j *Job) noteAlarms(alarms []classify.Alarm) {
	for _, alarm := range alarms {
		j.Notef("%s%s%s", alarm.Kind, AlarmNote, alarm.Message)
	}
}

// unusableLabels counts the labelled users of whom no example could be made, and raises an alarm if there are any.
func (j *Job) unusableLabels() (unusable int, alarms []classify.Alarm) {
	label, ok := j.Schema.Find(j.Label)
	labels := 0
	for i := range j.Examples {
		if ok && j.Examples[i].Texts[label.Index] != "" {
			labels++
			unusable += num.OneIf(!j.Examples[i].Active)
		}
	}
	if unusable == 0 {
		return 0, nil
	}
	const text = "%d of %d labels are left out, because their users' features at the label's time are not known: " +
		"check the labels' dates; for labels that come over a day late, raise `panel` and replay"
	return unusable, []classify.Alarm{{Kind: classify.AlarmLabels, Message: fmt.Sprintf(text, unusable, labels)}}
}

// Digest adds the labels, which a classifier learns from besides the sample.
func (classifier) Digest(j *Job, d *Digest) {
	label, _ := j.Schema.Find(j.Label)
	columns := append(slices.DeleteFunc(slices.Clone(j.Columns), j.isInput), label)
	for i := 0; i < len(j.Examples) && j.Label != ""; i++ {
		d.Values(&j.Examples[i].Values, columns)
	}
	if source := j.Earlier.Model(j.StartFrom); source != nil {
		for _, p := range source.Parts {
			d.Text(source.Recipe + p.Sample)
		}
	}
}

func (classifier) Fit(j *Job) *Draft {
	labelled, trusted := j.trustedLabels()
	unusable, alarms := j.unusableLabels()
	space, encoder := j.fitSpace(slices.Concat(j.Users, labelled))
	if space == nil {
		j.noteAlarms(alarms)
		return nil
	}
	trusted.Table = tabulate(space, encoder, labelled)
	in := classify.Input{Trusted: trusted, Population: tabulate(space, encoder, j.Users), At: j.At}
	for i := range j.Users {
		in.Users = append(in.Users, j.Users[i].ID)
	}
	record := Classifier{}
	if j.Old != nil {
		record = *j.Old.Part.Classifier
	}
	out := j.retrain(record.Model, in)
	if out.Model == nil {
		j.Notef("waits: %s", out.Decision.Reason)
		j.noteAlarms(alarms)
		return nil
	}

	if out.Model == record.Model {
		space = j.Old.Part.Space
	}
	d := classesOf(out.Model, space)
	d.Adopted = out.Model != record.Model
	decisions := record.Decisions[max(0, len(record.Decisions)-keptDecisions+1):]
	d.Part.Classifier = &Classifier{
		Model: out.Model, Alarms: append(out.Alarms, alarms...), Unusable: unusable, ToLabel: out.ToLabel,
		Decisions: append(slices.Clip(decisions), Decision{At: in.At, Decision: out.Decision}),
	}
	return d
}

// trustedLabels returns the labelled users, and all of their examples but the table.
func (j *Job) trustedLabels() (labelled []feature.User, e classify.Examples) {
	label, ok := j.Schema.Find(j.Label)
	for i := 0; i < len(j.Examples) && ok; i++ {
		example := &j.Examples[i]
		if example.Active && example.Texts[label.Index] != "" {
			labelled = append(labelled, example.User)
			e.Labels = append(e.Labels, example.Texts[label.Index])
			e.Users = append(e.Users, example.ID)
			e.Times = append(e.Times, example.At)
		}
	}
	labelled, _ = j.Earlier.WidenUsers(j.Base, j.Inputs, labelled) // It has worked for the sample.
	return labelled, e
}

func tabulate(space *prepare.Space, encoder *prepare.Encoder, users []feature.User) classify.Table {
	x, _ := encoder.Matrix(users, nil)
	return classify.Table{Columns: space.Columns(), Values: x.Values}
}

// retrain tries the trusted labels first, and another segmentation's clusters until those are enough.
func (j *Job) retrain(champion *classify.Model, in classify.Input) classify.Outcome {
	o := classify.Options{Classifier: j.Classifier, Seed: j.Seed}
	if j.StartFrom == "" || champion != nil && !champion.Provisional {
		return classify.Retrain(champion, in, o)
	}
	var labelAlarms []classify.Alarm
	if in.Trusted.Len() > 0 {
		out := classify.Retrain(champion, in, o)
		if out.Model != champion {
			return out
		}
		labelAlarms = slices.DeleteFunc(out.Alarms, func(a classify.Alarm) bool { return a.Kind != classify.AlarmLabels })
	}
	rows, labels := j.clusterLabels()
	in.Trusted = classify.Examples{Table: in.Population.Pick(rows), Labels: labels, Users: num.Pick(in.Users, rows)}
	in.Provisional = true
	out := classify.Retrain(champion, in, o)
	out.Alarms = append(out.Alarms, labelAlarms...)
	return out
}

// clusterLabels ranks the segments of StartFrom by their members' mean OrderBy, and spreads them over the classes.
func (j *Job) clusterLabels() (rows []int, labels []string) {
	source := j.Earlier.Model(j.StartFrom)
	ids, err := j.Earlier.Segments(j.Base, j.StartFrom, j.Users)
	if err != nil {
		return nil, nil
	}
	column, _ := j.Schema.Find(j.OrderBy)
	sums, counts := map[ID]float64{}, map[ID]float64{}
	var ranked []ID
	for i, id := range ids {
		x := totalOf(&j.Users[i].Values, column)
		if id != 0 && !source.Segment(id).Noise && !math.IsNaN(x) {
			counts[id]++
			if counts[id] == 1 {
				ranked = append(ranked, id)
			}
			sums[id] += x
		}
	}
	slices.SortStableFunc(ranked, func(a, b ID) int { return cmp.Compare(sums[a]/counts[a], sums[b]/counts[b]) })
	// Neighbours that are all but level go by id, so that chance does not swap their classes.
	for i := 1; i < len(ranked); i++ {
		low, high := ranked[i-1], ranked[i]
		if high < low && sums[high]/counts[high]-sums[low]/counts[low] < level*math.Abs(sums[high]/counts[high]) {
			ranked[i-1], ranked[i] = high, low
		}
	}
	for i, id := range ids {
		if rank := slices.Index(ranked, id); rank >= 0 {
			class := math.Round(float64(rank*(len(j.Classes)-1)) / float64(max(len(ranked)-1, 1)))
			rows, labels = append(rows, i), append(labels, j.Classes[int(class)])
		}
	}
	return rows, labels
}

func totalOf(v *feature.Values, c feature.Column) (total float64) {
	if c.Kind == feature.Number {
		return v.Numbers[c.Index]
	}
	for _, entry := range v.Vectors[c.Index] {
		total += entry.Value
	}
	return total
}

// classesOf makes a segment for each class of a model that was trained on the space's columns.
func classesOf(model *classify.Model, space *prepare.Space) *Draft {
	segments, columns := make([]Segment, len(model.Classes)), space.Find(model.Columns)
	for c, label := range model.Classes {
		segments[c] = Segment{Key: classKey + label, Name: label, Typical: make([]float64, space.ColumnCount())}
		for i, x := range model.Typical[c] {
			segments[c].Typical[columns[i]] = Round(x)
		}
	}
	return NewDraft(Part{Space: space}, segments)
}
