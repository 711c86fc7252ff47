package surface

import (
	"go/ast"
	"go/constant"
	"go/types"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/gceactuator/gce-actuator/test/harness"
)

const module = "github.com/gceactuator/gce-actuator/"

var loadPackages = sync.OnceValues(func() ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	return packages.Load(&packages.Config{Mode: mode, Dir: harness.Root()}, "./pkg/...", "./internal/...")
})

// A stringConstant is a package-level constant of the product, exported or not.
type stringConstant struct {
	file, name, typeName string
	value, comment       string
}

// stringConstants looks in every package, so that a constant can move to any folder.
func stringConstants(t *testing.T) (found []stringConstant) {
	t.Helper()
	all, err := loadPackages()
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	for _, p := range all {
		for _, file := range p.Syntax {
			for _, declaration := range file.Decls {
				if group, ok := declaration.(*ast.GenDecl); ok {
					found = append(found, constantsOf(p, group)...)
				}
			}
		}
	}
	return found
}

func constantsOf(p *packages.Package, group *ast.GenDecl) (found []stringConstant) {
	for _, declared := range group.Specs {
		spec, isValue := declared.(*ast.ValueSpec)
		if !isValue {
			continue
		}
		comment := spec.Doc.Text()
		if len(group.Specs) == 1 {
			comment += group.Doc.Text()
		}
		for _, name := range spec.Names {
			c, isConstant := p.TypesInfo.Defs[name].(*types.Const)
			if !isConstant || c.Val().Kind() != constant.String {
				continue
			}
			found = append(found, stringConstant{
				file:     p.Fset.Position(name.Pos()).Filename,
				name:     name.Name,
				typeName: types.TypeString(c.Type(), func(*types.Package) string { return "" }),
				value:    constant.StringVal(c.Val()),
				comment:  comment,
			})
		}
	}
	return found
}
