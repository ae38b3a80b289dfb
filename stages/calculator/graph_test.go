package calculator_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator"
)

// message encodes protobuf fields from number 1 on. A value is an int, or bytes, or nil to skip a number.
func message(values ...any) (m []byte) {
	for i, value := range values {
		switch v := value.(type) {
		case int:
			m = protowire.AppendVarint(protowire.AppendTag(m, protowire.Number(i+1), protowire.VarintType), uint64(v))
		case []byte:
			m = protowire.AppendBytes(protowire.AppendTag(m, protowire.Number(i+1), protowire.BytesType), v)
		}
	}
	return m
}

// words encodes numbers, flags and strings as the second version's list of inputs does.
func words(values ...any) (b []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = binary.LittleEndian.AppendUint32(b, uint32(v))
		case byte:
			b = append(b, v)
		case string:
			b = append(binary.LittleEndian.AppendUint32(b, uint32(len(v))), v...)
		}
	}
	return b
}

// graphFile applies each operator to the inputs 1 and 2, and outputs every node. metadata follows the outputs.
func graphFile(version string, metadata ...any) []byte {
	nodes := [][]byte{message(message(0)), message(message(1)), message(message(2)), message(nil, message(message([]byte{1, 1})))}
	for op := range 20 {
		nodes = append(nodes, message(nil, nil, nil, message(op, 1, 2)))
	}
	for op := range 5 {
		nodes = append(nodes, message(nil, nil, message(op, 1)))
	}
	nodes = append(nodes, message(nil, nil, nil, nil, message(0, 1, 2, 3)))
	file, outputs := binary.LittleEndian.AppendUint64([]byte("wtns.graph."+version), uint64(len(nodes))), []byte{}
	for i, node := range nodes {
		file, outputs = protowire.AppendBytes(file, node), append(outputs, byte(i))
	}
	return binary.LittleEndian.AppendUint64(protowire.AppendBytes(file, message(append([]any{outputs}, metadata...)...)), uint64(len(file)))
}

func firstGraph() []byte { return graphFile("001", message([]byte("in"), message(1, 2))) }

// busGraph has the input "p", an array of one bus with the fields x and y.
func busGraph(c curve.Curve) []byte {
	prime := make([]byte, 32)
	arith.PutLittleEndian(prime, c.Modulus())
	inputs := words(1, "p", 30, 1, 1, byte(1), "Point", 1, "Point", 2, "x", byte(0), 0, 1, 0, "y", byte(0), 1, 1, 0)
	return graphFile("002", nil, message(prime), nil, inputs)
}

func TestGraphsInOrderAndAsTinyTasks(t *testing.T) {
	check := func(t *testing.T, file []byte, c curve.Curve, text string) {
		path, options := write(t, "graph.bin", file), calculator.Options{CacheDir: t.TempDir()}
		open(t, path, options)
		graph := open(t, path, options) // from the cache
		assert.Equal(t, c, graph.Info().Curve)
		witness, err := parse(t, graph, text).Witness(t.Context())
		require.NoError(t, err)
		fr, small := arith.ID(c).Fr(), func(v uint64) curve.Scalar { return curve.Scalar{v} }
		complement := c.Modulus().Lsh(small(1).Big(), uint(c.Modulus().BitLen()))
		var want []curve.Scalar
		for _, v := range []uint64{1, 36, 3, 257, 108, 12, 39, 33, 46656, 12, 0, 0, 1, 0, 1, 0, 1, 1, 1, 288, 4, 39, 0, 39} {
			want = append(want, small(v))
		}
		want = append(want, fr.Sub(small(0), small(36)), small(36), small(0), c.ScalarFromBig(complement.Sub(complement, small(37).Big())), small(6), small(3))
		assert.Equal(t, arith.Bytes(want), arith.Bytes(witness))
	}
	t.Run("the first version", func(t *testing.T) { check(t, firstGraph(), curve.BN254, `{"in": [36, 3]}`) })
	t.Run("as tiny tasks", func(t *testing.T) {
		defer forceTinyTasks()()
		check(t, firstGraph(), curve.BN254, `{"in": [36, 3]}`)
	})
	t.Run("the second, with a bus", func(t *testing.T) {
		check(t, busGraph(curve.BN254), curve.BN254, `{"p": [{"y": 3, "x": 36}]}`)
		check(t, busGraph(curve.BLS12381), curve.BLS12381, `{"p": [36, 3]}`)
	})
	t.Run("a wrong input names its signal", func(t *testing.T) {
		_, err := open(t, write(t, "graph.bin", firstGraph()), calculator.Options{}).ParseInput("", []byte(`{"in": 1}`))
		assert.ErrorContains(t, err, `signal "in" has 1 value, and the circuit takes 2`)
	})
	for want, file := range map[string][]byte{
		"damaged or cut short":             firstGraph()[:100],
		"of a version other than 1 and 2":  graphFile("003"),
		"node 23 has an unknown operation": bytes.Replace(firstGraph(), message(19, 1, 2), message(99, 1, 2), 1),
		"use the circuit's .wasm or its":   []byte("wtns.cvm.001 and more"),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := calculator.Open(t.Context(), write(t, "graph.bin", file), calculator.Options{})
			assert.ErrorAs(t, err, new(*groth16.InputError))
			assert.ErrorContains(t, err, want)
		})
	}
}
