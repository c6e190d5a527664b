package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// outcome holds a trial's figures: every run's, by system and then by name.
type outcome struct {
	title   string
	systems []string
	figures map[string]map[string][]float64
}

func (o *outcome) add(system string, figures result) {
	if o.figures[system] == nil {
		o.systems, o.figures[system] = append(o.systems, system), map[string][]float64{}
	}
	for name, value := range figures {
		o.figures[system][name] = append(o.figures[system][name], value)
		slices.Sort(o.figures[system][name])
	}
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func short(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// print gives each figure's median, and its range if there were several runs.
func (o *outcome) print() {
	named := map[string][]float64{}
	for _, figures := range o.figures {
		maps.Copy(named, figures)
	}
	columns := slices.Sorted(maps.Keys(named))
	fmt.Printf("\n| %s | %s |\n|%s\n", o.title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)+1))
	for _, system := range o.systems {
		cells := []string{system}
		for _, column := range columns {
			cell, values := "", o.figures[system][column]
			if len(values) > 0 {
				cell = short(median(values))
			}
			if len(values) > 1 {
				cell += fmt.Sprintf(" (%s–%s)", short(values[0]), short(values[len(values)-1]))
			}
			cells = append(cells, cell)
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}

// plot draws the median throughputs of the trials that have a peer, as SVG bars on one scale.
func plot(path string, outcomes []*outcome) error {
	const left, longest, line = 130, 480, 20
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool {
		return len(o.systems) < 2 || o.figures[o.systems[0]]["events/s"] == nil
	})
	fastest := 0.0
	for _, o := range outcomes {
		for _, figures := range o.figures {
			fastest = max(fastest, median(figures["events/s"]))
		}
	}
	var body strings.Builder
	y := line
	for _, o := range outcomes {
		fmt.Fprintf(&body, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y, o.title)
		for _, system := range o.systems {
			rate, colour := median(o.figures[system]["events/s"]), "#999"
			y += line
			if strings.HasPrefix(system, "shoal") {
				colour = "#0072b2"
			}
			width := int(longest * rate / fastest)
			fmt.Fprintf(&body, `<text x="10" y="%d">%s</text>`, y, system)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="15" fill="%s"/>`, left, y-12, width, colour)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%sk events/s</text>`+"\n", left+width+6, y, short(rate/1000))
		}
		y += line * 3 / 2
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`
	return os.WriteFile(path, fmt.Appendf(nil, frame, left+longest+120, y-line, &body), 0o600)
}
