// Command http times user lookups and the dashboard's loading against a real `shoal run`.
// docs/benchmarks/http.md gives the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	binary   = flag.String("shoal", "./shoal", "the binary to run")
	brokers  = flag.String("brokers", os.Getenv("SHOAL_TEST_BROKERS"), "Kafka brokers")
	redisURL = flag.String("redis", os.Getenv("SHOAL_TEST_REDIS"), "Redis URL")
	users    = flag.Int("users", 1_000_000, "guests to load")
	rate     = flag.Int("rate", 5000, "requests a second")
	trickle  = flag.Int("events", 1000, "events a second, while they flow")
	duration = flag.Duration("duration", 20*time.Second, "length of each measurement")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	h, err := openHotel(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := h.fill(ctx); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	lookup := func() string {
		return fmt.Sprintf("%s/v1/pipelines/%s/users/g-%d", h.url, h.spec.Name, random.IntN(*users))
	}
	measure := func(label string, url func() string) error {
		if _, err := load(ctx, url, time.Second); err != nil { // opens the connections
			return err
		}
		waits, err := load(ctx, url, *duration)
		if err == nil {
			fmt.Printf("| %s | %s |\n", label, quantiles(waits, 0.5, 0.9, 0.99, 0.999))
		}
		return err
	}

	fmt.Printf("%d users, %d requests a second for %v\n\n| Request | p50 | p90 | p99 | p99.9 |\n|---|---|---|---|---|\n",
		*users, *rate, *duration)
	if err := measure("`/healthz`, which does no work", func() string { return h.url + "/healthz" }); err != nil {
		return err
	}
	if err := measure("A user, with no events flowing", lookup); err != nil {
		return err
	}
	flowing, stop := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error { return h.trickle(flowing) })
	defer func() {
		stop()
		err = errors.Join(err, group.Wait())
	}()
	if err := measure(fmt.Sprintf("A user, at %d events a second", *trickle), lookup); err != nil {
		return err
	}
	loads, err := loadDashboard(ctx, h.url)
	if err == nil {
		fmt.Printf("\nThe dashboard's median and slowest of %d loads: %s\n", len(loads), quantiles(loads, 0.5, 1))
	}
	return err
}
