package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"shoal/internal/wire"
	"shoal/stages/feature"
)

// UserVariable is the name by which an expression over features knows the user's id, unless a feature has it.
const UserVariable = "user"

// VariableOf returns the variable that stands for a feature.
func VariableOf(column feature.Column) Variable {
	types := [...]Type{feature.Number: Number, feature.Text: Text, feature.Vector: Vector}
	return Variable{Name: column.Name, Type: types[column.Kind]}
}

// Load makes the value that of one of a user's features. It lasts as long as v does.
func (value *Value) Load(v *feature.Values, column feature.Column) {
	switch column.Kind {
	case feature.Number:
		value.Number = v.Numbers[column.Index]
	case feature.Text:
		value.Text = wire.View(v.Texts[column.Index])
	case feature.Vector:
		value.Vector = v.Vectors[column.Index]
	}
}

// Names lists the names that an expression mentions. There are none in one that does not parse.
func Names(source string) []string {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil
	}
	var names nameList
	ast.Walk(&tree.Node, &names)
	return names
}

// IsDraw reports whether an expression only draws lots among users, as bucket(user, "spring") does.
func IsDraw(source string) bool {
	names := Names(source)
	slices.Sort(names)
	return slices.Equal(slices.Compact(names), []string{"bucket", UserVariable})
}

type nameList []string

func (l *nameList) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok {
		*l = append(*l, name.Value)
	}
}
