package testenv

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
)

// Bubble is synctest.Test, made safe for the race detector. Go gives all of a bubble's timers one detector context,
// and crashes if two threads fire timers at once (golang/go#78156). Races are still found on one thread.
func Bubble(t *testing.T, test func(*testing.T)) {
	if detectsRaces() {
		before := runtime.GOMAXPROCS(1)
		defer runtime.GOMAXPROCS(before)
	}
	synctest.Test(t, test)
}

func detectsRaces() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
