package inspect

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/files"
	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Observe returns an observer for one goroutine.
func (w *Watcher) Observe(file string, header []string) files.Observer {
	return &observer{watcher: w, file: file, header: header, parts: make([]*part, len(w.sources))}
}

type observer struct {
	watcher *Watcher
	file    string
	header  []string
	parts   []*part // by source
}

// part is what one chunk shows of one source.
type part struct {
	source    *sourceWatch
	evidence  evidence
	unheld    []int // the slots that have had no value yet
	ids, rows []uint64
	table     *files.Table
}

func (o *observer) newPart(source *sourceWatch) *part {
	p := &part{source: source, evidence: newEvidence(source.spec)}
	for slot, f := range source.spec.Fields {
		if f.From != "" {
			p.unheld = append(p.unheld, slot)
		}
	}
	if !source.hasTable.Load() {
		p.table = files.NewTable(o.file, o.header)
	}
	return p
}

func (o *observer) See(seen *files.Seen) {
	p := o.parts[seen.Source]
	if p == nil {
		p = o.newPart(o.watcher.sources[seen.Source])
		o.parts[seen.Source] = p
	}
	p.evidence.records++
	for i := len(p.unheld) - 1; i >= 0; i-- {
		if slot := p.unheld[i]; seen.Decoder.Holds(slot) {
			p.evidence.held[slot] = true
			p.unheld = slices.Delete(p.unheld, i, i+1)
		}
	}
	if p.table != nil && p.table.Rows() < tableRows && p.table.Rows()*len(p.table.Columns) < tableCells {
		_ = p.table.Add(seen.Line, seen.Cells) // a bad record is reported as a reject
	}
	draw := uint64(seen.Line)
	if len(seen.Events) > 0 {
		event := &seen.Events[0]
		p.evidence.used++
		p.noteID(event, o.watcher.Until)
		draw = uint64(event.Time) + uint64(event.User[len(event.User)-1]) // so that a copy is drawn with its original
	}
	if seen.Line <= closeLines {
		p.lookClosely(seen, 1)
	} else if num.Mix(draw)%closeOneIn == 0 {
		p.lookClosely(seen, closeOneIn)
	}
}

func (p *part) noteID(event *decode.Record, until int64) {
	if len(event.ID) > 0 && event.Time <= until && (!p.source.isDated || event.Updated <= until) {
		p.ids = append(p.ids, num.Mix(xxhash.Sum64(event.User))^xxhash.Sum64(event.ID))
		if event.Removed {
			p.evidence.removals++
		}
	}
}

func (p *part) lookClosely(seen *files.Seen, weight int64) {
	p.noteMisses(seen.Decoder, weight)
	if len(seen.Events) == 0 || seen.Events[0].Removed {
		return
	}
	event := &seen.Events[0]
	p.evidence.users[string(event.User)] += weight
	p.evidence.weight += weight
	for slot, f := range p.source.spec.Fields {
		if at := event.Env.Values[slot].Number; f.Type == spec.TypeTime && !math.IsNaN(at) {
			p.evidence.times[slot]++
			if at > 0 && at < firstWeeks {
				p.evidence.early[slot]++
			}
		}
	}
	if len(event.ID) == 0 && !p.source.spec.IsProfile() {
		var hash uint64
		for _, cell := range seen.Cells {
			hash = num.Mix(hash) ^ xxhash.Sum64(cell)
		}
		p.rows = append(p.rows, num.Mix(hash+uint64(event.Time))^xxhash.Sum64(event.User))
	}
}

func (o *observer) Flush(rejected []files.Rejected) {
	for _, p := range o.parts {
		if p != nil {
			p.source.take(p)
		}
	}
	w := o.watcher
	for _, r := range rejected {
		i := slices.IndexFunc(w.causes, func(c *Cause) bool { return c.Cause == r.Cause && c.Field == r.Field })
		if i < 0 {
			i = len(w.causes)
			w.causes = append(w.causes, &Cause{Cause: r.Cause, Field: r.Field, File: r.File, Line: r.Line, Detail: r.Detail})
		}
		w.causes[i].Count++
		w.sources[r.Source].rejected++
	}
}

func (s *sourceWatch) take(p *part) {
	s.totals.take(&p.evidence)
	s.replaced += s.ids.addAll(p.ids)
	if s.rows.size < maxFollowed {
		s.copies += s.rows.addAll(p.rows)
	}
	if s.table == nil && p.table != nil {
		s.table = p.table
		s.hasTable.Store(true)
	}
	p.ids, p.rows, p.table = p.ids[:0], p.rows[:0], nil
}
