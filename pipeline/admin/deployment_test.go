package admin

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"go.uber.org/zap"

	"shoal/internal/testenv"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// lingering is a cluster in which a worker of a lost generation is seen a number of times before it leaves.
type lingering struct {
	control.Cluster
	sightings int
	// freeze is how long the process that asks is frozen for, once it has first seen the worker.
	freeze time.Duration
}

func (*lingering) SessionTimeout() time.Duration { return 10 * time.Second }

func (c *lingering) Members(context.Context, string) ([]kafka.Member, error) {
	if c.sightings == 0 {
		return nil, nil
	}
	c.sightings--
	time.Sleep(c.freeze)
	c.freeze = 0
	return []kafka.Member{{Host: "pod-7"}}, nil
}

// start gives what a process finds when it looks for a second deployment. Redis is empty until it is prepared.
func start(t *testing.T, cluster *lingering, prepare func(context.Context, *state.Store) error) (err error) {
	testenv.Bubble(t, func(t *testing.T) {
		server := miniredis.NewMiniRedis()
		defer server.Close()
		client := redis.NewClient(&redis.Options{
			Protocol:                 2,
			DisableIdentity:          true,
			MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
			Dialer:                   func(context.Context, string, string) (net.Conn, error) { return server.Dial() },
		})
		defer client.Close()
		retry := control.Retrier{Log: zap.NewNop()}
		store := state.Open(client, "shop")
		if err := prepare(t.Context(), store); err != nil {
			t.Fatal(err)
		}
		a := &Admin{
			Pipeline: "shop",
			Store:    store,
			Retry:    retry,
			Catalog:  control.Catalog{Store: store, Retry: retry},
			Kafka:    control.Kafka{Client: cluster, Retry: retry},
		}
		err = a.checkSoleDeployment(t.Context(), []string{topology.ShardTopic("shop", "g1")})
	})
	return err
}

func leaveEmpty(context.Context, *state.Store) error { return nil }

func TestAProcessThatWasFrozenStillOutwaitsItsOwnDeployment(t *testing.T) {
	if err := start(t, &lingering{sightings: 5, freeze: time.Hour}, leaveEmpty); err != nil {
		t.Error(err)
	}
}

func TestAWorkerThatStaysIsASecondDeployment(t *testing.T) {
	err := start(t, &lingering{sightings: 1000}, leaveEmpty)
	if err == nil || !strings.Contains(err.Error(), "host pod-7 works on its generation g1") {
		t.Errorf("got %v", err)
	}
}

func TestACopyOfRedisIsToldByItsPulse(t *testing.T) {
	for age, isCopy := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		err := start(t, &lingering{sightings: 1000}, func(ctx context.Context, store *state.Store) error {
			_, err := store.EditCatalog(ctx, func(c *state.Catalog) error {
				c.Generations["g1"] = &state.Generation{Name: "g1"}
				return nil
			})
			err = errors.Join(err, store.Pulse(ctx))
			time.Sleep(age)
			return err
		})
		if refused := err != nil && strings.Contains(err.Error(), "another Redis"); refused != isCopy {
			t.Errorf("with a pulse that is %v old, got %v", age, err)
		}
	}
}
