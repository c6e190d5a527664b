package pipeline_test

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/assign"
	"shoal/stages/fold"
)

// newLateSuccessor runs a pipeline in which ana, bo and cy ordered before its predecessor forgot anybody.
func newLateSuccessor(t *testing.T) *rig {
	r := newRig(t)
	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: topology.ErasuresTopic(r.name + "-old"), Partitions: 1}))
	r.send(r.order("ana", start, 100), r.order("bo", start, 100), r.order("cy", start, 100))
	r.serve()
	r.wait()
	return r
}

func (r *rig) succeeding() *spec.Spec {
	return r.edited("name: NAME", "name: NAME\nsucceeds: NAME-old")
}

// predecessorForgot records an erasure from the day after the first orders.
func (r *rig) predecessorForgot(user string) {
	erasure := fold.NewErasure([]byte(user), start.AddDate(0, 0, 1).UnixMicro())
	_, err := r.Admin.Kafka.WriteLedger(r.ctx, r.name+"-old", topology.ErasureMessage(erasure))
	r.ok(err)
}

// comeBack sends an order from after the erasures, and lets the shard topic's retention take it.
func (r *rig) comeBack(user string) {
	r.send(r.order(user, start.AddDate(0, 1, 0), 7))
	r.wait()
	r.expire(topology.ShardTopic(r.name, "g1"))
}

func TestALateSuccessionKeepsTheEventsOfAUserWhoCameBack(t *testing.T) {
	r := newLateSuccessor(t)
	r.predecessorForgot("ana")
	r.predecessorForgot("bo")
	r.comeBack("ana")

	r.refused(r.Admin.Apply(r.ctx, r.succeeding()), `"ana"`, "shoal replay")
	r.refused(r.Serve(r.ctx, r.succeeding(), pipeline.Options{}), `"ana"`, "shoal replay")
	carry := admin.Replay{Generation: "carried", Spec: r.succeeding(), Carry: true}
	r.refused(r.Admin.StartReplay(r.ctx, carry, nil), "replay in full")
	r.replay(admin.Replay{Generation: "next", Spec: r.succeeding()})
	r.wait()
	r.wantTotals("")
	r.refused(r.Admin.Apply(r.ctx, r.succeeding()), `"ana"`)

	// The candidate hears of a later erasure at once, and not only when it is too late to keep what follows it.
	r.predecessorForgot("cy")
	r.ok(r.Admin.Wait(r.ctx, "next"))
	r.totals = map[string][2]float64{"ana": {1, 7}}
	r.wantTotals("next")
	r.ok(r.Admin.Promote(r.ctx, "next"))
	r.settle()
	r.refused(r.Admin.Promote(r.ctx, "g1"), "forgotten users")
}

func TestAMisspeltPredecessorIsRefusedInAnEditToo(t *testing.T) {
	r := newLateSuccessor(t)
	misspelt := r.edited("name: NAME", "name: NAME\nsucceeds: NAME-odl")
	r.refused(r.Admin.Apply(r.ctx, misspelt), "check the spelling")
	r.refused(r.Admin.StartReplay(r.ctx, admin.Replay{Generation: "next", Spec: misspelt}, nil), "check the spelling")
}

func TestALateSuccessionNeedsNoReplayIfItLosesNothing(t *testing.T) {
	t.Run("the shard topic has what came after", func(t *testing.T) {
		r := newLateSuccessor(t)
		r.predecessorForgot("ana")
		r.send(r.order("ana", start.AddDate(0, 1, 0), 7))
		r.wait()
		r.ok(r.Admin.Apply(r.ctx, r.succeeding()))
		r.totals["ana"] = [2]float64{1, 7}
		r.settle()
	})
	t.Run("nobody came back", func(t *testing.T) {
		r := newLateSuccessor(t)
		r.predecessorForgot("ana")
		r.comeBack("bo")
		r.replay(admin.Replay{Generation: "abandoned", Spec: r.succeeding()})
		r.ok(r.Admin.Drop(r.ctx, "abandoned"))
		r.ok(r.Admin.Apply(r.ctx, r.succeeding()))
		delete(r.totals, "ana")
		r.settle()
	})
	t.Run("whoever came back has been forgotten again", func(t *testing.T) {
		r := newLateSuccessor(t)
		r.predecessorForgot("ana")
		r.comeBack("ana")
		r.forget("ana")
		delete(r.totals, "ana")
		r.send(r.order("ana", time.Now().Add(time.Minute), 3))
		r.ok(r.Admin.Apply(r.ctx, r.succeeding()))
		r.settle()
	})
}

func TestADroppedTrialOfASuccessionLeavesThePipelineAsItWas(t *testing.T) {
	r := newLateSuccessor(t)
	r.predecessorForgot("ana")
	r.replay(admin.Replay{Generation: "trial", Spec: r.succeeding()})
	r.predecessorForgot("bo")
	r.ok(r.Admin.Wait(r.ctx, "trial"))
	everyone := r.totals
	r.totals = map[string][2]float64{"cy": {1, 100}}
	r.wantTotals("trial")
	r.totals = everyone
	r.settle()

	r.ok(r.Admin.Drop(r.ctx, "trial"))
	original := r.edited("name: NAME", "name: NAME")
	r.replay(admin.Replay{Generation: "carried", Spec: original, Carry: true})
	r.wantTotals("carried")
	r.replay(admin.Replay{Generation: "audit", Spec: original})
	r.wantTotals("audit")
}

func TestAPromotedSuccessionBindsLaterGenerationsAndTheLedger(t *testing.T) {
	r := newLateSuccessor(t)
	r.predecessorForgot("ana")
	r.replay(admin.Replay{Generation: "next", Spec: r.succeeding()})
	r.ok(r.Admin.Promote(r.ctx, "next"))
	r.replay(admin.Replay{Generation: "later", Spec: r.edited("name: NAME", "name: NAME")})
	r.wait()
	r.wantTotals("g1")
	delete(r.totals, "ana")
	r.wantTotals("later")
	ledger, err := r.Admin.Kafka.ReadLedger(r.ctx, r.name)
	r.ok(err)
	if len(control.Lasting(ledger.Erasures)) == 0 {
		t.Error("a rebuild or a successor would not know of the erasure")
	}
}

func TestARebuiltSuccessorDoesNotTakeItsPredecessorsIDsAgain(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	old := r.serve()
	r.wait()
	r.ok(old.stop())

	r.spec = r.edited("name: NAME", "name: NAME-2\nsucceeds: NAME")
	r.name = r.spec.Name
	r.Pipeline = pipeline.Open(r.name, r.kafka, r.redis, zap.NewNop())
	for _, firstID := range []assign.ID{1, 4} {
		process := r.serve()
		r.wait()
		for _, segment := range r.status().Segmentations[0].Segments {
			if segment.ID < firstID || segment.ID > firstID+2 {
				t.Errorf("a segment is %v, and the three should begin at %v", segment.ID, firstID)
			}
		}
		r.ok(process.stop())
		r.deleteKeys(r.keys(""))
	}
}
