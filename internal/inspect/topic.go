package inspect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"shoal/internal/files"
	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Sample is some records of a topic.
type Sample struct {
	Topic   string
	Records []SampledRecord
}

// SampledRecord is a Kafka record and its offset.
type SampledRecord struct {
	decode.Message
	Offset int64
}

// CheckTopic decodes a sample with every source that reads its topic. registry may be nil.
// If most records are rejected, it returns both the finding and an error.
func CheckTopic(s *spec.Spec, sample Sample, registry decode.Registry, remap Remap) (*Finding, error) {
	g, err := newGatherer(s)
	if err != nil {
		return nil, err
	}
	c := topicCheck{
		finding:  &Finding{File: "topic " + sample.Topic, Records: []Record{}, spec: s, unit: "offset"},
		gatherer: g,
		watcher:  NewWatcher(s, remap),
	}
	for i, described := range s.Sources {
		if described.Topic != sample.Topic {
			continue
		}
		source, err := decode.Compile(s, described)
		if err != nil {
			return nil, err
		}
		if err := source.CheckTopic(registry != nil); err != nil {
			return nil, err
		}
		d := source.NewDecoder()
		d.UseRegistry(registry)
		if err := c.read(i, d, sample); err != nil {
			return nil, err
		}
	}
	f := c.finding
	f.summarise(c.watcher.Summary())
	if hint := keyHint(f, sample); hint != "" {
		f.Hints = append([]string{hint}, f.Hints...)
	}
	if f.Rejected > f.Used+f.Replaced+f.Filtered {
		return f, fmt.Errorf("%s: %w, as at offset %d: %s", f.File, files.ErrMostRejected, f.Causes[0].Line,
			f.Causes[0].Detail)
	}
	return f, nil
}

// keyHint is for values with no user in them, as stream processors write when they group by it.
func keyHint(f *Finding, sample Sample) string {
	if f.Used > 0 || len(f.Causes) == 0 || f.Causes[0].Cause != decode.NoUser || len(sample.Records[0].Key) == 0 {
		return ""
	}
	return "no record has its user in its value; if the key is the user, give the source `user: $key`"
}

type topicCheck struct {
	finding  *Finding
	gatherer gatherer
	watcher  *Watcher
}

func (c *topicCheck) read(source int, d *decode.Decoder, sample Sample) error {
	f := c.finding
	c.watcher.sources[source].isSample = true
	observer := c.watcher.Observe(f.File, nil)
	var shown gathered
	var rejected []files.Rejected
	for n, record := range sample.Records {
		latest := int64(math.MaxInt64)
		if record.Timestamp > 0 {
			latest = record.Timestamp + scalar.Day
		}
		events, err := d.Decode(&record.Message, latest)
		switch reject, isReject := errors.AsType[*decode.Reject](err); {
		case err == nil:
			f.Used++
		case isReject:
			f.Rejected++
			rejected = append(rejected, files.Rejected{File: f.File, Line: int(record.Offset), Source: source, Reject: reject})
		case errors.Is(err, decode.ErrFiltered):
			f.Filtered++
		case errors.Is(err, decode.ErrSkipped):
			f.Skipped++
			continue
		default:
			return err
		}
		for i := range events {
			c.gatherer.visit(&shown, files.Event{Record: &events[i], Source: source, Line: int(record.Offset)})
		}
		observer.See(&files.Seen{Source: source, Line: n, Cells: [][]byte{record.Value}, Decoder: d, Events: events})
	}
	observer.Flush(rejected)
	f.add(shown)
	return nil
}

// Table lays a sample out as columns, the records' keys and timestamps among them, and says what format it is in.
func (s Sample) Table(registry decode.Registry) (table *files.Table, format string, err error) {
	table = files.NewTable("topic "+s.Topic, nil)
	explorer := decode.NewExplorer(registry)
	var failure error
	for _, record := range s.Records {
		row := []byte("{")
		add := func(path string, text []byte) {
			row = append(decode.AppendJSONText(row, []byte(path)), ':')
			row = append(decode.AppendJSONText(row, text), ',')
		}
		found, err := explorer.Explore(&record.Message, add)
		if _, isReject := errors.AsType[*decode.Reject](err); err != nil && !isReject && !errors.Is(err, decode.ErrSkipped) {
			return nil, "", err
		} else if err != nil {
			failure = err
			continue
		}
		format = found
		stamp := time.UnixMicro(record.Timestamp).UTC().Format(time.RFC3339Nano)
		row = fmt.Appendf(row, "%q:%q}", spec.TimestampPath, stamp)
		if err := table.Add(int(record.Offset), [][]byte{row}); err != nil {
			return nil, "", err
		}
	}
	switch {
	case table.Rows() > 0:
		return table, format, nil
	case failure != nil:
		return nil, "", fmt.Errorf("%s has no record in JSON, or with a registered schema: %w", table.Name, failure)
	}
	return nil, "", fmt.Errorf("%s has no records", table.Name)
}

// Topics lists those that a spec's sources read.
func Topics(s *spec.Spec) (topics []string) {
	for _, source := range s.Sources {
		if !slices.Contains(topics, source.Topic) {
			topics = append(topics, source.Topic)
		}
	}
	return topics
}
