package router

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"shoal/internal/testenv"
	"shoal/pipeline/kafka"
)

func TestASlowReplaySpreadsALargeFetchEvenly(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		part := func(index int, next int64, offsets ...int64) kafka.Part {
			p := kafka.Part{Partition: kafka.Partition{Index: index}, Next: next, Epoch: 9}
			for _, offset := range offsets {
				p.Records = append(p.Records, &kafka.Record{Offset: offset, LeaderEpoch: 4})
			}
			return p
		}
		fetches := make(chan *kafka.Fetch, 2)
		fetches <- &kafka.Fetch{Parts: []kafka.Part{part(0, 9, 0, 1, 5), part(1, 3, 2), part(2, 7, 4, 5, 6), part(3, 8)}}
		fetches <- &kafka.Fetch{Err: &kafka.MissingTopicError{}}
		close(fetches)

		var got []string
		began := time.Now()
		limit := &rateLimit{perSecond: 20}
		for slice := range limit.pace(t.Context(), fetches) {
			line := fmt.Sprint(time.Since(began))
			for _, p := range slice.Parts {
				line += fmt.Sprintf(", %d of #%d up to %d in epoch %d", len(p.Records), p.Index, p.Next, p.Epoch)
			}
			if slice.Err != nil {
				line += ", an error"
			}
			got = append(got, line)
		}
		want := []string{
			"0s, 2 of #0 up to 2 in epoch 5",
			"100ms, 1 of #0 up to 9 in epoch 9, 1 of #1 up to 3 in epoch 9",
			"200ms, 2 of #2 up to 6 in epoch 5",
			"300ms, 1 of #2 up to 7 in epoch 9, 0 of #3 up to 8 in epoch 9",
			"350ms, an error",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}
