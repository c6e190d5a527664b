package fold

import (
	"math"

	"shoal/stages/aggregate"
	"shoal/stages/feature"
	"shoal/stages/panel"
	"shoal/stages/predict"
)

// usePanel readies a new Folder's workspaces for the panel and for predictions.
func (f *Folder) usePanel() {
	f.panel = panel.New(f.plan)
	f.record, f.earlierRecord = panel.NewRecord(f.panel), panel.NewRecord(f.panel)
	if len(f.plan.Predictions()) == 0 {
		return
	}
	f.scorers = make([]*predict.Scorer, len(f.plan.Predictions()))
	f.row.Observe = f.record.Count
	f.row.ObservedFor = f.panel.MemoryBySource()
	f.earlier.ObservedFor = f.row.ObservedFor // so that Needs fetches no ids that will stay
	f.row.Predict = func(v *feature.Values, at int64) { f.predict(f.record, v, at) }
	f.earlier.Predict = func(v *feature.Values, at int64) {
		_ = f.earlierRecord.Load(f.head.Extra) // load has read these bytes
		f.predict(f.earlierRecord, v, at)
	}
}

// UsePredictions swaps the models of the predictions alone, which Use does too. A prediction is missing
// for every user unless it has a model that was fitted with its present settings.
func (f *Folder) UsePredictions(models []*predict.Model) error {
	clear(f.scorers)
	for i, p := range f.plan.Predictions() {
		m := predict.Find(models, p.Spec)
		if m == nil {
			continue
		}
		var err error
		f.scorers[i], err = m.Bind(f.plan.Schema())
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) predict(record *panel.Record, v *feature.Values, at int64) {
	var summary [predict.SummaryWidth]float64
	for i, p := range f.plan.Predictions() {
		prediction := math.NaN()
		if v.Active && f.scorers[i] != nil {
			f.panel.Summarize(summary[:], i, record, f.plan.LocalDay(at))
			prediction = f.scorers[i].Predict(v, summary[:])
		}
		v.Numbers[p.Column.Index] = prediction
	}
}

// logEvents decides whether the user is in the panel and, if so, logs their events. It comes before they are folded.
func (f *Folder) logEvents(user []byte, events Events) error {
	log := &f.record.Log
	if f.panel == nil || f.InOrder && len(f.scorers) == 0 {
		f.record.Clear()
		return nil
	}
	if !f.InOrder {
		for e := range events.all {
			f.Timeline.Volume += int64(f.plan.Footprint(e))
		}
	}
	if log.Absent() && events.at == 0 && len(f.head.state) == 0 {
		return nil
	}
	share := f.panel.Share(f.Timeline.Volume)
	switch {
	case !panel.Admits(user, share):
		log.Close()
	case log.Absent():
		if err := f.beginLog(share); err != nil {
			return err
		}
	}
	erased := f.Erasures.Cutoff(user)
	for e := range events.all {
		if log.Open() && (erased == aggregate.NoTime || f.plan.HappenedAt(e) > erased) {
			f.record.Add(e)
		}
	}
	return nil
}

// beginLog starts from a copy of the row, if the user is older than the panel.
func (f *Folder) beginLog(share float64) (err error) {
	f.example = f.example[:0]
	if len(f.head.state) > 0 {
		f.example, err = f.appendCopy(f.example)
		f.Timeline.Volume += int64(float64(len(f.example)) / share) // it stands for those of the users left out too
	}
	f.record.Begin(f.example, panel.Base{Last: f.row.LastActivity(), Clock: f.Clock})
	return err
}

// appendCopy appends the row's aggregates, with their parts.
func (f *Folder) appendCopy(dst []byte) ([]byte, error) {
	if err := f.row.CopyTo(f.earlier); err != nil {
		return nil, err
	}
	return f.earlier.Append(dst)
}

// expirePanel comes after the row has expired.
func (f *Folder) expirePanel(horizon int64) {
	if f.panel != nil {
		f.record.Expire(horizon, f.row)
	}
}

// storePanel puts the record in the head, and its pages among the result's parts.
func (f *Folder) storePanel() {
	if f.record.Changed() {
		f.extra, f.result.Parts = f.record.Append(f.extra[:0], f.result.Parts, f.Shard != nil)
		f.head.Extra = f.extra
	}
}

// NeedsToLookBack is NeedsToRead for Examples and FitPredictions, which also load the user's log.
func (f *Folder) NeedsToLookBack(dst []uint32, head []byte) []uint32 {
	dst = f.NeedsToRead(dst, head)
	if f.peeked.Read(head, 0) != nil || f.earlierRecord.Load(f.peeked.Extra) != nil {
		return dst
	}
	return f.earlierRecord.Log.Parts(dst)
}

// rewind loads a member, and takes f.past to the start of their log. It reports false if they have none.
func (f *Folder) rewind(m Member) (logged bool, err error) {
	f.Shard = m.Shard
	if err := f.load(m.User, m.Row); err != nil {
		return false, err
	}
	log := &f.record.Log
	if log.Absent() && len(f.head.state) > 0 { // no sweep has reached them since the panel began
		f.example, err = f.appendCopy(f.example[:0])
		f.record.Begin(f.example, panel.Base{Last: f.row.LastActivity(), Clock: f.Clock})
	}
	if err != nil || !log.Open() {
		return false, err
	}
	var parts [][]byte
	numbers := log.Parts(nil)
	if len(numbers) > 0 {
		parts, err = m.Shard.Load(m.User, numbers)
		if err != nil {
			return false, err
		}
	}
	if f.past == nil {
		f.past = panel.NewPast(f.plan)
	}
	return f.past.Load(m.User, log, parts)
}
