package sharding_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"shoal/stages/sharding"
)

func TestShardsMatchJavasPartitioner(t *testing.T) {
	partitions := make([]int, 24)
	for i := range partitions {
		partitions[i] = i
	}
	for i := range 500 {
		key := []byte(strings.Repeat("é", i%5) + fmt.Sprint(i*7919))
		want := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: key}, partitions...)
		if got := sharding.Of(key, 24); got != want {
			t.Fatalf("%s: %d, want %d", key, got, want)
		}
	}
}
