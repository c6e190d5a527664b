package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/state"
)

const feedPace = 200 * time.Millisecond

// news is what a generation's workers follow. It is immutable.
type news struct {
	control *state.Control
	set     *assign.Set
	asked   int64
	// erasures are all those read so far, in order, and erasedTo is the next offset of their topic.
	erasures []erasure
	erasedTo int64
	// stale is closed when there is later news.
	stale chan struct{}
}

type erasure struct {
	fold.Erasure
	offset int64
}

func (n *news) clock() int64 {
	if n.control.Epoch == 0 {
		return aggregate.NoTime
	}
	return n.control.Clock
}

// feed reads the news once for all of a process's workers.
type feed struct {
	mutex  sync.Mutex
	latest *news
}

func (f *feed) current() *news {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.latest
}

func (f *feed) update(change func(*news)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	next := news{control: &state.Control{}}
	if f.latest != nil {
		next = *f.latest
		close(f.latest.stale)
	}
	next.stale = make(chan struct{})
	change(&next)
	f.latest = &next
}

// readNews reads a generation's control and model set, reusing the set of known if it is the same.
func readNews(ctx context.Context, b *state.Build, known *news) (*news, error) {
	for {
		control, asked, err := b.Control(ctx)
		if err != nil {
			return nil, err
		}
		n := &news{control: control, asked: asked}
		switch digest := control.Model().Digest; {
		case digest == "":
			return n, nil
		case known != nil && known.control.Model().Digest == digest:
			n.set = known.set
			return n, nil
		}
		stored, err := b.Model(ctx, control.Model())
		if err != nil {
			return nil, err
		}
		if stored != nil {
			n.set, err = parseSet(stored)
			return n, err
		}
		if err := sleep(ctx, feedPace); err != nil { // it was replaced between the two reads
			return nil, err
		}
	}
}

func parseSet(stored []byte) (*assign.Set, error) {
	set := &assign.Set{}
	if err := json.Unmarshal(stored, set); err != nil {
		return nil, fmt.Errorf("not a Shoal model: %w", err)
	}
	return set, nil
}

func (b *build) refresh(ctx context.Context) error {
	b.refreshing.Lock() // or an older read could overwrite a newer one
	defer b.refreshing.Unlock()
	known := b.feed.current()
	n, err := get(ctx, b.Pipeline, "read the models", func(ctx context.Context) (*news, error) { return readNews(ctx, b.state, known) })
	if err == nil && (n.control.Epoch != known.control.Epoch || n.control.Rush != known.control.Rush || n.asked != known.asked) {
		b.feed.update(func(next *news) { next.control, next.set, next.asked = n.control, n.set, n.asked })
	}
	return err
}

func (b *build) followControl(ctx context.Context) error {
	for sleep(ctx, time.Until(onTheBeat(feedPace))) == nil {
		if err := b.refresh(ctx); err != nil {
			return quiet(ctx, err)
		}
	}
	return nil
}

func (b *build) erasuresPartition() broker.Partition {
	return broker.Partition{Topic: erasuresTopic(b.name)}
}

func (b *build) followErasures(ctx context.Context) error {
	reader := b.kafka.NewReader(ctx, map[broker.Partition]int64{b.erasuresPartition(): 0}, broker.ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fmt.Errorf("%w; Shoal can no longer tell who must stay forgotten, so restore that topic", fetch.Err)
		}
		part := fetch.Parts[0]
		read, err := parseErasures(part.Records)
		if err != nil {
			return err
		}
		b.feed.update(func(next *news) { next.erasures, next.erasedTo = append(next.erasures, read...), part.Next })
		fetch.Release()
	}
	return nil
}

func parseErasures(records []*kgo.Record) ([]erasure, error) {
	read := make([]erasure, len(records))
	for i, record := range records {
		read[i].offset = record.Offset
		if err := json.Unmarshal(record.Value, &read[i].Erasure); err != nil {
			return nil, fmt.Errorf("offset %d of %s is not an erasure: %w", record.Offset, record.Topic, err)
		}
	}
	return read, nil
}

// catchUp returns once the feed has the current models and every erasure so far.
func (b *build) catchUp(ctx context.Context) error {
	span, err := b.span(ctx, b.erasuresPartition())
	if err != nil {
		return err
	}
	for n := b.feed.current(); n.erasedTo < span.Stable; n = b.feed.current() {
		select {
		case <-n.stale:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return b.refresh(ctx)
}
