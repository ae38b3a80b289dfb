package release

import (
	"cmp"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// typeNames maps each name of a type, as in "groth16.Curve", to the name of its
// definition. A type that moves and leaves an alias is then the same type in the record.
type typeNames map[string]string

func (names typeNames) learn(object types.Object) {
	if _, isType := object.(*types.TypeName); !isType {
		return
	}
	defined := object
	if named, ok := types.Unalias(object.Type()).(*types.Named); ok && named.Obj().Pkg() != nil {
		defined = named.Obj()
	}
	names[shortPath(object.Pkg())+"."+object.Name()] = shortPath(defined.Pkg()) + "." + defined.Name()
}

var (
	// An exported name, with the path of its package if it has one.
	exportedName = regexp.MustCompile(`\b([a-z][\w/]*\.)?[A-Z]\w*`)
	// What a line declares. It keeps its name, so that two aliases of one type stay apart.
	declared = regexp.MustCompile(`^(method \(\S+\) \w+|\w+ [\w.]+)`)
	// The record of an alias for a type that users cannot name in any other way.
	internalAlias = regexp.MustCompile(`^(\S+): type (\w+) = (\S*internal/\S+)$`)
)

// resolve rewrites a line of the record with the defining name of each type.
func (names typeNames) resolve(line string) string {
	in, text, _ := strings.Cut(line, ": ")
	head := declared.FindString(text)
	return in + ": " + head + exportedName.ReplaceAllStringFunc(text[len(head):], func(name string) string {
		return cmp.Or(names[name], names[in+"."+name], name)
	})
}

// respell gives each line the spelling of the recorded line that means the same.
func (names typeNames) respell(lines, recorded []string) []string {
	for _, line := range recorded {
		if m := internalAlias.FindStringSubmatch(line); m != nil && names[m[1]+"."+m[2]] != "" {
			names[m[3]] = names[m[1]+"."+m[2]]
		}
	}
	spelling := map[string]string{}
	for _, line := range recorded {
		spelling[names.resolve(line)] = line
	}
	respelt := make([]string, len(lines))
	for i, line := range lines {
		respelt[i] = cmp.Or(spelling[names.resolve(line)], line)
	}
	return respelt
}

func TestTheRecordTellsAMoveFromAChange(t *testing.T) {
	recorded := []string{"old: func Add(Point) Point", "user: field Key.At old.Point", "old: type Word = internal/a.Word"}
	now := []string{"old: func Add(geo.Point) geo.Point", "user: field Key.At geo.Point", "old: type Word = internal/b.Word"}

	moved := typeNames{"old.Point": "geo.Point", "geo.Point": "geo.Point", "old.Word": "internal/b.Word"}
	assert.Equal(t, recorded, moved.respell(now, recorded))

	replaced := typeNames{"old.Point": "old.Point", "geo.Point": "geo.Point"}
	assert.Equal(t, now, replaced.respell(now, recorded), "without an alias these are other types")
}
