package results

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go"

	"shoal/stages/assign"
	"shoal/stages/feature"
)

var (
	schema = feature.Schema{
		{Name: "spend"},
		{Name: "films", Kind: feature.Vector},
		{Name: "city", Kind: feature.Text},
	}
	awkward = []string{
		"007", "=1+1", " @SUM(A1)", "-2+3", "+573001234567", "-1.5e3", "+Inf",
		"a,\"b\"\nc", "\tx", "a;=1", "Zoë \\ 東京",
	}
	numbers = []float64{0.1 + 0.2, -3, 1e300, 5e-324, math.NaN(), 1 << 60, 123456.789, 0, 1, 2, 3}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, format Format) *Directory {
	t.Helper()
	d := must(Create(path, format))
	t.Cleanup(d.Discard)
	block := must(d.Users(schema, []string{"none", "value"}, nil)).NewBlock()
	for i, text := range awkward {
		block.Add(text, &feature.Values{Numbers: numbers[i:], Texts: []string{text}}, []assign.ID{0, 4})
		if err := block.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func features(t *testing.T, format Format) []byte {
	t.Helper()
	return must(os.ReadFile(must(write(t, t.TempDir(), format).Commit())[1]))
}

func TestCSVDisarmsFormulasAndKeepsNumbersExact(t *testing.T) {
	want := []string{
		"007", "'=1+1", "' @SUM(A1)", "'-2+3", "+573001234567", "-1.5e3", "'+Inf",
		"a,\"b\"\nc", "'\tx", "a;=1", "Zoë \\ 東京",
	}
	records := must(csv.NewReader(bytes.NewReader(features(t, CSV))).ReadAll())
	if !slices.Equal(records[0], []string{"user", "spend", "city"}) || len(records) != len(want)+1 {
		t.Fatalf("got %q", records)
	}
	for i, record := range records[1:] {
		spend, _ := strconv.ParseFloat(record[1], 64)
		exact := spend == numbers[i] || record[1] == "" && math.IsNaN(numbers[i])
		if !exact || record[0] != want[i] || record[2] != want[i] {
			t.Errorf("got %q, want %q and %v", record, want[i], numbers[i])
		}
	}
}

func TestJSONLinesAndParquetKeepEverythingExact(t *testing.T) {
	type row struct {
		User  string   `json:"user" parquet:"user,optional"`
		Spend *float64 `json:"spend" parquet:"spend,optional"`
		City  string   `json:"city" parquet:"city,optional"`
	}
	data := features(t, Parquet)
	read := map[Format][]row{Parquet: must(parquet.Read[row](bytes.NewReader(data), int64(len(data))))}
	for line := range bytes.Lines(features(t, JSONL)) {
		var r row
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		read[JSONL] = append(read[JSONL], r)
	}
	for _, format := range []Format{JSONL, Parquet} {
		for i, want := range awkward {
			r := read[format][i]
			exact := r.Spend == nil && math.IsNaN(numbers[i]) || r.Spend != nil && *r.Spend == numbers[i]
			if r.User != want || r.City != want || !exact {
				t.Errorf("%s: got %+v, want %q and %v", format, r, want, numbers[i])
			}
		}
	}
}

func TestDiscardLeavesThingsAsTheyWere(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "out")
	write(t, fresh, CSV).Discard()
	if _, err := os.Stat(fresh); err == nil {
		t.Error("the directory is still there")
	}

	earlier := must(write(t, fresh, CSV).Commit())
	before := must(os.ReadFile(earlier[0]))
	d := must(Create(fresh, CSV))
	must(d.Users(schema, nil, nil))
	d.Discard()
	left := must(os.ReadDir(fresh))
	if len(left) != len(earlier) || !bytes.Equal(before, must(os.ReadFile(earlier[0]))) {
		t.Errorf("the earlier results changed: %v", left)
	}
}
