package main

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"shoal/internal/generate"
	"shoal/internal/spec"
)

//go:embed usage.yaml
var usageSpec string

// prediction makes the job "usage-prediction" of "usage". A rule reads it, so every event is scored. Everyone meets
// that rule, so that the answer does not depend on when a user was last looked at.
const prediction = `predictions:
  returns: {chance_of: {op: count}, within: 2d}
segmentations:
  risk: {method: bands, rules: {impossible: {when: returns > 1}, possible: {}}}
`

// summaries make the job "usage-summaries" of "usage". Every session is different, which is the worst case.
const summaries = `features:
  sessions: {op: distinct, of: session}
  typical_amount: {op: median, of: amount}
  high_megabytes: {op: quantile, q: 0.9, of: megabytes}
  minutes_spread: {op: stddev, of: minutes}
  favourite: {op: top, of: service}
`

// source gives a workload's records, each valid until the next.
type source func() (key, value []byte)

// spec is the workload's, with no margin, so that every system's answer is the nearest centroid
// whatever path a user took.
func (w *workload) spec(name, topic string) (string, error) {
	if w.job == "usage" {
		return strings.NewReplacer("NAME", name, "TOPIC", topic).Replace(usageSpec), nil
	}
	if w.job == "usage-avro" {
		avro := "    format: avro\n    schema: usage.avsc\n    user:"
		return strings.NewReplacer("NAME", name, "TOPIC", topic, "    user:", avro).Replace(usageSpec), nil
	}
	if w.job == "usage-prediction" {
		return strings.NewReplacer("NAME", name, "TOPIC", topic, "segmentations:\n", prediction).Replace(usageSpec), nil
	}
	if w.job == "usage-summaries" {
		edits := []string{"NAME", name, "TOPIC", topic, "fields: {", "fields: {session: text, ", "features:\n", summaries}
		return strings.NewReplacer(edits...).Replace(usageSpec), nil
	}
	preset, err := spec.Preset(w.job)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("extends: %s\nname: %s\nsources: {%s: {topic: %s}}\n", w.job, name, preset.Sources[0].Name, topic)
	var margins []string
	for _, s := range preset.Segmentations {
		if s.Method == spec.MethodKMeans || s.Method == spec.MethodSpherical || s.Bins > 0 {
			margins = append(margins, s.Name+": {margin: 0}")
		}
	}
	if len(margins) > 0 {
		text += "segmentations: {" + strings.Join(margins, ", ") + "}\n"
	}
	return text, nil
}

func (w *workload) source() (source, error) {
	if strings.HasPrefix(w.job, "usage") {
		return usageSource(w.users, w.zipf), nil
	}
	preset, err := spec.Preset(w.job)
	if err != nil {
		return nil, err
	}
	// A few more events make up for those of masked guests, which the peers do not reject.
	g, err := generate.New(w.job, generate.Options{Seed: 11, Users: w.users, Events: int64(w.events) * 103 / 100})
	return func() (key, value []byte) {
		for {
			if e := g.Next(); e.Topic == preset.Sources[0].Topic && e.Key[0] != '*' {
				return e.Key, e.Value
			}
		}
	}, err
}

// usageSource makes records of about 160 bytes, by users of ten overlapping kinds.
func usageSource(users int, zipf bool) source {
	random := rand.New(rand.NewPCG(uint64(users), 1))
	draw := func() int { return random.IntN(users) }
	if zipf {
		ranks := rand.NewZipf(random, 1.01, 10, uint64(users-1))
		draw = func() int { return int(ranks.Uint64()) }
	}
	services, at := [...]string{"voice", "video", "music", "games"}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var key, b []byte
	return func() ([]byte, []byte) {
		user := draw()
		kind := user % 10
		at, key = at.Add(100*time.Millisecond), strconv.AppendInt(append(key[:0], 'u'), int64(10_000_000+user), 10)
		b = append(append(append(b[:0], `{"user_id":"`...), key...), `","at":"`...)
		b = append(at.AppendFormat(b, time.RFC3339), `","service":"`...)
		b = append(append(b, services[(kind+random.IntN(2+kind%3))%4]...), '"')
		for i, name := range [...]string{`,"amount":`, `,"minutes":`, `,"megabytes":`} {
			cents := int64(random.IntN(1000 * (1 + (kind+3*i)%10)))
			b = strconv.AppendInt(append(b, name...), cents/100, 10)
			b = append(b, '.', byte('0'+cents/10%10), byte('0'+cents%10))
		}
		b = append(strconv.AppendUint(append(b, `,"country":"CO","session":"`...), random.Uint64()>>8, 16), `"}`...)
		return key, b
	}
}
