package lifetime

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"shoal/internal/testenv"
)

var (
	lifetimes = flag.Uint64("lifetimes", 25, "how many lifetimes TestLifetimes plays")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first lifetime")
	shrinks   = flag.Int("shrinks", 200, "how many smaller stories to try after a failure")
	verbose   = flag.Bool("log", false, "print Shoal's log")
)

func TestLifetimes(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*lifetimes; seed++ {
		story := newStory(seed)
		failure := play(t, story)
		if failure == nil {
			continue
		}
		story, failure = shrink(t, story, failure)
		t.Fatalf("%v\n\n%v\nreproduce with: go test ./pipeline/lifetime -seed %d -lifetimes 1", failure, story, seed)
	}
}

// failure is a broken promise. It is thrown as a panic, since a failed T could not go on to shrink the story.
type failure struct {
	// rule names the check, and stays the same as the story shrinks.
	rule   string
	detail string
}

func (f *failure) String() string { return f.rule + ": " + f.detail }

func fail(rule, format string, args ...any) { panic(&failure{rule, fmt.Sprintf(format, args...)}) }

func must(err error, doing string) {
	if err != nil {
		fail("cannot "+doing, "%v", err)
	}
}

func play(t *testing.T, s story) (failed *failure) {
	testenv.Bubble(t, func(t *testing.T) {
		l := newLife(s, t.TempDir())
		defer l.end()
		defer func() {
			switch thrown := recover().(type) {
			case nil:
			case *failure:
				failed = thrown
				failed.detail = fmt.Sprintf("in step %d, %s", l.stepNumber, failed.detail)
			default:
				panic(thrown)
			}
		}()
		l.live(s.steps)
	})
	return failed
}

// shrink leaves out steps, then features and segmentations, then records, for as long as the same rule is broken.
func shrink(t *testing.T, s story, failed *failure) (story, *failure) {
	tries := *shrinks
	stillFails := func(smaller story) bool {
		if tries == 0 {
			return false
		}
		tries--
		again := play(t, smaller)
		if again == nil || again.rule != failed.rule {
			return false
		}
		s, failed = smaller, again
		return true
	}
	leaveOut(s.steps, func(steps []step) bool { return stillFails(story{s.spec, steps}) })
	leaveOut(s.spec.extraFeatures, func(features []feature) bool {
		smaller := s
		smaller.spec.extraFeatures = features
		return stillFails(smaller)
	})
	leaveOut(s.spec.learned, func(learned []string) bool {
		smaller := s
		smaller.spec.learned = learned
		return stillFails(smaller)
	})
	for i := range s.steps {
		leaveOut(s.steps[i].records, func(records []record) bool {
			smaller := story{s.spec, slices.Clone(s.steps)}
			smaller.steps[i].records = records
			return stillFails(smaller)
		})
	}
	return s, failed
}

// leaveOut tries the list without each half, then without each quarter, and so on. It keeps what accept takes.
func leaveOut[T any](list []T, accept func([]T) bool) {
	for size := (len(list) + 1) / 2; size > 0; size /= 2 {
		for end := len(list); end > 0; end -= size {
			shorter := slices.Concat(list[:max(end-size, 0)], list[end:])
			if accept(shorter) {
				list = shorter
			}
		}
	}
}
