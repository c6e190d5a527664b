package scalar_test

import (
	"math"
	"testing"
	"time"

	"shoal/internal/scalar"
)

const none = math.MaxFloat64

func TestAmounts(t *testing.T) {
	for text, want := range map[string]float64{
		"$1,357.84": 1357.84, "1.357,84 €": 1357.84, "R$ 12,50": 12.5, "-£3": -3, "£-3": -3, "($40.00)": -40, "7 zł": 7,
		"CHF 1'200.50": 1200.5, "\u22125": -5, "12.5-": -12.5,
		"$1,357": none, "1.357 €": none, "SKU 100": none, "$": none, "--5": none, "-(5)": none, "5 kg": none, "$5€": none,
	} {
		if got, ok := scalar.CutAmount([]byte(text)).Value(0); ok != (want != none) || ok && got != want {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]float64{
		"00:54:40": 3280, "0:54:40.5": 3280.5, "100:00:00": 360000, "-00:01:00": -60, "1.02:00:00": 93600,
		"1 day, 2:00:00": 93600, "PT54M40S": 3280, "P1DT2H": 93600, "P1W": 604800, "54m40s": 3280, "1 hr 5 min": 3900,
		"54:40": none, "00:61:00": none, "P1M": none, "P1Y": none, "PT": none, "P": none, "5": none,
		"2026-01-01 10:00:00": none,
	} {
		if got, ok := scalar.Duration([]byte(text)); ok != (want != none) || ok && got != want {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

// FuzzSpellings checks the new readers against the standard library where it reads the same text.
func FuzzSpellings(f *testing.F) {
	for _, seed := range []string{"$1,357.84", "1.02:00:00", "1h2m3.5s", "20.04.2025 7:05", "4/3/2025", "[2025,1,2]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain, isPlain := scalar.Number([]byte(text))
		if n, ok := scalar.CutAmount([]byte(text)).Value(0); ok && isPlain && n != plain {
			t.Errorf("the amount %q is %v", text, n)
		}
		standard, err := time.ParseDuration(text)
		if n, ok := scalar.Duration([]byte(text)); ok && err == nil && math.Abs(n-standard.Seconds()) > 1e-6*(1+math.Abs(n)) {
			t.Errorf("the duration %q is %v", text, n)
		}
		day, err := time.Parse("2/1/2006", text)
		if at, ok := scalar.DayFirst.Time([]byte(text), time.UTC); ok && err == nil && at != day.UnixMicro() {
			t.Errorf("the date %q is %v", text, at)
		}
		scalar.TimeParts([]byte(text))
	})
}
