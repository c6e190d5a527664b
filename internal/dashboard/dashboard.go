// Package dashboard makes the one page that is both the live dashboard and report.html.
// The page holds all its code, so it needs nothing from the network. docs/dashboard.md is its manual.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"shoal/stages/describe"
)

//go:embed assets
var assets embed.FS

// page is the text before and after a report's JSON. The live dashboard has none.
type page struct{ head, tail, policy string }

var built = sync.OnceValue(func() page {
	style := "\n" + read("*.css")
	library := "\n/*\n" + read("third_party/chart.js/LICENSE.md") + "*/\n" + read("third_party/chart.js/*.js")
	// The scripts share one scope, and only main.js does anything as it loads.
	script := "\n\"use strict\";\n" + read("kit/*.js", "views/*.js", "app/*.js", "main.js")
	// Only this code may run, and Trusted Types leave it no way to turn text into markup.
	policy := fmt.Sprintf("default-src 'none'; script-src %s %s; style-src %s; img-src data:; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		digest(library), digest(script), digest(style))
	fill := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{library}}", library, "{{script}}", script)
	head, tail, _ := strings.Cut(read("page.html"), "{{report}}")
	return page{fill.Replace(head), fill.Replace(tail), policy}
})

// read joins the assets that match each pattern. Neither call can fail on an embedded folder.
func read(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(assets, "assets/"+pattern)
		for _, name := range names {
			content, _ := assets.ReadFile(name)
			text.Write(content)
		}
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n") // as a browser does before it checks a digest
}

func digest(code string) string {
	sum := sha256.Sum256([]byte(code))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Handler serves the live dashboard, which holds no data and reads the API beside it.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		p := built()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", p.policy+"; frame-ancestors 'none'")
		_, _ = io.WriteString(w, p.head+p.tail) // the client has gone
	})
}

// WriteReport writes report.html.
func WriteReport(w io.Writer, report *describe.Report) error {
	data, err := json.Marshal(report) // it escapes "<", so no text can end the element that holds it
	if err == nil {
		_, err = io.WriteString(w, built().head+string(data)+built().tail)
	}
	return err
}
