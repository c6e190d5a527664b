package pipeline

import (
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/broker"
)

// offsetMirror copies positions to the Kafka group, for lag tools and autoscalers. Nothing reads them back.
type offsetMirror struct {
	mutex   sync.Mutex
	offsets map[broker.Partition]int64
	stop    chan struct{}
	done    sync.WaitGroup
}

func (b *build) mirrorOffsets(assignment *broker.Assignment) *offsetMirror {
	m := &offsetMirror{offsets: map[broker.Partition]int64{}, stop: make(chan struct{})}
	m.done.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		var sent map[broker.Partition]int64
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
				b.log.Debug("cannot copy offsets to the Kafka group", zap.Error(err))
				continue
			}
			sent = offsets
		}
	})
	return m
}

func (m *offsetMirror) note(partition broker.Partition, offset int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.offsets[partition] = offset
}

func (m *offsetMirror) close() {
	close(m.stop)
	m.done.Wait()
}
