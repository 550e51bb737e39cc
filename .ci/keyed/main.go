// Command keyed reports struct literals without field names. go vet reports them only for imported types.
// It is a module of its own so that the server does not depend on x/tools.
package main

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/singlechecker"
)

func main() {
	singlechecker.Main(&analysis.Analyzer{Name: "keyed", Doc: "reports unkeyed struct literals", Run: checkLiterals})
}

func checkLiterals(pass *analysis.Pass) (any, error) {
	for _, file := range pass.Files {
		if ast.IsGenerated(file) {
			continue
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.CompositeLit); ok && isUnkeyedStruct(literal, pass.TypesInfo.TypeOf(literal)) {
				pass.Reportf(literal.Pos(), "struct literal has unkeyed fields")
			}
		}
	}
	return nil, nil
}

func isUnkeyedStruct(literal *ast.CompositeLit, literalType types.Type) bool {
	if pointer, ok := literalType.Underlying().(*types.Pointer); ok {
		literalType = pointer.Elem()
	}
	if _, isStruct := literalType.Underlying().(*types.Struct); !isStruct || len(literal.Elts) == 0 {
		return false
	}
	_, isKeyed := literal.Elts[0].(*ast.KeyValueExpr)
	return !isKeyed
}
