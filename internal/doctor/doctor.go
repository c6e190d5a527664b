// Package doctor owns the examination of a pipeline's servers: their versions, rights, settings and distance.
// It changes nothing, and gives each finding the command that puts it right.
package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Level says how much a finding matters.
type Level string

// The levels. With a Failure, the pipeline would not run, or would lose data.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Finding is the outcome of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Report lists findings in the order of the checks.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Add appends a finding, unless the report has it already.
func (r *Report) Add(level Level, fix, format string, args ...any) {
	finding := Finding{level, fmt.Sprintf(format, args...), fix}
	if !slices.Contains(r.Findings, finding) {
		r.Findings = append(r.Findings, finding)
	}
}

// Count is the number of findings at a level.
func (r *Report) Count(level Level) (count int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// Print writes a line for each finding, and one for its fix.
func (r *Report) Print(w io.Writer) error {
	var text strings.Builder
	for _, finding := range r.Findings {
		fmt.Fprintf(&text, "%-8s %s\n", finding.Level, finding.Message)
		if finding.Fix != "" {
			fmt.Fprintf(&text, "%-8s   %s\n", "", finding.Fix)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// roundTrip reports the quickest of a few pings, as the first also connects.
func (r *Report) roundTrip(server string, limit time.Duration, ping func() error) {
	var times []time.Duration
	for range 5 {
		began := time.Now()
		if err := ping(); err != nil {
			r.Add(Failure, "", "%s does not answer: %v", server, err)
			return
		}
		times = append(times, time.Since(began).Round(10*time.Microsecond))
	}
	quickest := slices.Min(times)
	if quickest > limit {
		r.Add(Warning, "", "%s is %v away, which each commit pays several times; run Shoal nearer to it", server, quickest)
		return
	}
	r.Add(OK, "", "%s answers in %v", server, quickest)
}
