package kafka_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/kafka"
)

// process is a group member that records what it holds.
type process struct {
	serving atomic.Pointer[kafka.Assignment]
	stop    func()
}

// join starts a member. drain, if given, runs at the end of each generation.
func (r *rig) join(drain func(*kafka.Assignment) error) *process {
	p := &process{}
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan error, 1)
	go func() {
		done <- r.Member(ctx, r.topic, []string{r.topic}, func(ctx context.Context, a *kafka.Assignment) error {
			p.serving.Store(a)
			defer p.serving.Store(nil)
			<-ctx.Done()
			if drain != nil {
				return drain(a)
			}
			return ctx.Err()
		})
	}()
	p.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Errorf("member: %v", err)
		}
	})
	r.Cleanup(p.stop)
	return p
}

// settled waits until the processes hold all partitions, once each and evenly, and returns the owners.
func (r *rig) settled(partitions int, processes ...*process) (owners map[int]*process) {
	r.Helper()
	r.eventually("an even assignment", func() bool {
		owners = map[int]*process{}
		for _, p := range processes {
			a := p.serving.Load()
			if a == nil || len(a.Partitions) != partitions/len(processes) {
				return false
			}
			for _, partition := range a.Partitions {
				owners[partition.Index] = p
			}
		}
		return len(owners) == partitions
	})
	return owners
}

func TestScalingMovesOnlyThePartitionsThatMustMove(t *testing.T) {
	t.Parallel()
	r := newRig(t, 12)
	a, b := r.join(nil), r.join(nil)
	two := r.settled(12, a, b)
	c := r.join(nil)
	three := r.settled(12, a, b, c)
	if members := get(r.Members(r.ctx, r.topic))(t); len(members) != 3 || len(members[0].Partitions) != 4 {
		t.Errorf("members: %+v", members)
	}
	a.stop()
	if members := get(r.Members(r.ctx, r.topic))(t); len(members) != 2 {
		t.Errorf("after one left: %+v", members)
	}
	left := r.settled(12, b, c)
	for index := range 12 {
		if three[index] != two[index] && three[index] != c || left[index] != three[index] && three[index] != a {
			t.Errorf("partition %d moved needlessly", index)
		}
	}
}

func TestAddedPartitionsGetOwners(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	a, b := r.join(nil), r.join(nil)
	before := r.settled(2, a, b)
	r.addPartitions(6)
	if after := r.settled(6, a, b); after[0] != before[0] || after[1] != before[1] {
		t.Error("an old partition moved")
	}
	r.write(5, "new")
	r.wantRead(r.reader(map[kafka.Partition]int64{r.at(5): 0}, kafka.ReadOptions{}), []int64{0, 0, 0, 0, 0, 1}, "", "",
		"", "", "", "new")
}

func TestDrainingMemberMayStillCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	a := r.join(func(a *kafka.Assignment) error { return a.Commit(map[kafka.Partition]int64{r.at(1): 7}) })
	r.settled(2, a)
	a.stop()
	committed := func() int64 {
		request := kmsg.NewPtrOffsetFetchRequest()
		request.Group = r.topic
		request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: r.topic, Partitions: []int32{1}}}
		for _, topic := range get(request.RequestWith(r.ctx, r.peer()))(t).Topics {
			return topic.Partitions[0].Offset
		}
		return -1
	}
	if got := committed(); got != 7 {
		t.Errorf("committed %d, want 7", got)
	}
	for range 2 {
		r.must(r.DeleteGroup(r.ctx, r.topic))
	}
	if members := get(r.Members(r.ctx, r.topic))(t); len(members) > 0 || committed() != -1 {
		t.Errorf("a deleted group has %v and offset %d", members, committed())
	}
}

func TestServeRejoinsByReturningAndStopsByFailing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	calls, broken := 0, errors.New("broken")
	err := r.Member(r.ctx, r.topic, []string{r.topic}, func(_ context.Context, a *kafka.Assignment) error {
		if !slices.Equal(a.Partitions, []kafka.Partition{r.at(0)}) {
			t.Errorf("assigned %v", a.Partitions)
		}
		calls++
		if calls < 3 {
			return nil
		}
		return broken
	})
	if !errors.Is(err, broken) || calls != 3 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestMistypedTopicIsNamedAndNotCreated(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.AllowAutoTopicCreation())
	typo := kafka.Partition{Topic: "odrers"}
	_, spansErr := r.Spans(r.ctx, []kafka.Partition{typo})
	for _, err := range []error{
		spansErr,
		r.Member(r.ctx, "group", []string{r.topic, typo.Topic}, nil),
		r.ReadRange(r.ctx, typo, 0, 1, nil),
		r.Produce(r.ctx, []kafka.Batch{{Partition: typo, Messages: []kafka.Message{{}}}}),
	} {
		if missing, ok := errors.AsType[*kafka.MissingTopicError](err); !ok || missing.Topic != typo.Topic {
			t.Errorf("got %v, want the missing topic", err)
		}
	}
	if r.fake.TopicInfo(typo.Topic) != nil {
		t.Error("the topic was created")
	}
}

func TestMemberFollowsAMovedCoordinator(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 2)
	a := r.join(nil)
	r.settled(2, a)
	for was := r.fake.CoordinatorFor(r.topic); r.fake.CoordinatorFor(r.topic) == was; {
		r.fake.RehashCoordinators()
	}
	r.eventually("a commit", func() bool {
		serving := a.serving.Load()
		return serving != nil && serving.Commit(map[kafka.Partition]int64{r.at(0): 1}) == nil
	})
	r.settled(2, a, r.join(nil))
}
