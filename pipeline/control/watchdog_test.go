package control_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/testenv"
	"shoal/pipeline/control"
)

func ExampleRetrier_Do() {
	attempts := 0
	err := control.Retrier{Log: zap.NewNop()}.Do(context.Background(), "reach the registry", func() error {
		attempts++
		if attempts < 3 {
			return control.Retriable(errors.New("connection refused"))
		}
		return errors.New("wrong password")
	})
	fmt.Println(attempts, err)
	// Output: 3 reach the registry: wrong password
}

func TestTheWatchdogTellsAStuckWorkerFromAnOutage(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		watchdog := control.NewWatchdog(zap.NewNop())
		retry := control.Retrier{Log: zap.NewNop()}
		ctx, done := watchdog.Watch(t.Context(), "shard 3")
		defer done()

		recovery := time.Now().Add(time.Hour)
		_ = retry.Do(ctx, "commit to Redis", func() error {
			if time.Now().Before(recovery) {
				return control.Retriable(errors.New("down"))
			}
			return nil
		})
		if watchdog.Err() != nil {
			t.Errorf("in an outage: alive %v", watchdog.Err())
		}
		time.Sleep(3 * time.Minute)
		if watchdog.Err() == nil || len(watchdog.GaveUp()) > 0 {
			t.Errorf("stuck: alive %v", watchdog.Err())
		}
		time.Sleep(2 * time.Minute)
		if len(watchdog.GaveUp()) != 1 {
			t.Error("the watchdog did not give up")
		}
	})
}
