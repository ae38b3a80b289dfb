package files

import (
	"errors"
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/devkey"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
)

// DevelopmentKeys are those of either proof system. Closing them wipes their secrets.
type DevelopmentKeys struct {
	io.Closer
	Curve   curve.Curve
	Warning string
	// Proving computes its points as it writes them.
	Proving interface {
		WrapPoints(wrap func(curve.Group, curve.PointSource) curve.PointSource) (bytes int64)
		Write(to io.Writer, form gnarkview.Form) error
	}
	Verifying io.WriterTo
}

// SetUp makes the keys for a constraint system's file, which are to be written in a form.
func SetUp(path string, form gnarkview.Form) (*DevelopmentKeys, error) {
	system, err := gnarkfile.ReadUnchecked(path)
	if err != nil {
		return nil, err
	}
	setUp := setUpGroth16
	if system.IsSparse() {
		setUp = setUpPlonk
	}
	keys, err := setUp(system, form)
	return keys, binfile.Blame(path, err)
}

func setUpGroth16(system gnarkview.System, _ gnarkview.Form) (*DevelopmentKeys, error) {
	keys, err := devkey.Make(system)
	if err != nil {
		return nil, err
	}
	return &DevelopmentKeys{keys, system.Curve, keys.Warning(), &keys.Proving, keys.Verifying}, nil
}

func setUpPlonk(system gnarkview.System, form gnarkview.Form) (*DevelopmentKeys, error) {
	if form == gnarkview.Dump {
		return nil, errors.New("it is for PLONK, whose keys gnark does not dump: use the form raw or compressed")
	}
	table, err := solve.TableOf(system)
	if err != nil {
		return nil, err
	}
	key, err := gnarkview.DevelopmentPlonkKey(table)
	if err != nil {
		return nil, err
	}
	return &DevelopmentKeys{key, system.Curve, key.Verifying.Warning(), key, key.Verifying.Own}, nil
}
