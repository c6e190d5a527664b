package web_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/google/jsonschema-go/jsonschema"
	"go.uber.org/zap"

	"shoal/internal/dashboard"
	"shoal/internal/demo"
	"shoal/internal/spec"
	"shoal/internal/web"
	"shoal/pipeline/query"
	"shoal/stages/affinity"
	"shoal/stages/describe"
)

// startDemo runs what `shoal demo` does, and returns its address once every preset has a report.
func startDemo(t *testing.T) string {
	config := demo.Config{Seed: 1, Log: zap.NewNop(), Out: io.Discard, Web: must(web.Listen("127.0.0.1:0", ""))(t)}
	for _, name := range spec.PresetNames() {
		s := must(spec.Preset(name))(t)
		if name == "hotel" {
			s.Interval = 8 * time.Second // flows need a second report
		}
		config.Specs = append(config.Specs, s)
	}
	background(t, func(ctx context.Context) error { return demo.Run(ctx, config) })
	for _, name := range spec.PresetNames() {
		eventually(t, name+" has a report and members", func() bool {
			var status query.Status
			code, body := fetch(t, config.Web.URL()+"/v1/pipelines/"+name)
			return code == http.StatusOK && json.Unmarshal(body, &status) == nil && !status.RefittedAt.IsZero() &&
				slices.ContainsFunc(status.Segmentations[0].Segments, func(s query.Segment) bool { return s.Size > 0 })
		})
	}
	return config.Web.URL()
}

func TestDemo(t *testing.T) {
	t.Parallel()
	site := startDemo(t)
	api := site + "/v1/pipelines/"

	t.Run("answers fit the OpenAPI document", func(t *testing.T) { checkDocument(t, site) })

	t.Run("a prediction rests on similar shows", func(t *testing.T) {
		show := api + "ads/segmentations/shows/shows/show-1/"
		alike := get[struct{ Neighbours []affinity.Neighbour }](t, show+"similar").Neighbours
		prediction := get[affinity.Prediction](t, show+"predictions/ad-1")
		if len(alike) == 0 || len(prediction.From) == 0 || prediction.Value <= 0 || prediction.Value > 100 {
			t.Errorf("got %+v from %+v", prediction, alike)
		}
		wantProblem(t, show+"predictions/nothing", 404, `"nothing"`)
		wantProblem(t, api+"ads/segmentations/shows/shows/shov-1/similar", 404, `did you mean "show-1"`)
	})

	t.Run("dashboard", func(t *testing.T) {
		b := newBrowser(t)
		b.open(site)
		for _, name := range spec.PresetNames() {
			b.visit("#pipeline=" + name)
			b.sees("h1", name)
			b.tour()
		}
		b.visit("#pipeline=ads")
		b.sees(".tile:first-child", "Ads")
		b.visit("#pipeline=ads&view=segmentation&name=shows")
		b.submit("ad-1")
		b.sees(".size", "predicted")
		b.visit("#pipeline=hotel")
		b.sees(".feed li", "g-")
		b.visit("#pipeline=hotel&view=segmentation&name=premium&tab=movement")
		b.sees(".flows", "·")
		b.wantTitles(append(reportCards,
			"Throughput", "Live changes", "Processes", "Records", "Sizes over time", "Members", "Predict an ad")...)

		b.do(chromedp.EmulateViewport(390, 800), chromedp.Click(chromedp.CSS("#theme")))
		b.until(`document.documentElement.dataset.theme === "dark"`)
		b.tour()
	})

	t.Run("report.html", func(t *testing.T) {
		b := newBrowser(t)
		for _, name := range spec.PresetNames() {
			b.open(reportPage(t, get[*describe.Report](t, api+name+"/report")))
			b.sees("h1", name)
			b.tour()
		}
		b.wantTitles(reportCards...)
	})
}

func reportPage(t *testing.T, report *describe.Report) string {
	var page bytes.Buffer
	ok(t, dashboard.WriteReport(&page, report))
	path := filepath.Join(t.TempDir(), "report.html")
	ok(t, os.WriteFile(path, page.Bytes(), 0o644))
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// checkDocument holds each preset's answers to their schemas, and wants every path to have answered for some preset.
func checkDocument(t *testing.T, site string) {
	type content map[string]struct{ Schema *jsonschema.Schema }
	type operation struct {
		Responses map[string]struct{ Content content }
	}
	for path, item := range get[struct {
		Paths map[string]map[string]operation
	}](t, site+"/openapi.json").Paths {
		schema := item["get"].Responses["200"].Content["application/json"].Schema
		if schema == nil || strings.HasSuffix(path, "/diff") { // TestAPI has the stream, and a candidate
			continue
		}
		resolved, answered := must(schema.Resolve(nil))(t), false
		for _, name := range spec.PresetNames() {
			first := get[query.Status](t, site+"/v1/pipelines/"+name).Segmentations[0]
			fill := []string{
				"{pipeline}", name, "{segmentation}", first.Name, "{segment}", first.Segments[0].ID.String(),
				"{generation}", "g1", "{show}", "show-1", "{ad}", "ad-1", "{user}", "g-1",
			}
			// Only the lookup of several users reads the query.
			status, body := fetch(t, site+strings.NewReplacer(fill...).Replace(path)+"?id=g-1&id=nobody")
			if status == http.StatusOK {
				var value any
				ok(t, json.Unmarshal(body, &value))
				if err := resolved.Validate(value); err != nil {
					t.Errorf("%s of %s: %v", path, name, err)
				}
				answered = true
			}
		}
		if !answered {
			t.Errorf("%s never answered", path)
		}
	}
}
