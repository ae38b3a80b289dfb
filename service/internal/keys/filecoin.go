package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/service/api"
)

// filecoinHead is how much of a Filecoin key goes into its digest. That holds the verifying
// key, which determines the rest, and spares a worker reading 200 GB before it starts.
// Like pieceSize, it is part of the stored format.
const filecoinHead = pieceSize

// CircuitOf returns the Filecoin circuit that has a name such as "porep-32GiB".
func CircuitOf(name string) (sector.Circuit, bool) {
	all := sector.Circuits()
	if i := slices.IndexFunc(all, func(c sector.Circuit) bool { return c.String() == name }); i >= 0 {
		return all[i], true
	}
	return sector.Circuit{}, false
}

// Kept reports whether the key is a WinningPoSt's, whose jobs cannot wait for it to load.
func (k Key) Kept() bool {
	circuit, ok := CircuitOf(k.Name)
	return ok && k.id == api.Family_FAMILY_FILECOIN && circuit.Kind == sector.Winning
}

func (c *Catalog) findFilecoin(circuit sector.Circuit) (Key, error) {
	key := Key{Name: circuit.String(), id: api.Family_FAMILY_FILECOIN, family: filecoin.FamilyOf(circuit), stem: filepath.Join(c.params, circuit.KeyName())}
	params, err := identify(key.path(".params"))
	if errors.Is(err, fs.ErrNotExist) {
		return Key{}, fmt.Errorf("%w: %q needs the file %s.params", ErrNotFound, key.Name, circuit.KeyName())
	} else if err != nil {
		return Key{}, fmt.Errorf("key %q: %w", key.Name, err)
	}
	key.Size, key.files = params.Size, []file{params}
	return key, nil
}

func (c *Catalog) filecoinNames() (names []string) {
	if c.params == "" {
		return nil
	}
	for _, circuit := range sector.Circuits() {
		if _, err := filecoin.KeyPath(circuit, c.params, ".params"); err == nil {
			names = append(names, circuit.String())
		}
	}
	return names
}

// Kept returns the keys that are to be loaded from the start. It leaves out any that cannot be
// read, which [Catalog.List] reports.
func (c *Catalog) Kept(ctx context.Context) (kept []Key) {
	for _, name := range c.filecoinNames() {
		if key, err := c.Lookup(ctx, name); err == nil && key.Kept() {
			kept = append(kept, key)
		}
	}
	return kept
}
