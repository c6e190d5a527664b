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
	// seen holds each user's hash, and whether they must be published: one who ends by cancelling may have nothing left.
	seen map[uint64]bool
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

func (w *workload) send(ctx context.Context, producer *send.Producer, key, value []byte) error {
	encoded, err := w.encode(value)
	if err != nil {
		return err
	}
	return producer.Add(ctx, w.topic, key, encoded)
}

// sendMarker sends a record as if it were a new user's.
func (w *workload) sendMarker(ctx context.Context, producer *send.Producer, name string, key, value []byte) error {
	marker := append([]byte{markerPrefix}, name...)
	value = bytes.Replace(value, cancelled, []byte(`"confirmed"`), 1) // a marker must join a segment
	return w.send(ctx, producer, marker, bytes.Replace(value, key, marker, 1))
}

var cancelled = []byte(`"cancelled"`)

// fill writes the topic, keyed by user, and fits the fixed model on a sample of the users.
func (b *bench) fill(ctx context.Context, w *workload) error {
	w.topic = b.newName()
	w.seen = map[uint64]bool{}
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
		err = w.send(ctx, producer, key, value)
		hash := xxhash.Sum64(key)
		w.seen[hash] = w.job != "hotel" || !bytes.Contains(value, cancelled)
		if w.sampled(hash) {
			sample.Write(value)
			sample.WriteByte('\n')
		}
		if i == int(warmShare*float64(w.events)) || i == w.events {
			for m := range markers {
				err = cmp.Or(err, w.sendMarker(ctx, producer, fmt.Sprint(i/w.events, "-", m), key, value))
			}
		}
	}
	err = cmp.Or(err, producer.Flush(ctx), os.WriteFile(b.path("sample.jsonl"), sample.Bytes(), 0o600))
	if err != nil {
		return err
	}
	return b.fit(ctx, w)
}

// usesRecency lists the segmentations that cannot be checked, as they depend on when a system last looked at a user.
var usesRecency = map[string]bool{"telecom/rfm": true, "hotel/value": true}

func (b *bench) fit(ctx context.Context, w *workload) error {
	spec, err := b.writeSpec(&workload{job: strings.TrimSuffix(w.job, "-avro")}, "fit", w.topic)
	if err != nil {
		return err
	}
	err = execute(ctx, b.path("shoal"), "segment", b.path("sample.jsonl"), "--spec", spec, "--out", b.dir)
	if err != nil {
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
		if !usesRecency[w.job+"/"+row[1]] && row[2] != "" {
			w.want[[2]string{row[0], row[1]}] = row[2]
		}
	}
	if !strings.HasPrefix(w.job, "usage") {
		return nil
	}
	return b.writeCentroids()
}

// writeCentroids gives the 16-feature job's peers a line for each segment:
// its id, then its centroid in original units.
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
	a.published[hash] = struct{}{}
	if !a.sampled(hash) || value == nil {
		return nil
	}
	var change struct{ Segmentation, To string }
	err := json.Unmarshal(value, &change)
	a.got[[2]string{string(key), change.Segmentation}] = change.To
	return err
}

// check fails unless every user was published, and the sample ends in the right segments.
// One near tie in 5,000 may differ.
func (a *answers) check() error {
	var wrong []string
	for subject, segment := range a.want {
		if a.got[subject] != segment {
			wrong = append(wrong, fmt.Sprintf("%v is in %q, not %s", subject, a.got[subject], segment))
		}
	}
	unpublished := 0
	for hash, required := range a.seen {
		if _, published := a.published[hash]; required && !published {
			unpublished++
		}
	}
	if unpublished == 0 && len(a.published) <= len(a.seen) && len(wrong) <= len(a.want)/5000 {
		return nil
	}
	return fmt.Errorf("%d of %d users were published, and %d of %d segments are wrong: %s",
		len(a.published), len(a.seen), len(wrong), len(a.want), strings.Join(wrong[:min(3, len(wrong))], "; "))
}
