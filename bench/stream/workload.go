package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/results"
	"shoal/internal/send"
)

const (
	partitions = 8
	// Markers are one-event users. Their first change shows how far a system has got, on every partition and shard.
	markers      = 400
	markerPrefix = '#'
	// warmShare of the events come before the timed part.
	warmShare = 0.3
	// sampleUsers, about, are those that the fixed model is fitted on and the answers are checked for.
	sampleUsers = 20_000
)

// workload is a filled topic, with the right answer.
type workload struct {
	job           string
	users, events int
	zipf          bool
	topic         string
	seen          map[uint64]struct{}
	// want is the sample's segments by `shoal segment`, by user and segmentation.
	want map[[2]string]string
}

func (w *workload) String() string {
	title := fmt.Sprintf("%s, %d users, %dM events", w.job, w.users, w.events/1_000_000)
	if w.zipf {
		title += ", Zipf"
	}
	return title
}

func (w *workload) sampled(hash uint64) bool { return hash%uint64(w.users/sampleUsers+1) == 0 }

// addMarker sends a record as if it were a new user's.
func addMarker(ctx context.Context, producer *send.Producer, topic, name string, key, value []byte) error {
	marker := append([]byte{markerPrefix}, name...)
	return producer.Add(ctx, topic, marker, bytes.Replace(value, key, marker, 1))
}

// fill writes the topic, keyed by user, and fits the fixed model on a sample of the users.
func (b *bench) fill(ctx context.Context, w *workload) error {
	w.topic, w.seen = b.newName(), map[uint64]struct{}{}
	producer, err := send.NewProducer(ctx, b.kafka, partitions)
	if err != nil {
		return err
	}
	next, err := w.source()
	if err != nil {
		return err
	}
	var sample bytes.Buffer
	for i := 1; i <= w.events && err == nil; i++ {
		key, value := next()
		err = producer.Add(ctx, w.topic, key, value)
		hash := xxhash.Sum64(key)
		if w.seen[hash] = struct{}{}; w.sampled(hash) {
			sample.Write(value)
			sample.WriteByte('\n')
		}
		if i == int(warmShare*float64(w.events)) || i == w.events {
			for m := range markers {
				err = cmp.Or(err, addMarker(ctx, producer, w.topic, fmt.Sprint(i/w.events, "-", m), key, value))
			}
		}
	}
	if err := cmp.Or(err, producer.Flush(ctx), os.WriteFile(b.path("sample.jsonl"), sample.Bytes(), 0o600)); err != nil {
		return err
	}
	return b.fit(ctx, w)
}

func (b *bench) fit(ctx context.Context, w *workload) error {
	spec, err := b.writeSpec(w, "fit", w.topic)
	if err != nil {
		return err
	}
	if err := execute(ctx, b.path("shoal"), "segment", b.path("sample.jsonl"), "--spec", spec, "--out", b.dir); err != nil {
		return err
	}
	text, err := os.ReadFile(b.path("assignments.csv"))
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	w.want = map[[2]string]string{}
	for _, row := range rows[1:] {
		if row[1] != "rfm" { // its recency depends on when a system last looked at the user
			w.want[[2]string{row[0], row[1]}] = row[2]
		}
	}
	if w.job != "usage" {
		return nil
	}
	return b.writeCentroids()
}

// writeCentroids gives the 16-feature job's peers a line for each segment: its id, then its centroid in original units.
func (b *bench) writeCentroids() error {
	set, err := results.ReadModel(b.path("model.json"))
	if err != nil {
		return err
	}
	var text bytes.Buffer
	part := set.Models[0].Parts[0]
	for _, id := range part.IDs {
		fmt.Fprint(&text, uint32(id))
		for i, centred := range part.Centre(id) {
			fmt.Fprint(&text, " ", float64(centred)+part.Space.Fields[i].Scale(0).Centre)
		}
		fmt.Fprintln(&text)
	}
	return os.WriteFile(b.path("model.txt"), text.Bytes(), 0o600)
}

// answers are what a system has published.
type answers struct {
	*workload
	published map[uint64]struct{}
	got       map[[2]string]string
}

func (w *workload) newAnswers() *answers {
	return &answers{w, make(map[uint64]struct{}, len(w.seen)), map[[2]string]string{}}
}

func (a *answers) add(key, value []byte) error {
	hash := xxhash.Sum64(key)
	if a.published[hash] = struct{}{}; !a.sampled(hash) {
		return nil
	}
	var change struct{ Segmentation, To string }
	err := json.Unmarshal(value, &change)
	a.got[[2]string{string(key), change.Segmentation}] = change.To
	return err
}

// check fails unless every user was published, and the sample ends in the right segments but for one near tie in 5,000.
func (a *answers) check() error {
	var wrong []string
	for subject, segment := range a.want {
		if a.got[subject] != segment {
			wrong = append(wrong, fmt.Sprintf("%v is in %q, not %s", subject, a.got[subject], segment))
		}
	}
	if len(a.published) == len(a.seen) && len(wrong) <= len(a.want)/5000 {
		return nil
	}
	return fmt.Errorf("%d of %d users were published, and %d of %d segments are wrong: %s",
		len(a.published), len(a.seen), len(wrong), len(a.want), strings.Join(wrong[:min(3, len(wrong))], "; "))
}
