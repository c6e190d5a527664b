package scalar_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"shoal/internal/scalar"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func written(at int64, ok bool) string {
	if !ok {
		return ""
	}
	return time.UnixMicro(at).UTC().Format(time.RFC3339Nano)
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"12.50", "-0.1", "1e3", "999999999999999", "0.1234567890123", "1.", ".5", "1.2.3",
		"-", "NaN", "1_0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := scalar.Number([]byte(text))
		if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || got != want) {
			t.Errorf("%q: got %v, want %v, %v", text, got, want, err)
		}
	})
}

func TestNumbersReadBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := strconv.FormatFloat(random.NormFloat64()*float64(random.Int64N(1<<random.IntN(50)+1)), 'f',
			random.IntN(9), 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := scalar.Number([]byte(text)); !ok || got != want {
			t.Fatalf("%s: got %v", text, got)
		}
	}
}

func TestLocalised(t *testing.T) {
	for text, want := range map[string]float64{"12,5": 12.5, "-1.234.567,89": -1234567.89, "1 234": 1234,
		"1\u202f234,5": 1234.5, "7": 7, "1,5e3": 1500,
		"12.5": 0, "0.123": 0, "1.23,4": 0, "1234.567": 0, "1,2,3": 0, "1,234.5": 0, ".123": 0} {
		if got, ok := scalar.Localised([]byte(text), ','); got != want || ok != (want != 0) {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

func TestTimesAgreeWithTheTimePackage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		at := time.UnixMicro(random.Int64N(3e17) - 6e16).In(time.FixedZone("", (random.IntN(97)-48)*900))
		if got, ok := scalar.Time([]byte(at.Format(time.RFC3339Nano)), time.UTC); !ok || got != at.UnixMicro() {
			t.Fatalf("%s: got %s", at, written(got, ok))
		}
	}
}

func TestTimeSpellings(t *testing.T) {
	newYork := zone(t, "America/New_York")
	for want, spellings := range map[string][]string{
		"2026-03-01T05:00:00Z": {"2026-03-01", "20260301", "2026/03/01", "2026-3-1", "2026-03", "1 Mar 2026",
			"01-MAR-2026", "March 1, 2026"},
		"2026-03-01T15:04:00Z": {"2026-03-01 10:04", "2026-03-01 15:04:00 UTC", "2026-03-01 16:04:00+01",
			"2026/03/01 10:04:00", "20260301100400", "202603011004",
			"20260301T150400Z", "Mar 1, 2026 10:04 AM", "Sun, 01 Mar 2026 15:04:00 GMT", "1772377440", "1.77237744e9"},
		"2026-07-01T04:00:00Z": {"2026-07-01"},
		"2026-03-08T07:30:00Z": {"2026-03-08 02:30:00", "2026-03-08 03:30:00"}, // the clocks skip the first
		"2026-11-01T05:30:00Z": {"2026-11-01 01:30:00"},                        // they show this twice
		"": {"", "03/04/2026", "25/12/2026", "01032026", "20261301", "2026-02-29",
			"2026-03-01T24:00:00Z", "2026-03-01 10:00 EST", "1.77E+12", "--5", "soon"},
	} {
		for _, text := range spellings {
			if got := written(scalar.Time([]byte(text), newYork)); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range [][3]string{
		{"DD/MM/YYYY", "03/04/2026", "2026-04-03T00:00:00Z"}, {"%m/%d/%Y", "7/1/2015", "2015-07-01T00:00:00Z"},
		{"02.01.2006", "3.4.2026 17:30", "2026-04-03T17:30:00Z"},
		{"dd-MM-yyyy HH:mm:ss", "03-04-2026 17:30:05.25", "2026-04-03T17:30:05.25Z"},
		{"MM/DD/YY hh:mm A", "4/3/26 5:30 PM", "2026-04-03T17:30:00Z"},
		{"YYYYMM", "202604", "2026-04-01T00:00:00Z"}, {"YYYYMMDD", "19970101", "1997-01-01T00:00:00Z"},
		{"DDMMYYYY", "03042026", "2026-04-03T00:00:00Z"},
		{"days", "20485.5", "2026-02-01T12:00:00Z"}, {"milliseconds", "1500", "1970-01-01T00:00:01.5Z"},
		{"seconds", "19970101", "1970-08-20T03:15:01Z"},
		{"DD/MM/YYYY", "2026-04-03", "2026-04-03T00:00:00Z"}, {"DD/MM/YYYY", "04/13/2026", ""}, {"days", "9000000000000", ""},
		{"YYYY-DD-MM", "2026-03-04", "2026-04-03T00:00:00Z"},
	} {
		layout, err := scalar.NewLayout(c[0], 0, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		if got := written(layout.Time([]byte(c[1]))); got != c[2] {
			t.Errorf("%q as %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
	for _, layout := range []string{"soon", "DD/MM", "%Q"} {
		if _, err := scalar.NewLayout(layout, 0, time.UTC); err == nil {
			t.Errorf("%q was accepted", layout)
		}
	}
}
