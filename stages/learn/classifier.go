package learn

import (
	"cmp"
	"math"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/classify"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

const (
	// classKey starts the key of a class, which goes on with its label.
	classKey      = "class "
	keptDecisions = 20
	// level is the relative difference under which two clusters' means count as equal.
	level = 0.03
)

func (t *track) checkClassifier() error {
	return cmp.Or(t.need("label", t.Label, feature.Text), t.need("order_by", t.OrderBy, feature.Number, feature.Vector))
}

// digestLabels adds what a classifier learns from besides the sample.
func (j *job) digestLabels(d *digest) {
	if j.Method != spec.MethodClassifier {
		return
	}
	label, _ := j.schema.Find(j.Label)
	columns := append(slices.DeleteFunc(slices.Clone(j.columns), j.isInput), label)
	for i := 0; i < len(j.examples) && j.Label != ""; i++ {
		d.values(&j.examples[i].Values, columns)
	}
	if source := j.revision.next.Model(j.StartFrom); source != nil {
		for _, p := range source.Parts {
			d.text(source.Recipe + p.Sample)
		}
	}
}

func (t *track) isInput(c feature.Column) bool { return slices.Contains(t.inputs, c.Name) }

func fitClassifier(j *job) *draft {
	labelled, trusted := j.trustedLabels()
	space, encoder := j.fitSpace(slices.Concat(j.users, labelled))
	if space == nil {
		return nil
	}
	trusted.Table = tabulate(space, encoder, labelled)
	in := classify.Input{Trusted: trusted, Population: tabulate(space, encoder, j.users), At: j.revision.next.At}
	for i := range j.users {
		in.Users = append(in.Users, j.users[i].ID)
	}
	record := assign.Classifier{}
	if j.old != nil {
		record = *j.old.part.Classifier
	}
	out := j.retrain(record.Model, in)
	if out.Model == nil {
		j.note("waits: %s", out.Decision.Reason)
		return nil
	}

	if out.Model == record.Model {
		space = j.old.part.Space
	}
	d := classesOf(out.Model, space)
	d.adopted = out.Model != record.Model
	decisions := record.Decisions[max(0, len(record.Decisions)-keptDecisions+1):]
	d.part.Classifier = &assign.Classifier{
		Model: out.Model, Alarms: out.Alarms, ToLabel: out.ToLabel,
		Decisions: append(slices.Clip(decisions), assign.Decision{At: in.At, Decision: out.Decision}),
	}
	return d
}

// trustedLabels returns the labelled users, and all of their examples but the table.
func (j *job) trustedLabels() (labelled []feature.User, e classify.Examples) {
	label, ok := j.schema.Find(j.Label)
	for i := 0; i < len(j.examples) && ok; i++ {
		if example := &j.examples[i]; example.Active && example.Texts[label.Index] != "" {
			labelled = append(labelled, example.User)
			e.Labels, e.Users, e.Times = append(e.Labels, example.Texts[label.Index]), append(e.Users, example.ID), append(e.Times, example.At)
		}
	}
	labelled, _ = j.revision.next.WidenUsers(j.revision.schema, j.inputs, labelled) // It has worked for the sample.
	return labelled, e
}

func tabulate(space *prepare.Space, encoder *prepare.Encoder, users []feature.User) classify.Table {
	x, _ := encoder.Matrix(users, nil)
	return classify.Table{Columns: space.Columns(), Values: x.Values}
}

// retrain tries the trusted labels first, and another segmentation's clusters until those are enough.
func (j *job) retrain(champion *classify.Model, in classify.Input) classify.Outcome {
	o := classify.Options{Classifier: j.Classifier, Seed: j.revision.seed}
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
	in.Trusted, in.Provisional = classify.Examples{Table: in.Population.Pick(rows), Labels: labels, Users: pick(in.Users, rows)}, true
	out := classify.Retrain(champion, in, o)
	out.Alarms = append(out.Alarms, labelAlarms...)
	return out
}

// clusterLabels ranks the segments of StartFrom by their members' mean OrderBy, and spreads them evenly over the classes.
func (j *job) clusterLabels() (rows []int, labels []string) {
	source := j.revision.next.Model(j.StartFrom)
	ids, err := j.revision.next.Segments(j.revision.schema, j.StartFrom, j.users)
	if err != nil {
		return nil, nil
	}
	column, _ := j.schema.Find(j.OrderBy)
	sums, counts := map[assign.ID]float64{}, map[assign.ID]float64{}
	var ranked []assign.ID
	for i, id := range ids {
		if x := totalOf(&j.users[i].Values, column); id != 0 && !source.Segment(id).Noise && !math.IsNaN(x) {
			if counts[id]++; counts[id] == 1 {
				ranked = append(ranked, id)
			}
			sums[id] += x
		}
	}
	slices.SortStableFunc(ranked, func(a, b assign.ID) int { return cmp.Compare(sums[a]/counts[a], sums[b]/counts[b]) })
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
func classesOf(model *classify.Model, space *prepare.Space) *draft {
	segments, columns := make([]assign.Segment, len(model.Classes)), space.Find(model.Columns)
	for c, label := range model.Classes {
		segments[c] = assign.Segment{Key: classKey + label, Name: label, Typical: make([]float64, space.ColumnCount())}
		for i, x := range model.Typical[c] {
			segments[c].Typical[columns[i]] = round(x)
		}
	}
	return newDraft(assign.Part{Space: space}, segments)
}
