package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

// loadOnce lists the module's packages with their files and imports. It does not ask for their types: go/packages would
// compile the module and all its dependencies for those, which takes minutes unless the build cache has them.
var loadOnce = sync.OnceValues(func() ([]*packages.Package, error) {
	config := &packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps,
		Env:  append(os.Environ(), "CGO_ENABLED=0"),
	}
	return packages.Load(config, module+"...")
})

func load(t *testing.T) []*packages.Package {
	loaded, err := loadOnce()
	if err != nil || packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		t.Fatalf("loading the module: %v", err)
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	return loaded
}

var fileSet = token.NewFileSet()

// declarations type-checks a package from its source, without the bodies of its functions, and keeps the result in
// p.Types. It does the same for the package's imports.
func declarations(p *packages.Package) (*types.Package, error) {
	if p.PkgPath == "unsafe" {
		return types.Unsafe, nil
	}
	if p.Types != nil {
		return p.Types, nil
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(fileSet, name, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{IgnoreFuncBodies: true, Importer: importer(p.Imports)}
	checked, err := config.Check(p.PkgPath, fileSet, files, nil)
	if err != nil {
		return nil, fmt.Errorf("checking %s: %w", p.PkgPath, err)
	}
	p.Types = checked
	return checked, nil
}

// importer is a types.Importer of one package's imports.
type importer map[string]*packages.Package

func (i importer) Import(path string) (*types.Package, error) { return declarations(i[path]) }
