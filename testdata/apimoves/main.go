// Apimoves corrects a report of apidiff for the types that have moved to another
// package and left an alias behind. apidiff reports each use of such a type as a
// break, and does not look inside it. Apimoves drops those lines, and adds one for
// each field or method that a moved type has lost.
//
// Usage, in the current tree: apimoves RELEASED_TREE <report
package main

import (
	"bufio"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	released, current := publicTypes(os.Args[1]), publicTypes(".")
	names := nameMap{}
	var moved []string
	for name, was := range released {
		if now, ok := types.Unalias(current[name]).(*types.Named); ok && now.String() != was.String() {
			names[now.Obj().Name()], moved = name[strings.LastIndex(name, ".")+1:], append(moved, name)
		}
	}
	changed := regexp.MustCompile(`: changed from (.+) to (.+)$`)
	for report := bufio.NewScanner(os.Stdin); report.Scan(); {
		if sides := changed.FindStringSubmatch(report.Text()); sides == nil || names.plain(sides[1]) != names.plain(sides[2]) {
			fmt.Println(report.Text())
		}
	}
	for _, name := range slices.Sorted(slices.Values(moved)) {
		kept := names.members(current[name])
		for _, member := range names.members(released[name]) {
			if !slices.Contains(kept, member) {
				fmt.Printf("- %s: moved, and lost %s\n", name, member)
			}
		}
	}
}

// publicTypes returns the exported types of the public packages in dir, by their full names.
func publicTypes(dir string) map[string]types.Type {
	list := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./...")
	list.Dir, list.Stderr = dir, os.Stderr
	listed, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	all := map[string]types.Type{}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path, "/internal/") || strings.HasPrefix(path, "amux/cmd/") {
			continue
		}
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() {
				all[path+"."+name] = object.Type()
			}
		}
	}
	return all
}

// A nameMap gives the released name of each moved type.
type nameMap map[string]string

var typeName = regexp.MustCompile(`(?:amux/[\w/]+\.)?(\w+)`)

// plain rewrites a type without amux's package paths, and with the released names.
func (n nameMap) plain(text string) string {
	return typeName.ReplaceAllStringFunc(text, func(full string) string {
		name := typeName.FindStringSubmatch(full)[1]
		if released, ok := n[name]; ok {
			return released
		}
		return name
	})
}

// members lists all that a program may rely on in t.
func (n nameMap) members(t types.Type) (members []string) {
	if types.Comparable(t) {
		members = append(members, "comparability")
	}
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				members = append(members, n.plain(fmt.Sprintf("field %s %s %s", field.Name(), field.Type(), fields.Tag(i))))
			}
		}
	} else {
		members = append(members, n.plain("the underlying type "+t.Underlying().String()))
	}
	for _, receiver := range []types.Type{t, types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				members = append(members, n.plain(fmt.Sprintf("method (%s).%s %s", receiver, method.Obj().Name(), signature(method.Type().(*types.Signature)))))
			}
		}
	}
	return members
}

// signature leaves out the names of parameters, which are no part of the API.
func signature(s *types.Signature) string {
	var sides [2][]string
	for i, tuple := range []*types.Tuple{s.Params(), s.Results()} {
		for v := range tuple.Variables() {
			sides[i] = append(sides[i], v.Type().String())
		}
	}
	return fmt.Sprint(sides, s.Variadic())
}
