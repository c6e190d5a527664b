package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"shoal/internal/testenv"
)

func TestOperationsMatchPandas(t *testing.T) {
	variables := map[string]string{
		"PYTHON":     testenv.Python(t, "pandas"),
		"CDNOW":      testenv.Data(t, "cdnow.txt"),
		"BOOKINGS":   testenv.Data(t, "hotel_bookings.csv.zip"),
		"LINE_ITEMS": testenv.Case(t, "count-distinct"),
		"ORDERS":     testenv.Case(t, "median"),
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/operations",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return nil
		},
	})
}
