package calculator_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os/exec"
	"regexp"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/tasks"
	"github.com/provegraph/provegraph/stages/calculator"
)

// input maps signals to numbers, or to lists of them.
type input map[string]any

// outcome is what a calculator made of an input.
type outcome struct {
	Witness    []byte
	Log, Error string
}

// snarkjsScript runs snarkjs's own runtime, as its wtns calculate does, on each of a list of inputs.
const snarkjsScript = `
const fs = require("fs"), { WitnessCalculatorBuilder } = require("circom_runtime");
(async () => {
	const code = fs.readFileSync(process.argv[1]), outcomes = [];
	for (const input of JSON.parse(fs.readFileSync(0))) {
		const outcome = { Log: "" };
		console.log = line => outcome.Log += line + "\n";
		console.error = () => {};
		const calculator = await WitnessCalculatorBuilder(code);
		try {
			outcome.Witness = Buffer.from(await calculator.calculateWTNSBin(input)).toString("base64");
		} catch (error) {
			outcome.Error = String(error);
		}
		outcomes.push(outcome);
	}
	process.stdout.write(JSON.stringify(outcomes));
})();`

func snarkjs(t *testing.T, wasm string, inputs []input) (outcomes []outcome) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), fixture.Program(t, "node"), "-e", snarkjsScript, wasm)
	cmd.Dir, cmd.Stdin, cmd.Stderr = fixture.NodeModules(t), bytes.NewReader(marshal(t, inputs)), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(out, &outcomes))
	require.Len(t, outcomes, len(inputs))
	return outcomes
}

func marshal(t *testing.T, v any) []byte {
	t.Helper()
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return text
}

// tally counts how the inputs of a comparison went. A rejected one may be on wazero too.
type tally struct{ traced, rejected, onWazero int }

var templateLine = regexp.MustCompile(`Error in template (\w+)_\d+ line: (\d+)`)

// comparing guards [tasks.Grain].
var comparing sync.Mutex

// compare requires the same witness, log and failure as snarkjs for each input, with the usual tasks
// and with tiny ones. It uses traces that have been through the cache.
func compare(t *testing.T, wasm string, inputs []input) tally {
	t.Helper()
	outcomes := snarkjs(t, wasm, inputs)
	comparing.Lock()
	defer comparing.Unlock()
	n := compareWith(t, wasm, inputs, outcomes, new(bytes.Buffer))
	defer forceTinyTasks()()
	require.Equal(t, n, compareWith(t, wasm, inputs, outcomes, nil)) // a log would keep them in order
	return n
}

// forceTinyTasks makes a task of each operation, and gives them four threads.
func forceTinyTasks() (undo func()) {
	procs := runtime.GOMAXPROCS(4)
	tasks.Grain = 1
	return func() {
		tasks.Grain = 0
		runtime.GOMAXPROCS(procs)
	}
}

func compareWith(t *testing.T, wasm string, inputs []input, outcomes []outcome, log *bytes.Buffer) (n tally) {
	t.Helper()
	options := calculator.Options{CacheDir: t.TempDir()}
	if log != nil {
		options.Log = log
	}
	require.NoError(t, open(t, wasm, options).Untraced())
	c := open(t, wasm, options)
	for i, want := range outcomes {
		text := string(marshal(t, inputs[i]))
		witness, attributes, err := calculate(t, parse(t, c, text))
		if log != nil {
			require.Equal(t, want.Log, string(log.Next(log.Len())), text)
		}
		isTraced := attributes[string(schema.Engine)] == schema.EngineTraced
		if !isTraced {
			n.onWazero++
		}
		if want.Error != "" {
			n.rejected++
			require.Error(t, err, "snarkjs says %s for %s", want.Error, text)
			if place := templateLine.FindStringSubmatch(want.Error); place != nil {
				failed, ok := errors.AsType[*calculator.AssertionError](err)
				require.True(t, ok, err)
				require.Equal(t, place[1:], []string{failed.Template, fmt.Sprint(failed.Line)}, text)
			}
			continue
		}
		require.NoError(t, err, text)
		var file bytes.Buffer
		require.NoError(t, circom.WriteWitness(&file, c.Info().Curve, witness))
		if got := file.Bytes(); !bytes.Equal(want.Witness, got) {
			require.Len(t, got, len(want.Witness))
			for wire, value := range witness {
				at := len(got) - 32*(len(witness)-wire)
				require.Equal(t, want.Witness[at:at+32], got[at:at+32], "wire %d is %v for %s", wire, value.Big(), text)
			}
			require.FailNow(t, "the headers differ")
		}
		if isTraced {
			n.traced++
		}
	}
	return n
}

// calculate also returns the attributes that the calculation gave its span.
func calculate(t *testing.T, in *calculator.Input) ([]curve.Scalar, map[string]string, error) {
	ctx, span := sdktrace.NewTracerProvider().Tracer("").Start(t.Context(), "")
	defer span.End()
	witness, err := in.Witness(ctx)
	attributes := map[string]string{}
	for _, a := range span.(sdktrace.ReadOnlySpan).Attributes() {
		attributes[string(a.Key)] = a.Value.AsString()
	}
	return witness, attributes, err
}

// primes has circom's names for the curves.
var primes = map[curve.Curve]string{curve.BN254: "bn128", curve.BLS12381: "bls12381"}

// edges returns the values at which circom's arithmetic or ours changes its ways, and their negatives.
func edges(c curve.Curve) (values []string) {
	p := c.Modulus()
	add := func(v *big.Int) {
		values = append(values, new(big.Int).Mod(v, p).String(), new(big.Int).Mod(new(big.Int).Neg(v), p).String())
	}
	for _, v := range []int64{1, 2, 3, 31, 32, 62, 64, 253, 254, 255, 256, 257} {
		add(big.NewInt(v))
	}
	for _, bits := range []uint{31, 32, 62, 63, 64, 128, uint(p.BitLen() - 1)} {
		power := new(big.Int).Lsh(big.NewInt(1), bits)
		add(power)
		add(new(big.Int).Sub(power, big.NewInt(1)))
	}
	add(new(big.Int).Rsh(p, 1))
	add(new(big.Int).Exp(big.NewInt(7), big.NewInt(1000), p))
	return append(values, "0")
}
