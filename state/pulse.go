package state

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// PulsePace is how often a running process shows that it uses this Redis, and not a copy of it.
const PulsePace = 2 * time.Second

// Pulse records that a process is running now.
func (s *Store) Pulse(ctx context.Context) error {
	return s.redis.HSet(ctx, s.catalogKey(), "pulse", time.Now().UnixMicro()).Err()
}

// LastPulse is the time of the last Pulse by that process's clock, or 1970 if there has been none.
func (s *Store) LastPulse(ctx context.Context) (time.Time, error) {
	at, err := s.redis.HGet(ctx, s.catalogKey(), "pulse").Int64()
	if errors.Is(err, redis.Nil) {
		err = nil
	}
	return time.UnixMicro(at), err
}
