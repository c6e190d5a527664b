package state

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Retry is a batch of rejected records that a generation counts after all.
type Retry struct {
	Stage RetryStage `json:"stage"`
	// Their dead letters are among those from offset From up to To.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Lookups gives the version of each lookup's log that the records are read with.
	Lookups map[string]int64 `json:"lookups,omitempty"`
	Records []RecordSet      `json:"records"`
}

// RetryStage says what has become of a Retry.
type RetryStage string

// The stages.
const (
	// RetryPending is stored before the events are sent, so that a repeat sends the same ones.
	RetryPending RetryStage = "pending"
	RetrySent    RetryStage = "sent"
	// RetryInherited was made in an earlier generation. The routers apply it as they come to the records.
	RetryInherited RetryStage = "inherited"
	// RetryAwaited is no retry yet. It lists the rejected records that the carried features lack.
	RetryAwaited RetryStage = "awaited"
)

// RecordSet is some records of one partition, as one source reads them.
type RecordSet struct {
	Stream  string  `json:"stream"`
	Source  string  `json:"source"`
	Portion Portion `json:"portion"`
	// Offsets are sorted.
	Offsets []int64 `json:"offsets"`
}

// Portion says which of a generation's features a record is to feed.
type Portion uint8

// The portions. They differ only for a generation that carries features over.
const (
	CarriedFeatures Portion = 1 << iota
	FilledFeatures
	AllFeatures = CarriedFeatures | FilledFeatures
)

// RecordKey names a record as one source reads it.
type RecordKey struct {
	Stream, Source string
	Offset         int64
}

// Add includes a record.
func (r *Retry) Add(key RecordKey, portion Portion) {
	i := slices.IndexFunc(r.Records, func(set RecordSet) bool {
		return set.Stream == key.Stream && set.Source == key.Source && set.Portion == portion
	})
	if i < 0 {
		i = len(r.Records)
		r.Records = append(r.Records, RecordSet{Stream: key.Stream, Source: key.Source, Portion: portion})
	}
	set := &r.Records[i]
	at, _ := slices.BinarySearch(set.Offsets, key.Offset)
	set.Offsets = slices.Insert(set.Offsets, at, key.Offset)
}

// Portion is what the record is to feed, or 0 if it is not in the batch.
func (r *Retry) Portion(key RecordKey) Portion {
	for i := range r.Records {
		set := &r.Records[i]
		if set.Stream != key.Stream || set.Source != key.Source {
			continue
		}
		if _, found := slices.BinarySearch(set.Offsets, key.Offset); found {
			return set.Portion
		}
	}
	return 0
}

// Retries are a generation's, in the order that they were made.
type Retries []*Retry

// Find returns the latest batch at one of the stages that has the record, or nil.
func (all Retries) Find(key RecordKey, stages ...RetryStage) *Retry {
	for _, r := range slices.Backward(all) {
		if slices.Contains(stages, r.Stage) && r.Portion(key) != 0 {
			return r
		}
	}
	return nil
}

func (k *Keyspace) retriesKey() string { return k.key(0, "retries") }

// Retries reads the generation's retries.
func (k *Keyspace) Retries(ctx context.Context) (Retries, error) {
	stored, err := k.store.redis.HGetAll(ctx, k.retriesKey()).Result()
	retries := make(Retries, len(stored))
	for n := range retries {
		if err := json.Unmarshal([]byte(stored[strconv.Itoa(n)]), &retries[n]); err != nil {
			return nil, fmt.Errorf("retry %d in Redis is unreadable: %w", n, err)
		}
	}
	return retries, err
}

// AddRetry stores the n-th retry, and reports false if there already is one.
func (k *Keyspace) AddRetry(ctx context.Context, n int, retry *Retry) (added bool, err error) {
	stored, err := json.Marshal(retry)
	if err != nil {
		return false, err
	}
	return k.store.redis.HSetNX(ctx, k.retriesKey(), strconv.Itoa(n), stored).Result()
}

// SaveRetry replaces the n-th retry.
func (k *Keyspace) SaveRetry(ctx context.Context, n int, retry *Retry) error {
	stored, err := json.Marshal(retry)
	if err != nil {
		return err
	}
	return k.store.redis.HSet(ctx, k.retriesKey(), strconv.Itoa(n), stored).Err()
}
