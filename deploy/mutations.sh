#!/usr/bin/env bash
# Checks that the simulation and the lifetime test can fail: each must, with any one of its safeguards taken out.
# The checkout is not changed. An argument picks the safeguards whose names match that regular expression.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
chosen=${1:-.}

# without NAME FILE SED-SCRIPT runs the test that $judge names.
without() {
  [[ $1 =~ $chosen ]] || return 0
  sed "$3" "$2" >"$scratch/mutant.go"
  ! cmp -s "$2" "$scratch/mutant.go" || { echo "the edit that removes $1 no longer fits $2" && exit 1; }
  printf '{"Replace": {"%s": "%s"}}' "$PWD/$2" "$scratch/mutant.go" >"$scratch/overlay.json"
  go test -overlay "$scratch/overlay.json" "${judge[@]}" >"$scratch/log" 2>&1 || true
  # A lifetime that cannot be played has broken no promise.
  if ! grep -q 'reproduce with' "$scratch/log" || grep -q 'lifetime_test.go:[0-9]*: cannot ' "$scratch/log"; then
    cat "$scratch/log" && echo "the test did not miss $1" && exit 1
  fi
  echo "without $1: $(grep -m1 -o '[a-z]*_test.go:.*' "$scratch/log" | cut -d' ' -f2- | cut -c1-100)"
}

judge=(./pipeline -run TestSimulation -schedules 300)
without 'the fence' state/commit.go '/^if .*held\[[12]\].* then return \(0\|-1\) end$/d; /^if commit .* then return /d'
without 'the high-water check' pipeline/topology/shardrecord.go 's/offset < \*mark && !sameRecord {/false \&\& !sameRecord {/'
without 'gap repair' pipeline/worker/repair.go 's/range slices.Chunk(slices.Sorted(maps.Keys(heard)), loadChunk)/range slices.Chunk(slices.Sorted(maps.Keys(heard))[:0], loadChunk)/'
without 'redo' pipeline/worker/redo.go 's/c.batch.Add(user, event)/_ = event/'
without "redo's check of a row's position" pipeline/worker/redo.go 's/position <= base+record.offset {/position >= 0 {/'
without 'storing a row before its change' pipeline/worker/commit.go 's/c.keep(result, row, urgent)/c.keep(result, row, urgent \&\& false)/'

judge=(./pipeline/lifetime -lifetimes 500 -shrinks 0)
without 'timestamps between partitions' stages/aggregate/versions.go \
  's/cmp.Compare(a.Timestamp, b.Timestamp),/cmp.Compare(a.Offset, b.Offset),/'
without 'silence in a recovery' pipeline/worker/repair.go 's/case w.progress.Version > remembered:/case remembered < 0:/'
without 'a clock that can go back' pipeline/trainer/clock.go 's/max(passage.Latest, horizon)/max(passage.Latest, t.control.Clock)/'
without 'the horizon' pipeline/worker/commit.go 's/= w.snapshot.Horizon()/= w.snapshot.Clock()/'
without 'a time for each cancellation' stages/aggregate/event.go 's/return max(v.time, v.Timestamp)/return v.time/'
without 'the cut of an erasure' stages/fold/cuts.go 's/&& offset < c.ends/\&\& offset < 0*c.ends/'
without 'lasting verdicts' pipeline/router/future.go 's/if !g.unwritten {/if true {/'
