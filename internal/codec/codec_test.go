package codec

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
)

func ExampleAmount() {
	fmt.Println(Amount(0.12549), Amount(-35070.2), Amount(4.61e6))
	// Output: 0.125 -35,070 4.61M
}

func ExampleAppendCSV() {
	fmt.Printf("%s %s %s", AppendCSV(nil, "-1.5"), AppendCSV(nil, "=SUM(A1)"), AppendCSV(nil, `a "b"`))
	// Output: -1.5 '=SUM(A1) "a ""b"""
}

func FuzzValuesReadBack(f *testing.F) {
	f.Add("plain", 0.1)
	f.Add("a,\"b\"\n\\é\xff", 1e21)
	f.Add("\x00", -float64(1<<60))
	f.Fuzz(func(t *testing.T, text string, x float64) {
		var back string
		err := json.Unmarshal(AppendJSON(nil, text), &back)
		if err != nil || back != string([]rune(text)) {
			t.Errorf("%q reads back from JSON as %q: %v", text, back, err)
		}
		cells, err := csv.NewReader(bytes.NewReader(AppendQuoted(nil, text))).Read()
		if err != nil || cells[0] != strings.ReplaceAll(text, "\r\n", "\n") {
			t.Errorf("%q reads back from CSV as %q: %v", text, cells, err)
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return
		}
		var number float64
		if err := json.Unmarshal(AppendNumber(nil, x), &number); err != nil || number != x {
			t.Errorf("%v reads back as %v: %v", x, number, err)
		}
	})
}
