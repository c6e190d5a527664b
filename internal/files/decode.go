package files

import (
	"context"
	"runtime"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Event is a decoded event, valid until the function that is given it returns.
type Event struct {
	*decode.Record
	// Source is an index into the spec's sources.
	Source int
	Line   int
	// Order rises through the files, as an offset does through a topic.
	Order int64
	// Index is the event's place among those of its record.
	Index int
}

// Job is some files and the spec to read them with.
type Job struct {
	Spec   *spec.Spec
	Inputs []Input
	// Progress shows a bar for each file when standard error is a terminal.
	Progress bool
	// Observe, unless nil, returns one goroutine's Observer of a file. The header is nil for JSON.
	Observe func(file string, header []string) Observer
}

// Observer is shown every record of some chunks, whatever becomes of it.
type Observer interface {
	// See is called for each source that a record feeds. It must not keep what it is given.
	See(*Seen)
	// Flush ends a chunk. It is called for one chunk at a time, in file order.
	Flush(rejected []Rejected)
}

// Seen is a record as it is written, and as one source has just decoded it.
type Seen struct {
	Source  int
	Line    int
	Cells   [][]byte
	Decoder *decode.Decoder
	Events  []decode.Record // none if the record is not used
}

type noObserver struct{}

func (noObserver) See(*Seen)        {}
func (noObserver) Flush([]Rejected) {}

// opened is one of a job's files, ready to be decoded.
type opened struct {
	file      *file
	input     Input
	number    int // among the job's files, those in a zip included
	sources   []*decode.Source
	notations []decode.Notation
}

func (o *opened) newReader() *reader { return newReader(o.file, o.input, o.sources, o.notations) }

// eachFile has read go through each file, and sums what became of the records.
func (job Job) eachFile(read func(*opened, *tally) error) (Counts, error) {
	var total Counts
	known, number := currencies{}, 0
	for _, input := range job.Inputs {
		r, err := job.readers(input)
		if err != nil {
			return total, err
		}
		err = eachFile(input.Path, r, job.Progress, func(f *file) error {
			notations, err := findNotations(f, r, known)
			if err != nil {
				return f.named(err)
			}
			o := &opened{file: f, input: input, number: number, sources: r.sources, notations: notations}
			number++
			if err := o.newReader().checkSmallTimes(); err != nil {
				return f.named(err)
			}
			t := newTally(f)
			err = read(o, t)
			total.add(t.Counts)
			if err != nil {
				return err
			}
			return t.verdict()
		})
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

func (job Job) readers(input Input) (readers, error) {
	r := readers{settings: job.Spec.Sources[input.Sources[0]]}
	for _, i := range input.Sources {
		source, err := decode.Compile(job.Spec, job.Spec.Sources[i])
		if err != nil {
			return r, err
		}
		r.sources = append(r.sources, source)
	}
	return r, nil
}

// inOrder has the cores turn a file's chunks into results, and delivers those in order.
// newWorker returns one goroutine's way to visit a chunk's records, and to hand on what they gave.
func (f *file) inOrder(ctx context.Context, newWorker func() (visit visitor, deliver func() error)) error {
	const waiting = 2 // workers that read or deliver while the others decode
	return num.InOrder(ctx, runtime.GOMAXPROCS(0)+waiting, func() (num.Worker, error) {
		var c chunk
		visit, deliver := newWorker()
		work := func() error {
			f.each(&c, visit)
			return nil
		}
		return num.Worker{Take: func() error { return f.read(&c) }, Work: work, Deliver: deliver}, nil
	})
}

// Decode reads the files on all cores, a chunk at a time. visit runs concurrently, and gathers a chunk's events in a T.
// deliver is then given each T, one at a time and in file order, and must empty it, as it is used again.
// Chunks do not depend on the number of cores. An event over a day from now is rejected.
func Decode[T any](
	ctx context.Context, job Job, visit func(*T, Event), deliver func(*T, []Rejected) error,
) (Counts, error) {
	for _, input := range job.Inputs {
		for _, source := range input.Sources {
			if err := job.Spec.Sources[source].CheckLookupsForFiles(); err != nil {
				return Counts{}, err
			}
		}
	}
	return job.eachFile(func(o *opened, t *tally) error {
		return o.file.inOrder(ctx, func() (visitor, func() error) {
			var gathered T
			var out outcome
			r := o.newReader()
			var observer Observer = noObserver{}
			if job.Observe != nil {
				observer = job.Observe(o.file.name, o.file.header)
			}
			var seen Seen
			visitRecord := func(line int, cells [][]byte, err error) {
				order := int64(o.number)<<40 + int64(line)
				for n, source := range o.input.Sources {
					events := r.decode(n, line, cells, err, &out)
					for i := range events {
						visit(&gathered, Event{Record: &events[i], Source: source, Line: line, Order: order, Index: i})
					}
					if err == nil {
						seen = Seen{Source: source, Line: line, Cells: cells, Decoder: r.decoders[n], Events: events}
						observer.See(&seen)
					}
				}
			}
			return visitRecord, func() error {
				rejected := t.take(&out)
				observer.Flush(rejected)
				if err := deliver(&gathered, rejected); err != nil || !t.hopeless() {
					return err
				}
				return t.verdict()
			}
		})
	})
}
