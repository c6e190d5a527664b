package control

import (
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/kafka"
)

// OffsetMirror copies positions to the Kafka group, for lag tools and autoscalers. Nothing reads them back.
type OffsetMirror struct {
	mutex   sync.Mutex
	offsets map[kafka.Partition]int64
	stop    chan struct{}
	done    sync.WaitGroup
}

// MirrorOffsets commits the offsets noted, once a second until Close.
func MirrorOffsets(assignment *kafka.Assignment, log *zap.Logger) *OffsetMirror {
	m := &OffsetMirror{offsets: map[kafka.Partition]int64{}, stop: make(chan struct{})}
	m.done.Go(func() { m.run(assignment, log) })
	return m
}

func (m *OffsetMirror) run(assignment *kafka.Assignment, log *zap.Logger) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var sent map[kafka.Partition]int64
	for stopping := false; !stopping; {
		select {
		case <-ticker.C:
		case <-m.stop:
			stopping = true
		}
		m.mutex.Lock()
		offsets := maps.Clone(m.offsets)
		m.mutex.Unlock()
		if maps.Equal(offsets, sent) {
			continue
		}
		if err := assignment.Commit(offsets); err != nil {
			log.Debug("cannot copy offsets to the Kafka group", zap.Error(err))
			continue
		}
		sent = offsets
	}
}

// Note records how far a partition has been read.
func (m *OffsetMirror) Note(partition kafka.Partition, offset int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.offsets[partition] = offset
}

// Close commits the last offsets.
func (m *OffsetMirror) Close() {
	close(m.stop)
	m.done.Wait()
}
