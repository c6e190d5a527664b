package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"shoal/internal/console"
	"shoal/internal/summary"
	"shoal/pipeline/query"
	"shoal/stages/changelog"
)

// linePace keeps each pipeline's changes slow enough to read. With --json, all are printed.
const linePace = 400 * time.Millisecond

type printer struct {
	mutex   sync.Mutex
	out     io.Writer
	json    bool
	printed map[string]time.Time
}

func (p *printer) line(format string, args ...any) error {
	_, err := fmt.Fprintln(p.out, summary.Text(fmt.Sprintf(format, args...)))
	return err
}

func (p *printer) started(s *query.Status) error {
	if p.json {
		return nil
	}
	var parts []string
	for _, segmentation := range s.Segmentations {
		parts = append(parts, fmt.Sprintf("%s (%d)", segmentation.Name, len(segmentation.Segments)))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.line("%-8s %d users from %d events are in their first segments: %s", s.Pipeline, s.Users, s.Events,
		strings.Join(parts, ", "))
}

func (p *printer) change(name string, value []byte) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if value == nil || !p.json && time.Since(p.printed[name]) < linePace {
		return nil
	}
	if p.json {
		_, err := fmt.Fprintf(p.out, "{\"pipeline\":%q,%s\n", name, value[1:]) // a pipeline's name is plain ASCII
		return err
	}
	var m changelog.Message
	if err := json.Unmarshal(value, &m); err != nil {
		return err
	}
	why := string(m.Cause)
	if len(m.Why) > 0 && m.Why[0].Value != nil {
		why += fmt.Sprintf(": %s is %s", m.Why[0].Feature, console.Value(*m.Why[0].Value))
	}
	p.printed[name] = time.Now()
	return p.line("%-8s %-13s %-12s %3s → %-3s %s (%s)", name, m.User, m.Segmentation, orDash(m.From), orDash(m.To),
		orDash(m.Name), why)
}

func orDash(text *string) string {
	if text == nil {
		return "-"
	}
	return *text
}
