package release

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/provegraph/provegraph/internal/fixture"
)

func TestTheGoAPIIsAsRecorded(t *testing.T) {
	dependOnCheckout(t)
	var lines []string
	names := typeNames{}
	for _, p := range newSource(func(listed) bool { return false }).check(t, "linux/amd64", "./...") {
		if p.Name() == "main" || slices.Contains(strings.Split(p.Path(), "/"), "internal") {
			continue
		}
		r := &recorder{in: p}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				r.object(object)
				names.learn(object)
			}
		}
		lines = append(lines, r.lines...)
	}
	fixture.Record(t, "go.txt", names.respell(lines, fixture.Recorded(t, "go.txt")))
}

// recorder has a line for each thing in a package that a user's code can rely on,
// so that a compatible change only adds lines.
type recorder struct {
	in    *types.Package
	lines []string
}

func (r *recorder) add(format string, args ...any) {
	r.lines = append(r.lines, shortPath(r.in)+": "+fmt.Sprintf(format, args...))
}

func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module+"/") }

func (r *recorder) object(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		r.add("const %s %s = %s", object.Name(), r.text(object.Type()), object.Val().ExactString())
	case *types.Var:
		r.add("var %s %s", object.Name(), r.text(object.Type()))
	case *types.Func:
		r.add("func %s", r.function(object))
	case *types.TypeName:
		if object.IsAlias() {
			r.add("type %s = %s", r.text(object.Type()), r.text(types.Unalias(object.Type())))
		}
		r.add("type %s %s", r.text(object.Type()), r.kind(object.Type().Underlying()))
		r.members(object.Name(), types.Unalias(object.Type()))
	}
}

// kind lists all of an interface's methods, since adding one breaks its implementers.
func (r *recorder) kind(t types.Type) string {
	switch t := t.(type) {
	case *types.Struct:
		return "struct"
	case *types.Interface:
		if !t.IsMethodSet() {
			break
		}
		var names []string
		for method := range t.Methods() {
			if !method.Exported() {
				return "interface, sealed"
			}
			names = append(names, method.Name())
		}
		return "interface{" + strings.Join(names, ", ") + "}"
	}
	return r.text(t)
}

func (r *recorder) members(name string, t types.Type) {
	if s, ok := t.Underlying().(*types.Struct); ok {
		r.fields(name, s)
		if types.Comparable(t) {
			r.add("type %s is comparable", name)
		}
	}
	ofValue := types.NewMethodSet(t)
	for receiver, set := range map[string]*types.MethodSet{name: ofValue, "*" + name: types.NewMethodSet(types.NewPointer(t))} {
		for method := range set.Methods() {
			if f := method.Obj().(*types.Func); f.Exported() && (set == ofValue || ofValue.Lookup(nil, f.Name()) == nil) {
				r.add("method (%s) %s", receiver, r.function(f))
			}
		}
	}
}

func (r *recorder) fields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			r.add("field %s.%s %s", name, field.Name(), strings.TrimSpace(r.text(field.Type())+" "+s.Tag(i)))
		} else if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			r.fields(name, inner)
		}
	}
}

func (r *recorder) function(f *types.Func) string {
	var parameters []string
	for p := range f.Signature().TypeParams().TypeParams() {
		parameters = append(parameters, p.String()+" "+r.text(p.Constraint()))
	}
	name := f.Name()
	if len(parameters) > 0 {
		name += "[" + strings.Join(parameters, ", ") + "]"
	}
	return name + strings.TrimPrefix(r.text(f.Type()), "func")
}

func (r *recorder) text(t types.Type) string {
	return types.TypeString(nameless(t), func(p *types.Package) string {
		if p == r.in {
			return ""
		}
		return shortPath(p)
	})
}

// nameless drops the names of a function's parameters, which may change freely.
func nameless(t types.Type) types.Type {
	s, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(v.Pos(), nil, "", nameless(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(s.Params()), strip(s.Results()), s.Variadic())
}
