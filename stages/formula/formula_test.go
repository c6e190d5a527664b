package formula_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"shoal/stages/formula"
)

var variables = []formula.Variable{
	{Name: "n"},
	{Name: "gap"},
	{Name: "s", Type: formula.Text},
	{Name: "blank", Type: formula.Text},
	{Name: "tags", Type: formula.Text, Split: "|"},
	{Name: "at", Type: formula.Time, Alias: "time"},
	{Name: "never", Type: formula.Time},
	{Name: "ip", Type: formula.Text},
}

func env() *formula.Env {
	// It is late on Friday the 6th in New York, two days before the clocks change.
	at := time.Date(2026, 3, 7, 3, 30, 0, 0, time.UTC)
	return &formula.Env{Values: []formula.Value{
		{Number: 6},
		{Number: math.NaN()},
		{Text: []byte("Web-É")},
		{},
		{Text: []byte("Crime| Drama")},
		{Number: float64(at.UnixMicro())},
		{Number: math.NaN()},
		{Text: []byte("::ffff:10.1.2.3")},
	}}
}

var newYork, _ = time.LoadLocation("America/New_York")

const results = `
	1 + n * 2 - 7 / 2                          => 9.5
	-n % 4 + 2 ^ 3                             => 6
	n / 0                                      =>
	1 / (n / 0)                                =>
	gap ^ 0                                    =>
	log(0)                                     =>
	(0 / 0) ?? 5                               => 5
	max(1, n, 3) + min(n, 2)                   => 8
	max(gap, 1)                                =>
	abs(-2) + floor(1.9) + ceil(0.1) + sqrt(9) => 7
	round(2.5) + round(0.126, 2)               => 3.13
	0 < n <= 6 and not (n == 5 or false)       => true
	gap > 0 or gap <= 0 or gap == gap          => false
	s == "Web-É" and blank != "x" and blank == "" => true
	s == "Web-É" and tags == "Crime"           => false
	gap != 1                                   => true
	gap == nil and s != nil and missing(blank) and present(n) => true
	n in [5, 6] and s not in ["a", "b"]        => true
	n > 5 ? "high" : nil                       => high
	gap > 5 ? 1 : nil                          =>
	blank ?? s                                 => Web-É
	lower(s) + "/" + text(n) + upper(s)        => web-é/6WEB-É
	trim(" a b ")                              => a b
	s + blank                                  =>
	len(s) + number("1.5") + number(n > 1)     => 7.5
	before(s, "-") + after(s, "-")             => WebÉ
	s contains "eb" and s startsWith "W" and s endsWith "É" and s matches "^W.b" and s < "X" => true
	"Drama" in tags and "Dram" not in tags     => true
	date(time)                                 => 2026-03-06
	days(date(at), "2026-03-10")               => 4
	seconds(date(at), "2026-03-10") / 3600     => 95
	add_days(at, 3)                            => 2026-03-09T22:30:00-04:00
	add_seconds(time("2026-01-01"), 90)        => 2026-01-01T00:01:30-05:00
	date(2015, "july", n)                      => 2015-07-06
	date(2015, 2, 30)                          =>
	year(at) + month(at) + day(at) + hour(at) + weekday(at) => 2062
	at >= "2026-03-06" and at < "2026-03-07"   => true
	days(never, at)                            =>
	in_cidr(ip, "2001:db8::/32", "10.0.0.0/8") and not in_cidr(ip, ["10.2.0.0/16"]) => true
	in_cidr(s, "0.0.0.0/0")                    => false`

func each(script string, visit func(source, want string)) {
	for line := range strings.Lines(strings.TrimSpace(script)) {
		source, want, _ := strings.Cut(line, "=>")
		visit(strings.TrimSpace(source), strings.TrimSpace(want))
	}
}

func TestResults(t *testing.T) {
	each(results, func(source, want string) {
		program, err := formula.Compile(source, variables, newYork)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		e := env()
		if got := string(program.Text(e)); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
		if program.Bool(e) != (want == "true") && program.Type() == formula.Bool {
			t.Errorf("%s: as a condition it is not %s", source, want)
		}
		failsOrPools := strings.Contains(source, "in_cidr(s") || strings.Contains(source, "matches")
		allocations := testing.AllocsPerRun(10, func() {
			e.Reset()
			program.Text(e)
		})
		if allocations > 0 && !failsOrPools {
			t.Errorf("%s allocates", source)
		}
	})
}

func TestMistakes(t *testing.T) {
	each(`
		tgas == "a"         => unknown name "tgas"; did you mean "tags"?
		sqr(n)              => did you mean "sqrt"?
		n +                 => column
		s + n               => mixes text and number
		s * s               => * does not apply to text
		at - at             => use days(from, to)
		at > "soon"         => mixes time and text
		n ? 1 : 2           => must be a condition
		days(n, at)         => days takes (time, time), not (number, time)
		meta.channel        => from: meta.channel
		"a" in s            => in does not apply
		s matches "("       => missing closing )
		in_cidr(ip, "10/8") => not a prefix`, func(source, want string) {
		_, err := formula.Compile(source, variables, time.UTC)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	})
}

func FuzzCompile(f *testing.F) {
	each(results, func(source, _ string) { f.Add(source) })
	f.Fuzz(func(t *testing.T, source string) {
		if program, err := formula.Compile(source, variables, newYork); err == nil {
			program.Text(env())
			program.Bool(env())
			if math.IsInf(program.Number(env()), 0) {
				t.Errorf("%s is infinite", source)
			}
		}
	})
}

func TestConditionsAgreeWithTheirPrograms(t *testing.T) {
	variables := []formula.Variable{{Name: "a", Type: formula.Text}, {Name: "b", Type: formula.Text}}
	var programs []*formula.Program
	for _, source := range []string{
		`a == "x"`, `a == "y"`, `"x" == a`, `a != "x"`, `b == "x"`, `a == "z"`,
		`a == "x" and b == "y"`, `len(a) > 1`, `a == "long"`, `missing(a)`,
	} {
		program, err := formula.Compile(source, variables, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, program)
	}
	conditions := formula.NewConditions(programs)
	for _, a := range []string{"", "x", "y", "z", "long", "other"} {
		for _, b := range []string{"", "x", "y"} {
			env := &formula.Env{Values: []formula.Value{{Text: []byte(a)}, {Text: []byte(b)}}}
			met := conditions.AppendBits([]byte{0xff}, env)[1:]
			for n, program := range programs {
				if got := met[n/8]>>(n%8)&1 == 1; got != program.Bool(env) {
					t.Errorf("a=%q b=%q: condition %d gave %v", a, b, n, got)
				}
			}
		}
	}
}
