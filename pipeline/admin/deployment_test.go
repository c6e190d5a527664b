package admin

import (
	"context"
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

// startOnEmptyRedis gives what a process finds when it looks for a second deployment.
func startOnEmptyRedis(t *testing.T, cluster *lingering) (err error) {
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
		a := &Admin{
			Pipeline: "shop",
			Catalog:  control.Catalog{Store: state.Open(client, "shop"), Retry: retry},
			Kafka:    control.Kafka{Client: cluster, Retry: retry},
		}
		err = a.checkSoleDeployment(t.Context(), []string{topology.ShardTopic("shop", "g1")})
	})
	return err
}

func TestAProcessThatWasFrozenStillOutwaitsItsOwnDeployment(t *testing.T) {
	if err := startOnEmptyRedis(t, &lingering{sightings: 5, freeze: time.Hour}); err != nil {
		t.Error(err)
	}
}

func TestAWorkerThatStaysIsASecondDeployment(t *testing.T) {
	err := startOnEmptyRedis(t, &lingering{sightings: 1000})
	if err == nil || !strings.Contains(err.Error(), "host pod-7 works on its generation g1") {
		t.Errorf("got %v", err)
	}
}
