package pipeline_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"shoal/internal/testenv"
)

// eachSource parses every Go file of the module that is not a test. Paths are relative to its root.
func eachSource(t *testing.T, visit func(path string, file *ast.File, files *token.FileSet)) {
	files := token.NewFileSet()
	err := filepath.WalkDir(testenv.Checkout, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(strings.TrimPrefix(path, testenv.Checkout+"/"), file, files)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A part that embeds one of these could call anything. It must take what it uses as named fields.
func TestNothingEmbedsARoot(t *testing.T) {
	roots := []string{"Pipeline", "Generation", "Admin", "View", "Worker", "Router", "trainer", "Store"}
	eachSource(t, func(_ string, file *ast.File, files *token.FileSet) {
		for node := range ast.Preorder(file) {
			structure, ok := node.(*ast.StructType)
			if !ok {
				continue
			}
			for _, field := range structure.Fields.List {
				name := types.ExprString(field.Type)
				name = name[strings.LastIndexAny(name, "*.")+1:]
				if len(field.Names) == 0 && slices.Contains(roots, name) {
					t.Errorf("%v embeds %s", files.Position(field.Pos()), name)
				}
			}
		}
	})
}

// An `if` header may declare variables or set an error, but must not hide any other effect.
func TestNoEffectHidesInAnIfHeader(t *testing.T) {
	eachSource(t, func(_ string, file *ast.File, files *token.FileSet) {
		for node := range ast.Preorder(file) {
			branch, ok := node.(*ast.IfStmt)
			if !ok || branch.Init == nil {
				continue
			}
			assignment, ok := branch.Init.(*ast.AssignStmt)
			if ok && assignment.Tok == token.DEFINE {
				continue
			}
			if ok && types.ExprString(assignment.Lhs[len(assignment.Lhs)-1]) == "err" {
				continue
			}
			t.Errorf("%v: give the statement a line of its own", files.Position(branch.Pos()))
		}
	})
}

func TestTheLibraryNamesNoFlags(t *testing.T) {
	library := regexp.MustCompile(`^(pipeline|stages|state|internal/(evaluate|files|inspect|spec))/`)
	flag := regexp.MustCompile(`(^|[^-\w])--[a-z]`)
	const kafkaCommands = "pipeline/topology/audit.go" // which spells out those of Kafka's own tools
	eachSource(t, func(path string, file *ast.File, files *token.FileSet) {
		if !library.MatchString(path) || path == kafkaCommands {
			return
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && flag.MatchString(literal.Value) {
				t.Errorf("%v names a flag; leave that to the command line", files.Position(literal.Pos()))
			}
		}
	})
}

func TestNoPackageOfThePipelineOutgrowsItsRole(t *testing.T) {
	const mostFiles = 20
	counts := map[string]int{}
	eachSource(t, func(path string, _ *ast.File, _ *token.FileSet) { counts[filepath.Dir(path)]++ })
	if counts["pipeline/worker"] == 0 {
		t.Fatal("no sources were found")
	}
	for folder, n := range counts {
		if strings.HasPrefix(folder, "pipeline") && n > mostFiles {
			t.Errorf("%s has %d source files; split it", folder, n)
		}
	}
}
