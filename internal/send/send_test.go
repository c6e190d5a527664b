package send_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"shoal/internal/files"
	"shoal/internal/generate"
	"shoal/internal/send"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline/kafka"
	"shoal/stages/decode"
)

const partitions = 3

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a producer, the name of a missing topic, and a way to read all of that topic.
func start(t *testing.T) (*send.Producer, string, func(visit func(*kafka.Record))) {
	ctx, topic := t.Context(), testenv.Name(t)
	client, err := kafka.New(kafka.Config{Brokers: testenv.Servers(t).Brokers})
	must(t, err)
	t.Cleanup(func() {
		must(t, client.DeleteTopic(context.Background(), topic))
		client.Close()
	})
	producer, err := send.NewProducer(ctx, client, partitions)
	must(t, err)
	return producer, topic, func(visit func(*kafka.Record)) {
		spans, err := client.Spans(ctx, kafka.Topic{Name: topic, Partitions: partitions}.All())
		must(t, err)
		for p, span := range spans {
			must(t, client.ReadRange(ctx, p, 0, span.End, func(r *kafka.Record) error { visit(r); return nil }))
		}
	}
}

func TestEachKeysRecordsArriveOnceInOrderOnJavasPartition(t *testing.T) {
	const records, keys = 12_000, 50 // several loads
	p, topic, read := start(t)
	padding := strings.Repeat(" ", 1000)
	var key, value []byte // reused, as callers do
	for i := range records {
		key, value = fmt.Appendf(key[:0], "user %d", i%keys), fmt.Append(value[:0], i/keys, padding)
		must(t, p.Add(t.Context(), topic, key, value))
	}
	if err := p.Add(t.Context(), topic, nil, make([]byte, 1<<20)); !errors.Is(err, send.ErrTooLarge) {
		t.Errorf("a 1 MiB record gave %v", err)
	}
	must(t, p.Add(t.Context(), topic, nil, make([]byte, 1<<20-100)))
	must(t, p.Flush(t.Context()))

	seen, total := map[string]int{}, 0
	read(func(r *kafka.Record) {
		if total++; r.Key == nil {
			return
		}
		java := kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: r.Key}, 0, 1, 2)
		if want := fmt.Sprint(seen[string(r.Key)], padding); string(r.Value) != want || int(r.Partition) != java {
			t.Fatalf("%s has %.8q on partition %d, want %.8q on %d", r.Key, r.Value, r.Partition, want, java)
		}
		seen[string(r.Key)]++
	})
	if total != records+1 {
		t.Errorf("read %d records, want %d", total, records+1)
	}
}

func parse(t *testing.T, text string) *spec.Spec {
	s, err := spec.Parse("test.yaml", []byte(text), nil)
	must(t, err)
	return s
}

const shop = `
name: shop
sources:
  orders:
    topic: %s
    user: customer.id
    time: at
    fields: {amount: number, note: {type: text, optional: true}}
    where: amount >= 0
features:
  spend: {op: sum, of: amount}
segmentations:
  value: {method: kmeans, features: [spend], k: 2}
`

func describe(r *decode.Record) string {
	amount, note := r.Env.Values[0].Number, r.Env.Values[1].Text
	return fmt.Sprintf("%q %d %v %q", r.User, r.Time, amount, note)
}

func TestSentFilesDecodeAsTheFilesDo(t *testing.T) {
	p, topic, read := start(t)
	s := parse(t, fmt.Sprintf(shop, topic))
	var paths []string
	for name, content := range map[string]string{
		"a.csv": "customer.id,at,amount,note\n007,2026-01-01,12.50,\"a \"\"b\"\", c\"\n1780921717355446273,19970101,1e3,é\n" +
			"7,2026-01-02T10:00:00+02:00,3,\n7,2026-01-03,-1,filtered\n7,2026-01-03,lots,rejected\n7,too few\n8,2026-01-04,0,\n",
		"b.jsonl": `{"customer":{"id":1780921717355446272},"at":1767324720787,"amount":"2.5"}` + "\n",
	} {
		paths = append(paths, filepath.Join(t.TempDir(), name))
		must(t, os.WriteFile(paths[len(paths)-1], []byte(content), 0o600))
	}
	inputs, err := files.Resolve(s, paths)
	must(t, err)
	job := files.Job{Spec: s, Inputs: inputs}

	var want, got []string
	counts, err := files.Decode(t.Context(), job,
		func(events *[]string, e files.Event) { *events = append(*events, describe(e.Record)) },
		func(events *[]string, _ []files.Rejected) error {
			want, *events = append(want, *events...), nil
			return nil
		})
	must(t, err)
	var unsent []int
	result, err := send.Files(t.Context(), p, job, func(r files.Rejected) { unsent = append(unsent, r.Line) })
	must(t, err)
	if result != (send.Result{Sent: 7, Unsent: 1, Expected: counts}) || !slices.Equal(unsent, []int{7}) {
		t.Errorf("result %+v, unsent lines %v; the files gave %+v", result, unsent, counts)
	}

	source, err := decode.Compile(s, s.Sources[0])
	must(t, err)
	decoder := source.NewDecoder()
	read(func(r *kafka.Record) {
		if record, err := decoder.Message(r.Value, math.MaxInt64); err == nil {
			got = append(got, describe(record))
		}
	})
	slices.Sort(got)
	slices.Sort(want)
	if len(want) != 5 || !slices.Equal(got, want) {
		t.Errorf("the topic gives\n%s\nthe files give\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func events(count int64) func(string) (*generate.Generator, error) {
	return func(preset string) (*generate.Generator, error) {
		return generate.New(preset, generate.Options{Users: 10, Events: count})
	}
}

func TestSyntheticEventsSuitEveryPresetAndAdaptedSpecs(t *testing.T) {
	for _, name := range spec.PresetNames() {
		s := parse(t, "name: mine\nextends: "+name)
		s.Sources[0].Topic = "renamed"
		synthetic, err := send.NewSynthetic(s, events(50))
		must(t, err)
		var out bytes.Buffer
		lines := send.Lines{}
		lines.To("renamed", &out)
		_, err = synthetic.History(t.Context(), lines, 0)
		must(t, err)
		if count := bytes.Count(out.Bytes(), []byte("}\n")); synthetic.Topics[0] != "renamed" || count < 25 {
			t.Errorf("%s: %d lines for topics %v", name, count, synthetic.Topics)
		}
	}
	if _, err := send.NewSynthetic(parse(t, fmt.Sprintf(shop, "orders")), events(1)); err == nil {
		t.Error("events were made for a spec that no preset suits")
	}
}

func TestRateHoldsEventsBack(t *testing.T) {
	synthetic, err := send.NewSynthetic(parse(t, "name: mine\nextends: hotel"), events(101))
	must(t, err)
	began := time.Now()
	_, err = synthetic.History(t.Context(), send.Lines{}, 500)
	must(t, err)
	if took := time.Since(began); took < 180*time.Millisecond {
		t.Errorf("101 events at 500 a second took %v", took)
	}
}
