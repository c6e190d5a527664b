package lifetime

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/internal/batch"
	"shoal/internal/files"
	specs "shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
	"shoal/stages/assign"
	features "shoal/stages/feature"
)

// This file is the test's only contact with Shoal's code. Answers cross it as the JSON that the commands print.

type status struct {
	Generation string
	Clock      time.Time
	Lag        struct{ Records, Batches int64 }
	Records    struct {
		Accepted, Filtered int64
		DeadLetters        map[string]int64 `json:"dead_letters"`
	}
	Segmentations []struct {
		Name     string
		Segments []struct {
			ID, Name string
			Size     int
		}
	}
	Alarms, Notes []string
}

type user struct {
	User            string
	Version         int64
	At              time.Time
	Segments, Names map[string]string
	Features        map[string]any
	Entered         map[string]any
}

type diff struct {
	FeaturesAgree bool `json:"features_agree"`
	Features      []struct{ Feature string }
	Segmentations []struct {
		Name  string
		Moved int
	}
}

func throughJSON[T any](answer any) (parsed T) {
	text, err := json.Marshal(answer)
	must(errors.Join(err, json.Unmarshal(text, &parsed)), "read an answer")
	return parsed
}

func parse(s spec) *specs.Spec {
	parsed, err := specs.Parse("shop.yaml", []byte(s.String()), nil)
	must(err, "parse the spec")
	return parsed
}

// shoal is one command's connections.
type shoal struct {
	kafka    *kafka.Client
	redis    *redis.Client
	pipeline *pipeline.Pipeline
}

func connect(s *servers) *shoal {
	log := zap.NewNop()
	if *verbose {
		log = zap.NewExample()
	}
	config := kafka.Config{Brokers: []string{brokerAddress}, Dial: s.network.DialContext, Log: log}
	cluster, err := kafka.New(config)
	must(err, "connect to Kafka")
	client := s.redisClient()
	return &shoal{cluster, client, pipeline.Open(pipelineName, cluster, client, log)}
}

func (s *shoal) close() {
	s.kafka.Close()
	_ = s.redis.Close() // it fails only the second time
}

// process is one `shoal run`.
type process struct {
	cancel context.CancelFunc
	ended  chan error
}

func startProcess(servers *servers, s spec) (*process, error) {
	parsed, connection := parse(s), connect(servers)
	ctx, cancel := context.WithCancel(context.Background())
	p, started := &process{cancel, make(chan error, 1)}, make(chan struct{})
	go func() {
		options := pipeline.Options{CacheBytes: 4 << 10, Started: func() { close(started) }}
		err := connection.pipeline.Serve(ctx, parsed, options)
		time.Sleep(time.Millisecond) // a cancelled trainer may still make a request, which would reopen a closed client
		connection.close()
		p.ended <- err
	}()
	select {
	case <-started:
		return p, nil
	case err := <-p.ended:
		cancel()
		return nil, err
	}
}

func (p *process) stop() error {
	p.cancel()
	return <-p.ended
}

func (s *shoal) wait(ctx context.Context, generation string) error {
	return s.pipeline.Admin.Wait(ctx, generation)
}

func (s *shoal) forget(ctx context.Context, user string) error {
	_, err := s.pipeline.Admin.Forget(ctx, user)
	return err
}

func (s *shoal) apply(ctx context.Context, next spec) error {
	return s.pipeline.Admin.Apply(ctx, parse(next))
}

func (s *shoal) replay(ctx context.Context, generation string, with spec, how step) error {
	request := admin.Replay{Generation: generation, Spec: parse(with), Carry: how.carry, LatestLookups: how.latestRates}
	return s.pipeline.Admin.StartReplay(ctx, request, nil)
}

// retry returns how many of the dead letters' records the live generation has let in.
func (s *shoal) retry(ctx context.Context, current spec) int64 {
	retried, err := s.pipeline.Admin.RetryDeadLetters(ctx, parse(current))
	must(err, "retry the dead letters")
	return retried.Accepted
}

func (s *shoal) promote(ctx context.Context, generation string) error {
	return s.pipeline.Admin.Promote(ctx, generation)
}

func (s *shoal) drop(ctx context.Context, generation string) error {
	return s.pipeline.Admin.Drop(ctx, generation)
}

func (s *shoal) name(ctx context.Context, segmentation, segment, name string) error {
	id, err := assign.ParseID(segment)
	if err != nil {
		return err
	}
	return s.pipeline.Admin.Rename(ctx, "", segmentation, id, name)
}

func (s *shoal) view(ctx context.Context, generation string) *query.View {
	view, err := s.pipeline.Query.View(ctx, generation)
	must(err, "open a generation")
	return view
}

func (s *shoal) status(ctx context.Context, generation string) status {
	answer, err := s.view(ctx, generation).Status(ctx)
	must(err, "get the status")
	return throughJSON[status](answer)
}

func (s *shoal) diff(ctx context.Context, generation string) diff {
	answer, err := s.view(ctx, "").Diff(ctx, s.view(ctx, generation))
	must(err, "diff")
	return throughJSON[diff](answer)
}

func (s *shoal) users(ctx context.Context, generation string, ids []string) map[string]user {
	answer, err := s.view(ctx, generation).Users(ctx, ids)
	must(err, "look users up")
	users := map[string]user{}
	for _, found := range throughJSON[struct{ Users []user }](answer).Users {
		users[found.User] = found
	}
	return users
}

// user is the zero user if the live generation has no such row.
func (s *shoal) user(ctx context.Context, id string) user { return s.users(ctx, "", []string{id})[id] }

// segmentFiles returns the features that `shoal segment` gives the users.
func segmentFiles(s spec, paths, ids []string) map[string]map[string]any {
	parsed := parse(s)
	inputs, err := files.Resolve(parsed, paths)
	must(err, "find the files")
	run, err := batch.Events(context.Background(), batch.Job{Job: files.Job{Spec: parsed, Inputs: inputs}})
	must(err, "segment the files")
	users := map[string]map[string]any{}
	for _, id := range ids {
		values, err := run.User(id)
		must(err, "look a user up")
		if values == nil {
			continue
		}
		users[id] = map[string]any{}
		for _, column := range run.Schema {
			users[id][column.Name] = plain(column, values)
		}
	}
	return users
}

func plain(column features.Column, values *features.Values) any {
	switch {
	case column.Kind == features.Vector:
		entries := map[string]any{}
		for _, entry := range values.Vectors[column.Index] {
			entries[entry.Key] = entry.Value
		}
		return entries
	case column.Kind == features.Text && values.Texts[column.Index] != "":
		return values.Texts[column.Index]
	case column.Kind == features.Number && !math.IsNaN(values.Numbers[column.Index]):
		return values.Numbers[column.Index]
	}
	return nil
}
