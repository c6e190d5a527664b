package worker

import (
	"shoal/pipeline/kafka"
	"shoal/stages/changelog"
	"shoal/state"
)

// publisher decides how a shard keeps its partition of the changes topic in agreement with its rows (promise 4).
// It does no I/O: the worker tells it what happened, and asks it what to do.
//
// A gap is a stretch of the partition that the rows do not account for: a repeat after a crash, a former
// owner's late write, or the changes of commits that a failover lost. To repair one is to read it and
// restate each user whom it leaves wrong.
//
// Invariants:
//
//  1. The rows in Redis account for every record before accounted.
//  2. The tail advances only past batches that land exactly on it. Any other landing reveals a gap.
//  3. accounted stands still during a repair, so that a crash repeats the repair.
//  4. A shard whose rows agree with another topic or term is silent. When it is ready, it treats the
//     whole partition as a gap, and so publishes only real differences.
//  5. A candidate is always silent.
type publisher struct {
	live bool
	// current is the changes topic and term of today; agreed is the one that the rows agree with.
	current, agreed state.Publication
	// accounted is the offset that the next commit stores; tail is where the next batch should land.
	accounted, tail int64
	gapSeen         bool
	repairing       bool
}

// gap is a stretch of the partition to read.
type gap struct {
	from, to int64
	// whole says that it is all that the partition holds, so a user who is not in it has never been published.
	whole bool
	cause changelog.Cause
}

// readiness is what a silent shard's publisher needs to know of its rows.
type readiness struct {
	hasRows bool
	// current says that the shard has caught up and swept.
	current bool
}

// resume starts from what the shard's last commit stored.
func (p *publisher) resume(agreed state.Publication, accounted int64) {
	p.agreed = agreed
	p.accounted = accounted
	p.tail = accounted
}

// agrees is false for a candidate, and for a live shard that is new to the changes topic:
// just promoted, rebuilding, or facing a recreated topic.
func (p *publisher) agrees() bool { return p.live && p.agreed == p.current }

// silent reports that changes must not be published (invariants 4 and 5).
func (p *publisher) silent() bool { return !p.agrees() && !p.repairing }

// landed records where a batch of count records was appended (invariant 2).
func (p *publisher) landed(offset int64, count int) {
	if offset != p.tail {
		p.gapSeen = true
		return
	}
	p.tail += int64(count)
	if !p.repairing {
		p.accounted = p.tail
	}
}

// mustInspect reports that a landing has revealed a gap, and no repair is under way to find it.
func (p *publisher) mustInspect() bool { return p.gapSeen && !p.repairing }

// inspect compares the partition's extent with what the rows account for, and returns the gap to repair now, if any.
func (p *publisher) inspect(span kafka.Span, rows readiness) (g gap, found bool) {
	if !p.live {
		return gap{}, false
	}
	g = gap{from: p.tail, to: span.End, cause: changelog.Resync}
	if p.current.Term > p.agreed.Term {
		g.cause = changelog.Promotion
	}
	truncated := span.End < p.tail || span.Start > p.tail
	if p.agrees() && !truncated {
		return g, span.End > p.tail || p.gapSeen
	}
	g.from, g.whole = span.Start, true
	nothingToCompare := span.End == 0 && !rows.hasRows
	return g, p.agrees() || rows.current || nothingToCompare
}

// beginRepair expects the restatements to land right after the gap.
func (p *publisher) beginRepair(g gap) {
	p.tail = g.to
	p.gapSeen = false
	p.repairing = true
}

// finishRepair is called once every restatement is committed and published (invariant 3).
func (p *publisher) finishRepair() {
	p.repairing = false
	p.agreed = p.current
	p.accounted = p.tail
}
