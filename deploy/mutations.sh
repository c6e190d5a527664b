#!/usr/bin/env bash
# Checks that the simulation can fail: it must, with any one safeguard taken out. The checkout is not changed.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# without NAME FILE SED-SCRIPT
without() {
  sed "$3" "$2" >"$scratch/mutant.go"
  ! cmp -s "$2" "$scratch/mutant.go" || { echo "the edit that removes $1 no longer fits $2" && exit 1; }
  printf '{"Replace": {"%s": "%s"}}' "$PWD/$2" "$scratch/mutant.go" >"$scratch/overlay.json"
  go test -overlay "$scratch/overlay.json" ./pipeline -run TestSimulation -schedules 300 >"$scratch/log" 2>&1 || true
  grep -q 'reproduce with' "$scratch/log" || { cat "$scratch/log" && echo "the simulation did not miss $1" && exit 1; }
  echo "without $1: $(grep -m1 -o 'simulation_test.go:.*' "$scratch/log" | cut -d' ' -f2- | cut -c1-100)"
}

without 'the fence' state/commit.go '/^if .*held\[[12]\].* then return \(0\|-1\) end$/d; /^if commit .* then return /d'
without 'the high-water check' pipeline/topology/shardrecord.go 's/offset >= \*mark {/true {/'
without 'gap repair' pipeline/worker/repair.go 's/range slices.Chunk(slices.Sorted(maps.Keys(heard)), loadChunk)/range slices.Chunk(slices.Sorted(maps.Keys(heard))[:0], loadChunk)/'
without 'redo' pipeline/worker/redo.go 's/c.batch.Add(user, event)/_ = event/'
without "redo's check of a row's position" pipeline/worker/redo.go 's/position <= base+record.offset {/position >= 0 {/'
without 'storing a row before its change' pipeline/worker/commit.go 's/c.keep(result, row, urgent)/c.keep(result, row, urgent \&\& false)/'
