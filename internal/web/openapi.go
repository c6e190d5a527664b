package web

import (
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"shoal/stages/assign"
	"shoal/stages/describe"
)

type object = map[string]any

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

var parameters = map[string]struct {
	description string
	schema      object
}{
	"pipeline":     {description: "The spec's name"},
	"user":         {description: "A user's id, percent-encoded"},
	"segmentation": {description: "A segmentation's name"},
	"segment":      {description: "A segment's id, such as s4"},
	"show":         {description: "A show's name, percent-encoded"},
	"ad":           {description: "An ad's id, percent-encoded"},
	"generation":   {description: "A generation's name"},
	"cursor":       {description: "The `next` of the page before. A page may be short or empty and still have one"},
	"id": {
		description: "A user's id, percent-encoded. Repeat it for each user",
		schema:      object{"type": "array", "items": object{"type": "string"}, "minItems": 1, "maxItems": mostUsers},
	},
	"limit": {
		description: "The most members in a page",
		schema:      object{"type": "integer", "minimum": 1, "maximum": largestPage, "default": defaultPage},
	},
	"rate": {
		description: "The most changes to send in a second; the rest are counted in `skipped` events",
		schema:      object{"type": "integer", "minimum": 1, "maximum": highestRate},
	},
	"span": {
		description: "How far back to go",
		schema:      object{"type": "string", "enum": spanNames(), "default": spanNames()[0]},
	},
}

// ownJSON describes the types that marshal themselves.
var ownJSON = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[assign.ID]():       {Type: "string", Pattern: `^(s\d+)?$`},
	reflect.TypeFor[describe.Number](): {Types: []string{"null", "number"}},
	reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
}

// openAPI serves a document made from the routes and the Go types of their answers, so it cannot fall behind them.
func openAPI(routes []route) http.Handler {
	document := sync.OnceValues(func() (object, error) { return documentOf(routes) })
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		made, err := document()
		if err != nil {
			writeError(w, problemf(http.StatusInternalServerError, "cannot describe the API: %v", err))
			return
		}
		writeJSON(w, http.StatusOK, made)
	})
}

func documentOf(routes []route) (object, error) {
	failure, err := response("The cause and the remedy", "application/json", reflect.TypeFor[problem]())
	if err != nil {
		return nil, err
	}
	paths := object{}
	for _, r := range routes {
		description, media := r.summary, "application/json"
		if r.stream {
			description = "Each unnamed event's data fits the schema. The named events are erased, skipped and failed."
			media = "text/event-stream"
		}
		success, err := response(description, media, r.answer)
		if err != nil {
			return nil, err
		}
		path, list := strings.ReplaceAll(r.path, "...", ""), []object{}
		for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
			list = append(list, parameter(match[1], "path"))
		}
		for _, name := range r.query {
			list = append(list, parameter(name, "query"))
		}
		paths[path] = object{"get": object{
			"operationId": r.id, "summary": r.summary, "parameters": list,
			"responses": object{"200": success, "default": object{"$ref": "#/components/responses/Error"}},
		}}
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title":       "Shoal",
			"version":     "1",
			"description": "Read-only. Any process answers for any user. The token is needed only beyond loopback.",
		},
		"paths":    paths,
		"security": []object{{}, {"token": []string{}}},
		"components": object{
			"responses":       object{"Error": failure},
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}, nil
}

func response(description, media string, body reflect.Type) (object, error) {
	schema, err := jsonschema.ForType(body, &jsonschema.ForOptions{TypeSchemas: ownJSON})
	return object{"description": description, "content": object{media: object{"schema": schema}}}, err
}

func parameter(name, in string) object {
	p := parameters[name]
	if p.schema == nil {
		p.schema = object{"type": "string"}
	}
	return object{"name": name, "in": in, "required": in == "path", "description": p.description, "schema": p.schema}
}
