package gnarkfile

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/blang/semver/v4"
	"github.com/consensys/gnark"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/fxamacker/cbor/v2"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// gnark gives each type of blueprint and of commitment list a CBOR tag. These are
// the tags from v0.13 on.
const (
	tagHint         = 5309735
	tagCommitments  = tagHint + 2
	tagLookup       = tagHint + 13
	tagBatchInverse = tagHint + 15 // from v0.15 on
	firstGKRTag     = 1 << 32      // from v0.15 on

	// These are the tags of v0.11 and v0.12, where they differ.
	oldTagLookup           = tagHint + 6
	oldTagCommitments      = tagHint + 7
	oldTagPlonkCommitments = tagHint + 8
)

// description is the part of a constraint system's CBOR section that says whether
// this program's gnark can decode the rest and solve it.
type description struct {
	ScalarField        string
	Type               constraint.SystemType
	Blueprints         []cbor.RawTag
	CommitmentInfo     cbor.RawTag
	MHintsDependencies map[solver.HintID]string
}

func decodeCBOR[T any](data []byte) (value T, err error) {
	const unlimited = 1<<31 - 1 // the decoder checks each count against the data
	mode, err := cbor.DecOptions{MaxArrayElements: unlimited, MaxMapPairs: unlimited}.DecMode()
	if err == nil {
		err = mode.Unmarshal(data, &value)
	}
	return value, err
}

func (d description) curve() (curve.Curve, error) {
	modulus, ok := new(big.Int).SetString(d.ScalarField, 16)
	if !ok {
		return 0, damaged(errors.New("its field's modulus is not a number"))
	}
	for _, id := range everyCurve {
		if id.ScalarField().Cmp(modulus) != 0 {
			continue
		}
		if c := gnarkview.CurveOf(id); c != 0 {
			return c, nil
		}
		return 0, refusal{otherCurve("constraint system", id)}
	}
	return 0, refusal{fmt.Errorf("its field is that of %s", gnarkview.Neither())}
}

// hasOldTags tells v0.11 and v0.12 from v0.13, which calls itself v0.12.0.
func (d description) hasOldTags() bool { return d.CommitmentInfo.Number == oldTagCommitments }

// checkVersion refuses a system whose hints or blueprints may not be those of this
// program's gnark. With them the solver would fail, and blame a good witness.
func (d description) checkVersion(compiled semver.Version) error {
	alike := !d.hasOldTags() && gnarkview.Reworked(compiled) == gnarkview.Reworked(gnark.Version)
	gkr := slices.ContainsFunc(d.Blueprints, func(b cbor.RawTag) bool { return b.Number >= firstGKRTag })
	if !alike && (gkr || gnarkview.NeedsOwnVersion(d.MHintsDependencies)) {
		return refusal{fmt.Errorf("it uses gadgets whose hints differ between versions: %s", gnarkview.Advice(compiled))}
	}
	return nil
}

// translate returns the CBOR section with the tags that this program's gnark knows.
// A batch inversion that it lacks becomes a hint, for [description.restore] to replace.
func (d description) translate(body []byte) ([]byte, error) {
	var newTags map[uint64]uint64
	switch {
	case d.hasOldTags():
		newTags = map[uint64]uint64{oldTagLookup: tagLookup, oldTagCommitments: tagCommitments}
	case !gnarkview.Reworked(gnark.Version) && slices.ContainsFunc(d.Blueprints, isBatchInverse):
		newTags = map[uint64]uint64{tagBatchInverse: tagHint}
	default:
		return body, nil
	}
	retag := func(t cbor.RawTag) cbor.RawTag {
		if number, ok := newTags[t.Number]; ok {
			t.Number = number
		}
		return t
	}
	blueprints := make([]cbor.RawTag, len(d.Blueprints))
	for i, b := range d.Blueprints {
		blueprints[i] = retag(b)
	}
	fields, err := decodeCBOR[map[string]cbor.RawMessage](body)
	if err != nil {
		return nil, err
	}
	if fields["Blueprints"], err = cbor.Marshal(blueprints); err != nil {
		return nil, err
	}
	if fields["CommitmentInfo"], err = cbor.Marshal(retag(d.CommitmentInfo)); err != nil {
		return nil, err
	}
	return cbor.Marshal(fields)
}

// restore puts back the blueprints that [description.translate] disguised.
func (d description) restore(blueprints []constraint.Blueprint) {
	for i, b := range d.Blueprints {
		if isBatchInverse(b) && !gnarkview.Reworked(gnark.Version) {
			blueprints[i] = gnarkview.BatchInverse{Blueprint: blueprints[i]}
		}
	}
}

func isBatchInverse(b cbor.RawTag) bool { return b.Number == tagBatchInverse }
