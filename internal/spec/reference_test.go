package spec_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/method"
)

var update = flag.Bool("update", false, "rewrite the tables of keys in docs/")

// keyTable matches a generated table. Its first line names a struct and, for a segmentation, the methods whose
// keys it lists.
var keyTable = regexp.MustCompile(`(?m)^(<!-- Made from spec\.(\w+)(?: for ([a-z ]+))?\. .*-->\n)(?:\|.*\n)*`)

type key struct {
	part    string
	name    string
	tag     reflect.StructTag
	meaning string
}

// reference knows every key, and which of them no table has listed yet.
type reference struct {
	keys     map[string][]key
	unlisted map[key]bool
}

func TestTheReferenceListsEveryKeyAsItIsDeclared(t *testing.T) {
	r := readReference(t)
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		current := keyTable.ReplaceAllStringFunc(string(text), func(old string) string {
			match := keyTable.FindStringSubmatch(old)
			return match[1] + r.table(t, match[2], strings.Fields(match[3]))
		})
		switch {
		case current == string(text):
		case !*update:
			t.Errorf("%s is out of date; run go test ./internal/spec -run Reference -update", page)
		default:
			if err := os.WriteFile(page, []byte(current), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	for k := range r.unlisted {
		t.Errorf("no table lists %s of %s", k.name, k.part)
	}
}

func readReference(t *testing.T) *reference {
	comments := fieldComments(t)
	r := &reference{keys: map[string][]key{}, unlisted: map[key]bool{}}
	for _, example := range spec.Parts {
		part := reflect.TypeOf(example).Elem()
		for field := range part.Fields() {
			k := key{part.Name(), field.Tag.Get("yaml"), field.Tag, comments[part.Name()+"."+field.Name]}
			if k.name == "" || k.name == "-" || k.name == ",inline" {
				continue
			}
			if k.meaning == "" {
				t.Errorf("%s.%s needs a comment that says what its key means", k.part, field.Name)
			}
			r.keys[k.part], r.unlisted[k] = append(r.keys[k.part], k), true
		}
	}
	return r
}

// fieldComments returns the first paragraph of each field's comment, by "Struct.Field".
func fieldComments(t *testing.T) map[string]string {
	comments := map[string]string{}
	sources, _ := filepath.Glob("*.go")
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		part := ""
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				part = node.Name.Name
			case *ast.Field:
				if node.Tag != nil && len(node.Names) == 1 {
					paragraph, _, _ := strings.Cut(node.Doc.Text(), "\n\n")
					comments[part+"."+node.Names[0].Name] = strings.Join(strings.Fields(paragraph), " ")
				}
			}
		}
	}
	return comments
}

func (r *reference) table(t *testing.T, part string, methods []string) string {
	keys := r.keys[part]
	if len(methods) > 0 {
		keys = slices.DeleteFunc(slices.Concat(keys, r.keys["Classifier"]), func(k key) bool {
			return !takes(t, methods, k.name)
		})
	}
	table := "| Key | Meaning |\n|---|---|\n"
	for _, k := range keys {
		table += fmt.Sprintf("| `%s` | %s |\n", k.name, strings.ReplaceAll(k.describe(), "|", `\|`))
		delete(r.unlisted, k)
	}
	return table
}

// takes reports whether any of the methods takes a key. The word "all" stands for the keys that need no method's leave.
func takes(t *testing.T, methods []string, name string) bool {
	if methods[0] == "all" {
		return slices.Contains(spec.CommonKeys, name)
	}
	return slices.ContainsFunc(methods, func(methodName string) bool {
		m, err := method.Find(methodName)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Contains(m.Keys(), name)
	})
}

func (k key) describe() string {
	text := k.meaning
	if choices := strings.Fields(k.tag.Get("oneof")); len(choices) > 1 {
		last := len(choices) - 1
		text += fmt.Sprintf(" Give `%s` or `%s`.", strings.Join(choices[:last], "`, `"), choices[last])
	}
	// A bound of zero goes without saying.
	if bounds := k.tag.Get("range"); bounds != "" && bounds != "at least 0" {
		text += " It is " + spec.WordRange(bounds) + "."
	}
	if value := k.tag.Get("default"); value != "" {
		text += " The default is `" + value + "`."
	}
	return text
}
