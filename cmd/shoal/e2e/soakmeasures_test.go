package e2e_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/redis/go-redis/v9"

	"shoal/state"
)

// soakMeasure is a figure, and how far its median in the last third of the steady days may exceed that in the first.
type soakMeasure struct {
	name  string
	slack float64
}

var (
	residentMB = soakMeasure{"resident MB", 8}
	liveHeapMB = soakMeasure{"live heap MB", 4}
	goroutines = soakMeasure{"goroutines", 6}
	openFiles  = soakMeasure{"open files", 6}
	redisMB    = soakMeasure{"Redis MB", 0.2}
	storedRows = soakMeasure{"rows", 200}
	userParts  = soakMeasure{"parts of rows", 100}
	// Stripes are not counted, as their number is fixed and only the empty ones are missing.
	otherKeys = soakMeasure{"keys besides stripes", 0}
)

func (s *soaker) note(m soakMeasure, value float64) { s.readings[m] = append(s.readings[m], value) }

func (s *soaker) measure() {
	s.measureProcess()
	s.measureRedis()
}

func (s *soaker) measureProcess() {
	if !s.process.answers("/debug/pprof/heap?gc=1", http.StatusOK) {
		s.rig.Fatal("the process did not collect its garbage")
	}
	_, metrics := s.process.get("/metrics")
	metric := func(name string) float64 {
		match := regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindStringSubmatch(metrics)
		if match == nil {
			s.rig.Fatalf("%s is not among the metrics", name)
		}
		return number(match[1])
	}
	s.note(residentMB, metric("process_resident_memory_bytes")/1e6)
	s.note(liveHeapMB, metric("go_memstats_heap_alloc_bytes")/1e6)
	s.note(goroutines, metric("go_goroutines"))
	s.note(openFiles, metric("process_open_fds"))
}

// judgePeak holds the process to what the docs allow for a backlog. The peak rises until a replay fills its buffers.
func (s *soaker) judgePeak() {
	const backlogMB = 900
	process, err := procfs.NewProc(s.process.process.Pid)
	s.rig.ok(err)
	status, err := process.NewStatus()
	s.rig.ok(err)
	peak := status.VmHWM / 1e6
	s.rig.Logf("resident memory peaked at %d MB", peak)
	if peak > backlogMB {
		s.rig.Errorf("that is over %d MB", backlogMB)
	}
}

func (s *soaker) measureRedis() {
	ctx := s.rig.ctx
	keys, err := s.redis.Keys(ctx, state.KeyPattern(s.rig.name)).Result()
	s.rig.ok(err)
	sizes := make([]*redis.IntCmd, len(keys))
	fields := make([]*redis.StringSliceCmd, len(keys))
	pipe := s.redis.Pipeline()
	for i, key := range keys {
		sizes[i] = pipe.MemoryUsage(ctx, key, 0)
		fields[i] = pipe.HKeys(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // a key that has just gone, or is no hash, reads as empty
	// The keys that a shard's users share are the parts of the empty user. They grow with the catalogue, to a limit.
	shared := func(field string) bool { return len(field) == len(state.PartKey(nil, nil, 0)) }
	var bytes, rows, parts, others float64
	for i, key := range keys {
		bytes += float64(sizes[i].Val())
		switch {
		case strings.Contains(key, ":rows:"):
			rows += float64(len(fields[i].Val()))
		case strings.Contains(key, ":parts:"):
			parts += float64(len(slices.DeleteFunc(fields[i].Val(), shared)))
		default:
			others++
		}
	}
	s.note(redisMB, bytes/1e6)
	s.note(storedRows, rows)
	s.note(userParts, parts)
	s.note(otherKeys, others)
}

// judge compares medians, which a replay's passing peak does not move.
func (s *soaker) judge() {
	s.judgePeak()
	for _, m := range []soakMeasure{
		residentMB, liveHeapMB, goroutines, openFiles, redisMB, storedRows, userParts, otherKeys,
	} {
		readings := s.readings[m]
		var thirds [3]float64
		for i := range thirds {
			third := slices.Sorted(slices.Values(readings[i*len(readings)/3 : (i+1)*len(readings)/3]))
			thirds[i] = third[len(third)/2]
		}
		report, verdict := s.rig.Logf, "levels off"
		if thirds[0] == 0 || thirds[2] > thirds[0]+m.slack {
			report, verdict = s.rig.Errorf, "GROWS, or was not read"
		}
		report("%-22s %9.2f by thirds: %s", m.name, thirds, verdict)
	}
}
