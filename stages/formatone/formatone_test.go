package formatone_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/formatone"
)

// recorded is a row that format 1's own code stored and read: its features, some further events, and the features
// after those. Every row has version 77, and segments 3 and none.
type recorded struct {
	Row             []byte
	Events          [][]byte
	Features, Later map[string]float64
}

// frontBytes is the length of what comes before a recorded row's aggregates.
const frontBytes = 6

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recording() (*aggregate.Plan, []recorded) {
	s := must(spec.Parse("shop.yaml", must(os.ReadFile("testdata/shop.yaml")), nil))
	var rows []recorded
	for line := range bytes.Lines(must(os.ReadFile("testdata/rows.jsonl"))) {
		var row recorded
		err := json.Unmarshal(line, &row)
		rows = append(rows, must(row, err))
	}
	return must(aggregate.Compile(s)), rows
}

func newFolder(plan *aggregate.Plan) *fold.Folder {
	folder := fold.New(plan, []string{"all", "other"})
	folder.Clock = time.Date(2026, 5, 20, 0, 0, 0, 0, time.UTC).UnixMicro()
	return folder
}

func sameFeatures(t *testing.T, schema feature.Schema, values *feature.Values, want map[string]float64) {
	t.Helper()
	got := map[string]float64{}
	for _, column := range schema {
		switch {
		case column.Kind == feature.Text:
			got[column.Name+"="+values.Texts[column.Index]] = 1
		case column.Kind == feature.Vector:
			for _, entry := range values.Vectors[column.Index] {
				got[column.Name+"["+entry.Key+"]"] = entry.Value
			}
		case !math.IsNaN(values.Numbers[column.Index]):
			got[column.Name] = values.Numbers[column.Index]
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestConvertedRowsAndEventsGiveTheSameFeatures(t *testing.T) {
	plan, rows := recording()
	converter, folder, user := formatone.New(plan), newFolder(plan), []byte("ana")
	for _, old := range rows {
		head := must(converter.Row(nil, old.Row))
		stored, values, err := folder.Read(user, head)
		if err != nil || stored.Version != 77 || !slices.Equal(stored.Segments, []assign.ID{3, 0}) {
			t.Fatalf("%+v, %v", stored, err)
		}
		sameFeatures(t, plan.Schema(), values, old.Features)

		var batch fold.Batch
		for _, event := range old.Events {
			batch.Add(user, must(converter.Event(nil, event)))
		}
		for _, events := range batch.All() {
			head = slices.Clone(must(folder.Apply(user, head, events)).Row)
		}
		_, values, err = folder.Read(user, head)
		sameFeatures(t, plan.Schema(), must(values, err), old.Later)
	}
}

func TestAConvertedExampleGivesTheSameFeatures(t *testing.T) {
	plan, rows := recording()
	for _, old := range rows {
		example := must(formatone.New(plan).Example(nil, append([]byte{formatone.Format}, old.Row[frontBytes:]...)))
		row := plan.NewRow()
		if err := row.Load(example[1:]); err != nil {
			t.Fatal(err)
		}
		values, _, err := row.Derive(newFolder(plan).Clock)
		sameFeatures(t, plan.Schema(), must(values, err), old.Features)
	}
}

// FuzzRow wants a damaged row to be refused, or else to become one that can be read.
func FuzzRow(f *testing.F) {
	plan, rows := recording()
	for _, old := range rows {
		f.Add(old.Row)
	}
	converter, folder := formatone.New(plan), newFolder(plan)
	f.Fuzz(func(t *testing.T, old []byte) {
		head, err := converter.Row(nil, old)
		if err != nil {
			return
		}
		if _, _, err := folder.Read(nil, head); err != nil {
			t.Fatal(err)
		}
	})
}
