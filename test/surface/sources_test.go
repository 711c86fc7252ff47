package surface

import (
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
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

// sources returns the packages whose path, from the module's root, starts with one of the prefixes.
func sources(t *testing.T, prefixes ...string) []*packages.Package {
	t.Helper()
	all, err := loadPackages()
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	return slices.DeleteFunc(slices.Clone(all), func(p *packages.Package) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.PkgPath, module+prefix) })
	})
}

func shortPath(p *packages.Package) string { return strings.TrimPrefix(p.PkgPath, module) }

// jsonKeys covers what the commands print with -o json, and what is stored in annotations.
func jsonKeys(t *testing.T) (lines []string) {
	for _, p := range sources(t, "pkg/actuators/", "internal/cli/audit", "internal/cli/explain", "internal/fleet", "internal/cli/iam", "internal/lint",
		"internal/manifest", "internal/cli/plan", "internal/cli/status") {
		for _, name := range p.Types.Scope().Names() {
			object, isType := p.Types.Scope().Lookup(name).(*types.TypeName)
			if !isType {
				continue
			}
			shape, ok := object.Type().Underlying().(*types.Struct)
			for i := 0; ok && i < shape.NumFields(); i++ {
				if key, _, _ := strings.Cut(reflect.StructTag(shape.Tag(i)).Get("json"), ","); key != "" && key != "-" {
					lines = append(lines, "json "+p.Name+"."+name+" "+key)
				}
			}
		}
	}
	return lines
}

// textConstant is a string constant, exported or not, and its comment.
type textConstant struct{ pkg, name, value, comment string }

func textConstants(t *testing.T, prefixes ...string) (found []textConstant) {
	for _, p := range sources(t, prefixes...) {
		for _, file := range p.Syntax {
			for _, declaration := range file.Decls {
				group, ok := declaration.(*ast.GenDecl)
				for i := 0; ok && i < len(group.Specs); i++ {
					spec, isValue := group.Specs[i].(*ast.ValueSpec)
					if !isValue {
						continue
					}
					comment := spec.Doc.Text()
					if len(group.Specs) == 1 {
						comment += group.Doc.Text()
					}
					for _, name := range spec.Names {
						if value, ok := p.TypesInfo.Defs[name].(*types.Const); ok && value.Val().Kind() == constant.String {
							found = append(found, textConstant{shortPath(p), name.Name, constant.StringVal(value.Val()), comment})
						}
					}
				}
			}
		}
	}
	return found
}
