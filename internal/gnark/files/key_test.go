package files_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bls "github.com/consensys/gnark/backend/groth16/bls12-381"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// saved is a set-up's files, and the devices that prove with them.
type saved struct {
	gnarktest.Setup
	t       *testing.T
	dir     string
	devices map[string]*family.Graphs
}

func save(t *testing.T, s gnarktest.Setup, moreDevices ...string) saved {
	logger.Disable()
	f := saved{s, t, t.TempDir(), map[string]*family.Graphs{}}
	for _, device := range append(moreDevices, "cuda:0") { // while the stand-in is still in the cache
		f.on(device)
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	for name, write := range map[string]func(io.Writer) (int64, error){
		"r1cs": s.System.WriteTo, "vk": s.VK.WriteTo, "witness": s.Witness(t, gnarktest.Root(3)).WriteTo,
		"compressed": s.PK.WriteTo, "raw": s.PK.WriteRawTo, "dump": func(w io.Writer) (int64, error) { return 0, s.PK.WriteDump(w) },
	} {
		f.write(name, write)
	}
	return f
}

func (f saved) path(name string) string { return filepath.Join(f.dir, name) }

func (f saved) write(name string, write func(io.Writer) (int64, error)) []byte {
	var file bytes.Buffer
	_, err := write(&file)
	require.NoError(f.t, err)
	require.NoError(f.t, os.WriteFile(f.path(name), file.Bytes(), 0o600))
	return file.Bytes()
}

func (f saved) on(device string) *family.Graphs {
	if f.devices[device] == nil {
		name, alone := strings.CutSuffix(device, " for one proof")
		config, proofs := pipelines.Config{Device: name}, 2
		if alone {
			proofs = 1
		}
		if device != "cpu" {
			config.Driver = standin.Driver(f.t, standin.Config{Memory: 64 << 20})
			config.Resources = pipelines.Resources{VRAM: pipelines.GiB, VRAMMargin: pipelines.MiB}
		}
		g, err := family.Start(config, pipelines.WithExpectedProofs(proofs))
		require.NoError(f.t, err)
		f.t.Cleanup(func() { require.NoError(f.t, g.Close()) })
		f.devices[device] = g
	}
	return f.devices[device]
}

// prove calls the first hook before the key loads and the second after, and returns the names of its steps.
func (f saved) prove(device, form string, hooks ...func()) (steps []string, err error) {
	spans := tracetest.NewSpanRecorder()
	ctx, _ := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("").Start(f.t.Context(), "")
	key := files.Family{}.Key(f.path(form), f.path("r1cs"), f.path("vk"))
	defer func() { require.NoError(f.t, key.Close()) }()
	hooks = append(hooks, func() {}, func() {})
	if err := key.Open(ctx); err != nil {
		return nil, err
	}
	hooks[0]()
	if err := key.Load(ctx, f.on(device), nil); err != nil {
		return nil, err
	}
	hooks[1]()
	w, err := key.Read(ctx, family.Input{Path: f.path("witness")})
	require.NoError(f.t, err)
	proof, err := w.Prove(f.t.Context(), f.on(device), stage.Normal)
	if err != nil {
		return nil, err
	}
	verify, err := key.Verifier()
	require.NoError(f.t, err)
	for _, span := range spans.Ended() {
		steps = append(steps, span.Name())
	}
	return steps, verify(proof.Proof.Data, proof.Public.Data, "")
}

// wide has a file that is large enough for the cache, and few wires. The step changes only its coefficients.
type wide struct {
	X    frontend.Variable
	Y    frontend.Variable `gnark:",public"`
	step int
}

func (c *wide) Define(api frontend.API) error {
	for i := range 2000 {
		api.AssertIsEqual(api.Mul(c.X, 2+i*c.step), api.Mul(3, 2+i*c.step))
		api.AssertIsEqual(api.Mul(c.Y, 5000+i*c.step), api.Mul(9, 5000+i*c.step))
	}
	api.Println(c.Y)
	return (&gnarktest.Committed{X: c.X, Y: c.Y}).Define(api)
}

func TestTheCacheStandsInForTheSystem(t *testing.T) {
	const parse = "parse the system"
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	compile := func(step int) (s gnarktest.Setup) {
		var err error
		s.Curve = curve.BN254
		s.System, err = frontend.Compile(s.Curve.Modulus(), r1cs.NewBuilder, &wide{step: step})
		require.NoError(t, err)
		s.PK, s.VK, err = gnark.Setup(s.System)
		require.NoError(t, err)
		return s
	}
	f := save(t, compile(1), "cuda:0 for one proof")
	parses := func(device string, hooks ...func()) bool {
		steps, err := f.prove(device, "dump", hooks...)
		require.NoError(t, err)
		return slices.Contains(steps, parse)
	}
	damage := func() {
		all, err := filepath.Glob(filepath.Join(cache.Dir(), "*", "*"))
		require.NoError(t, err)
		require.NotEmpty(t, all)
		for _, path := range all {
			require.NoError(t, os.Truncate(path, 100))
		}
	}
	assert.True(t, parses("cpu"))
	assert.False(t, parses("cpu"))
	assert.False(t, parses("cuda:0 for one proof"))
	assert.True(t, parses("cuda:0"), "several proofs on a card need the matrices too")
	assert.False(t, parses("cuda:0"))
	assert.False(t, parses("cpu", func() {}, damage), "a loaded key needs the cache no longer")
	assert.True(t, parses("cpu"))
	assert.False(t, parses("cpu"))

	other := compile(2)
	_, err := f.prove("cuda:0", "dump", func() { f.write("r1cs", other.System.WriteTo) })
	require.ErrorIs(t, err, inputfile.ErrChanged, "the matrices would be of another system than the program")
	f.write("dump", other.PK.WriteRawTo)
	f.write("vk", other.VK.WriteTo)
	assert.True(t, parses("cpu"))
}

func TestInvalidPointsAreRefused(t *testing.T) {
	f := save(t, gnarktest.New(t, curve.BLS12381, new(gnarktest.Committed)))
	pk := f.PK.(*bls.ProvingKey)
	lists := map[string][]byte{
		"the A points": arith.View[byte](pk.G1.A[1:2]), "the B points in G1": arith.View[byte](pk.G1.B[1:2]), "the H points": arith.View[byte](pk.G1.Z[1:2]),
		"the L points": arith.View[byte](pk.G1.K[1:2]), "the B points in G2": arith.View[byte](pk.G2.B[1:2]),
		"a commitment's basis": arith.View[byte](pk.CommitmentKeys[0].BasisExpSigma[1:2]),
	}
	refused := func(t *testing.T, device, want string) {
		_, err := f.prove(device, "bad")
		require.ErrorAs(t, err, new(*groth16.InputError))
		require.ErrorContains(t, err, f.path("bad")+": it is damaged: "+want)
	}
	for _, device := range []string{"cpu", "cuda:0"} {
		for form, write := range map[string]func(io.Writer) (int64, error){"compressed": pk.WriteTo, "raw": pk.WriteRawTo} {
			_, err := f.prove(device, form)
			require.NoError(t, err)
			for name, point := range lists {
				good := slices.Clone(point)
				file := f.write("bad", write)
				if name == "a commitment's basis" {
					copy(point, fixture.OutsideGroup(len(point)))
					f.write("bad", write)
					refused(t, device, name+" has a point outside its group")
				}
				clear(point) // which changes the flags in its first byte
				infinite, at := f.write("bad", write), 0
				copy(point, good)
				for file[at] == infinite[at] {
					at++
				}
				file[at] |= 0x1f // more than the modulus
				f.write("bad", bytes.NewReader(file).WriteTo)
				refused(t, device, "in "+name+", point 1: ")
			}
		}
	}
}

func TestAKeyThatIsCutShortIsBlamed(t *testing.T) {
	f := save(t, gnarktest.New(t, curve.BN254, new(gnarktest.Committed)))
	for _, device := range []string{"cpu", "cuda:0"} {
		for _, form := range []string{"compressed", "raw", "dump"} {
			file, err := os.ReadFile(f.path(form))
			require.NoError(t, err)
			f.write("cut", bytes.NewReader(file).WriteTo)
			_, err = f.prove(device, "cut", func() { require.NoError(t, os.Truncate(f.path("cut"), 0)) })
			require.ErrorIs(t, err, inputfile.ErrChanged, "%s on %s", form, device)
		}
	}
}
