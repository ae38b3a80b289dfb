package gnarkfile

import (
	"bytes"
	"io"
	"math/big"
	"os"
	"slices"
	"testing"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/consensys/gnark/std/lookup/logderivlookup"
	"github.com/fxamacker/cbor/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// everything has each kind of instruction, and a message.
type everything gnarktest.Square

func (c *everything) Define(api frontend.API) error {
	table := logderivlookup.New(api)
	for i := range 4 {
		table.Insert(api.Mul(c.X, c.X, i))
	}
	api.Println(c.Y)
	api.AssertIsEqual(table.Lookup(api.Sub(1, api.IsZero(c.X)))[0], c.Y)
	return nil
}

func compile(tb testing.TB, circuit frontend.Circuit) constraint.ConstraintSystem {
	cs, err := frontend.Compile(curve.BN254.Modulus(), r1cs.NewBuilder, circuit)
	require.NoError(tb, err)
	return cs
}

// firstOf returns the first instruction of a kind, and its data.
func firstOf[B constraint.Blueprint](s gnarkview.System) (*constraint.PackedInstruction, []uint32) {
	i := slices.IndexFunc(s.Instructions, func(in constraint.PackedInstruction) bool {
		_, ok := s.Blueprints[in.BlueprintID].(B)
		return ok
	})
	return &s.Instructions[i], s.GetInstruction(i).Calldata
}

func TestASystemThatWouldCrashTheSolverIsRefused(t *testing.T) {
	type lookup = *constraint.BlueprintLookupHint[constraint.U64]
	const order, index, message = "do not solve each wire once", "an instruction names", "a message names"
	for name, c := range map[string]struct {
		spoil func(s gnarkview.System)
		want  string
	}{
		"nothing wrong":          {func(gnarkview.System) {}, ""},
		"levels out of order":    {func(s gnarkview.System) { slices.Reverse(s.Levels) }, order},
		"all in one level":       {func(s gnarkview.System) { s.Levels = [][]uint32{slices.Concat(s.Levels...)} }, order},
		"a level left out":       {func(s gnarkview.System) { s.Levels = s.Levels[:len(s.Levels)-1] }, "list each instruction once"},
		"a wire never solved":    {func(s gnarkview.System) { s.NbInternalVariables++ }, order},
		"wires without end":      {func(s gnarkview.System) { s.NbInternalVariables = 1 << 40 }, "counts make no sense"},
		"rows without end":       {func(s gnarkview.System) { s.NbConstraints = 1 << 40 }, "counts make no sense"},
		"a hint that is unnamed": {func(s gnarkview.System) { clear(s.MHintsDependencies) }, index},
		"a hint that solves an input": {func(s gnarkview.System) {
			_, data := firstOf[*constraint.BlueprintGenericHint](s)
			data[len(data)-2] = 0
		}, order},
		"a division by zero": {func(s gnarkview.System) {
			_, data := firstOf[*constraint.BlueprintGenericR1C](s)
			data[len(data)-2] = constraint.CoeffIdZero
		}, order},
		"a lookup past its table": {func(s gnarkview.System) {
			_, data := firstOf[lookup](s)
			data[1]++
		}, index},
		"a table of unknown wires": {func(s gnarkview.System) {
			in, _ := firstOf[lookup](s)
			s.Blueprints[in.BlueprintID].(lookup).EntriesCalldata[2] = 1 << 20
		}, index},
		"an instruction of PLONK": {func(s gnarkview.System) {
			in, _ := firstOf[lookup](s)
			s.Blueprints[in.BlueprintID] = new(constraint.BlueprintSparseR1CAdd[constraint.U64])
		}, "its kind of system lacks"},
		"a failure without its message": {func(s gnarkview.System) { s.MDebug[0] = 1 << 20 }, message},
		"a message of an unknown wire":  {func(s gnarkview.System) { s.Logs[0].ToResolve[0][0].VID = 1 << 20 }, message},
	} {
		t.Run(name, func(t *testing.T) {
			cs := compile(t, new(everything))
			system, err := gnarkview.SystemOf(cs)
			require.NoError(t, err)
			c.spoil(system)
			if _, err = ReadSystem(save(t, t.TempDir(), encode(t, cs.WriteTo))); c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorAs(t, err, new(*groth16.InputError))
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}

func TestTheInstructionsOfNewerVersionsAreChecked(t *testing.T) {
	read := func() (gnarkview.System, []cbor.RawTag) {
		path := gnarktest.Written{Version: gnarktest.Newest, Circuit: "lookup"}.System()
		cs, err := ReadSystem(path)
		require.NoError(t, err)
		system, err := gnarkview.SystemOf(cs)
		require.NoError(t, err)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		d, err := decodeCBOR[description](sections(&cursor{rest: data})[3])
		require.NoError(t, err)
		return system, d.Blueprints
	}
	t.Run("a batch inversion of an unknown wire", func(t *testing.T) {
		s, tags := read()
		i := slices.IndexFunc(s.Instructions, func(in constraint.PackedInstruction) bool { return isBatchInverse(tags[in.BlueprintID]) })
		s.GetInstruction(i).Calldata[4] = 1 << 20
		_, err := solve.Compile(s)
		require.ErrorIs(t, err, solve.ErrIndex)
	})
	for _, name := range []string{gnarkview.CountHint, gnarkview.DecomposeHint} {
		if !gnarkview.IsFast(name) {
			continue
		}
		t.Run("a size of zero for "+name, func(t *testing.T) {
			s, tags := read()
			for i, in := range s.Instructions {
				if data := s.GetInstruction(i).Calldata; tags[in.BlueprintID].Number == tagHint && s.MHintsDependencies[solver.HintID(data[1])] == name {
					data[7] = constraint.CoeffIdZero // after three words, and a sum of one term
				}
			}
			_, err := solve.Compile(s)
			require.ErrorContains(t, err, "has no size")
		})
	}
}

// FuzzSystem holds that gnark's solver and ours get through any system that is accepted.
func FuzzSystem(f *testing.F) {
	logger.Disable()
	for _, circuit := range []frontend.Circuit{new(gnarktest.Square), new(gnarktest.Committed), new(everything)} {
		f.Add(encode(f, compile(f, circuit).WriteTo))
	}
	for _, version := range []string{"v0.11.0", gnarktest.Default, gnarktest.Newest} {
		data, err := os.ReadFile(gnarktest.Written{Version: version, Circuit: "lookup"}.System())
		require.NoError(f, err)
		f.Add(data)
	}
	w, dir := gnarktest.Setup{Curve: curve.BN254}.Witness(f, gnarktest.Root(3)), f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		cs, err := ReadSystem(save(t, dir, data))
		if err != nil {
			require.ErrorAs(t, err, new(*groth16.InputError))
			return
		}
		system, err := gnarkview.SystemOf(cs)
		require.NoError(t, err)
		if system.Curve != curve.BN254 || system.HasGKR() {
			return
		}
		// Package gnark catches a hint's panic, so here every hint but the fast ones gives ones.
		options := []solver.Option{solver.WithNbTasks(1), solver.WithLogger(zerolog.New(io.Discard))}
		for id, name := range system.MHintsDependencies {
			if hint := solver.GetRegisteredHint(id); gnarkview.IsFast(name) && hint != nil && solver.GetHintName(hint) == name {
				continue
			}
			options = append(options, solver.OverrideHint(id, func(_ *big.Int, _, out []*big.Int) error {
				for _, v := range out {
					v.SetInt64(1)
				}
				return nil
			}))
		}
		require.NotPanics(t, func() { _, _ = system.Solve(w, options...) })

		program, err := solve.For(system)
		require.NoError(t, err)
		config, err := solver.NewConfig(options...)
		require.NoError(t, err)
		inputs := slices.Repeat([]curve.Scalar{{3}}, len(system.Public)+len(system.Secret)-1)
		job := solve.Job{Config: config, Inputs: inputs, Wires: make([]curve.Scalar, system.Shape().Wires)}
		job.Commit = func([]curve.Scalar) (curve.Scalar, error) { return curve.Scalar{1}, nil }
		require.NotPanics(t, func() { _, _ = program.Run(t.Context(), job) })
	})
}

// FuzzFiles holds that a file is read as its own kind only, and can be written again.
func FuzzFiles(f *testing.F) {
	s, dir := gnarktest.New(f, curve.BN254, new(gnarktest.Square)), f.TempDir()
	w := s.Witness(f, gnarktest.Root(3))
	proof, err := gnark.Prove(s.System, s.PK, w)
	require.NoError(f, err)
	var dump bytes.Buffer
	require.NoError(f, s.PK.WriteDump(&dump))
	f.Add(dump.Bytes())
	for _, write := range []func(io.Writer) (int64, error){s.PK.WriteTo, s.PK.WriteRawTo, s.VK.WriteTo, s.VK.WriteRawTo, w.WriteTo, proof.WriteTo} {
		f.Add(encode(f, write))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := save(t, dir, data)
		check := func(value io.WriterTo, err error) {
			if err != nil {
				require.ErrorAs(t, err, new(*groth16.InputError))
				return
			}
			require.NotEmpty(t, kindOf(data))
			require.NotEmpty(t, kindOf(encode(t, value.WriteTo)))
		}
		check(readKey(path))
		check(ReadVerifyingKey(path))
		check(ReadProof(path))
		check(ReadWitness(path, s.Curve, Counts{1, 1}))
	})
}
