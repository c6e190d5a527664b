package method

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"shoal/stages/feature"
)

// Growth is the factor by which a population must multiply to outweigh all that was learnt from it before.
const Growth = 4

// Job is the fit of one part.
type Job struct {
	*Plan
	// Context ends when the result is no longer wanted.
	Context context.Context
	// At is the pipeline's clock, in microseconds.
	At int64
	// Value is the value of split_by that the part is for, and PartName how a reader knows it.
	Value, PartName string
	// Users have the plan's Schema, and Examples its Base.
	Users    []feature.User
	Examples []feature.Example
	// Sample is a digest of Users, and of whatever else the method learns from.
	Sample string
	// Old is the part so far, or nil if there is none that was fitted with the same settings.
	Old     *Draft
	Earlier Earlier
	// Notes gathers what a reader should know about the fit.
	Notes []string
}

// Earlier holds the new models of the segmentations that come before a job's. An assign.Set is one.
type Earlier interface {
	Model(segmentation string) *Model
	Segments(schema feature.Schema, segmentation string, users []feature.User) ([]ID, error)
	WidenUsers(schema feature.Schema, inputs []string, users []feature.User) ([]feature.User, error)
}

// Cancelled reports whether Fit may give up. Whatever it then returns is thrown away.
func (j *Job) Cancelled() bool { return j.Context.Err() != nil }

// Notef adds a note.
func (j *Job) Notef(format string, args ...any) {
	j.Notes = append(j.Notes, fmt.Sprintf(format, args...))
}

// Prefixed puts the part's name before a segment's, so that names differ across parts.
func (j *Job) Prefixed(name string) string {
	if j.PartName == "" {
		return name
	}
	return j.PartName + ": " + name
}

// inKey returns what a segment's key says of its part. It says nothing of an input's segment, whose id and name
// may differ from one Set to another.
func (j *Job) inKey(part string) string {
	if j.SplitsByInput() {
		return ""
	}
	return part
}

// Draft is a part whose segments have no ids yet: its IDs count its own segments from 1.
// A segment needs a Key, and a Name unless the draft has a View.
type Draft struct {
	Part     Part
	Segments []Segment
	// View, with the index of the segment of each of its rows in Labels, asks for generated names.
	View   *View
	Labels []int32
	// Adopted says that it replaces the old part rather than adjusts it.
	Adopted bool
}

// NewDraft returns a draft that replaces any old part.
func NewDraft(part Part, segments []Segment) *Draft {
	part.IDs = make([]ID, len(segments))
	for i := range part.IDs {
		part.IDs[i] = ID(i + 1)
	}
	return &Draft{Part: part, Segments: segments, Adopted: true}
}

// DraftOf returns one of a model's parts as a draft.
func DraftOf(m *Model, p *Part) *Draft {
	d := &Draft{Part: *p}
	d.Part.IDs = make([]ID, len(p.IDs))
	for i, id := range p.IDs {
		if id != 0 {
			d.Segments = append(d.Segments, *m.Segment(id))
			d.Part.IDs[i] = ID(len(d.Segments))
		}
	}
	return d
}

// adjusted returns a copy to change.
func (d *Draft) adjusted() *Draft {
	return &Draft{Part: d.Part, Segments: slices.Clone(d.Segments)}
}

// Round keeps six significant digits, which is more than a sample knows and enough for a reader.
func Round(x float64) float64 {
	var text [32]byte
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], x, 'e', 5, 64)), 64)
	return rounded
}
