package keys

import (
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/stages/calculator"
)

// families are those of the keys in a key directory. Filecoin's have a directory of their own.
var families = []struct {
	id api.Family
	family.Family
}{
	{api.Family_FAMILY_CIRCOM, circom.Family{Calculator: calculator.Options{CacheDir: cache.Dir()}}},
	{api.Family_FAMILY_GNARK, files.Family{}},
	{api.Family_FAMILY_BELLMAN, filecoin.Family{}},
}

// LayoutOf returns the zero layout for Filecoin's circuits, whose inputs only a worker checks.
func LayoutOf(id api.Family) family.Layout {
	for _, f := range families {
		if f.id == id {
			return f.Layout()
		}
	}
	return family.Layout{}
}

// Hashes lists the hashes to the field that a job may name.
func Hashes() (names []string) {
	for _, f := range families {
		names = append(names, f.Layout().Hashes...)
	}
	return names
}
