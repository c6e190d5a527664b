package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestSegment(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/segment", RequireExplicitExec: true})
}
