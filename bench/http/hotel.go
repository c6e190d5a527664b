package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/send"
	"shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// hotel is the hotel preset under a name of its own, run by another process.
type hotel struct {
	admin    *admin.Admin
	spec     *spec.Spec
	text     []byte
	kafka    *kafka.Client
	redis    redis.UniversalClient
	producer *send.Producer
	random   *rand.Rand
	service  *exec.Cmd
	url      string
}

func openHotel(ctx context.Context) (h *hotel, err error) {
	name := fmt.Sprint("bench-http-", os.Getpid())
	h = &hotel{
		random: rand.New(rand.NewPCG(2, 2)),
		text:   fmt.Appendf(nil, "extends: hotel\nname: %s\nsources: {bookings: {topic: %[1]s}}\n", name),
	}
	if h.spec, err = spec.Parse(name, h.text, nil); err != nil {
		return nil, err
	}
	if h.kafka, err = kafka.New(kafka.Config{Brokers: strings.Split(*brokers, ",")}); err != nil {
		return nil, err
	}
	if h.redis, err = (connect.Redis{URL: *redisURL}).Open(ctx); err != nil {
		return nil, err
	}
	h.admin = pipeline.Open(name, h.kafka, h.redis, zap.NewNop()).Admin
	if h.producer, err = send.NewProducer(ctx, h.kafka, 4); err != nil {
		return nil, err
	}
	return h, h.producer.Open(ctx, name)
}

func (h *hotel) book(ctx context.Context, guest int, at time.Time) error {
	nights, checkin := 1+h.random.IntN(7), at.AddDate(0, 0, h.random.IntN(90))
	return h.producer.Add(
		ctx,
		h.spec.Name,
		nil,
		fmt.Appendf(nil, `{"guest_id":"g-%d","booked_at":%q,"checkin":%q,"checkout":%q,"rooms":%d,"revenue":%.2f}`,
			guest, at.Format(time.RFC3339), checkin.Format(time.DateOnly), checkin.AddDate(0, 0, nights).Format(time.DateOnly),
			1+h.random.IntN(2), float64(nights)*(40+80*h.random.ExpFloat64())),
	)
}

// fill gives every guest one to three bookings, starts the service, and returns once all have their segments.
func (h *hotel) fill(ctx context.Context) error {
	for guest := range *users {
		for range 1 + guest%3 {
			if err := h.book(ctx, guest, time.Now().AddDate(0, 0, -h.random.IntN(365))); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(h.producer.Flush(ctx), h.start()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return h.admin.Wait(ctx, "")
}

func (h *hotel) specFile() string { return filepath.Join(os.TempDir(), h.spec.Name+".yaml") }

func (h *hotel) start() error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := errors.Join(free.Close(), os.WriteFile(h.specFile(), h.text, 0o600)); err != nil {
		return err
	}
	service := exec.Command(*binary, "run", "--spec", h.specFile(), "--brokers", *brokers, "--redis", *redisURL,
		"--listen", free.Addr().String(), "--log-level", "error")
	service.Stderr = os.Stderr
	if err = service.Start(); err == nil {
		h.service, h.url = service, "http://"+free.Addr().String()
	}
	return err
}

// trickle sends bookings until ctx ends.
func (h *hotel) trickle(ctx context.Context) (err error) {
	const bursts = 20 // in a second
	for tick := time.Tick(time.Second / bursts); err == nil; <-tick {
		for range *trickle / bursts {
			err = errors.Join(err, h.book(ctx, h.random.IntN(*users), time.Now()))
		}
		if err = errors.Join(err, h.producer.Flush(ctx)); ctx.Err() != nil {
			return nil
		}
	}
	return err
}

// close stops the service, and removes its topics, groups and keys.
func (h *hotel) close() (err error) {
	ctx := context.Background()
	if h.service != nil {
		err = errors.Join(
			h.service.Process.Signal(os.Interrupt),
			h.service.Wait(),
			os.Remove(h.specFile()),
			h.kafka.DeleteGroup(
				ctx,
				topology.RouterGroup(h.spec.Name, "g1"),
			),
			h.kafka.DeleteGroup(ctx, topology.WorkerGroup(h.spec.Name, "g1")),
		)
	}
	own := topology.OwnTopics(h.spec.Name, "g1", h.spec.Shards)
	for _, topic := range append(own, kafka.TopicSpec{Name: h.spec.Name}) {
		err = errors.Join(err, h.kafka.DeleteTopic(ctx, topic.Name))
	}
	keys := h.redis.Scan(ctx, 0, state.KeyPattern(h.spec.Name), 1000).Iterator()
	for key := range keys.Vals(ctx) {
		err = errors.Join(err, h.redis.Unlink(ctx, key).Err())
	}
	h.kafka.Close()
	return errors.Join(err, keys.Err(), h.redis.Close())
}
