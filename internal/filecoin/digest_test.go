package filecoin

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/bits"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/sourcegraph/conc/iter"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/example"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/fixture"
)

// digest is what rust/filecoin-oracle prints. Its digest.rs defines the fingerprints.
type digest struct {
	Key         string `json:"key"`
	OfficialVK  string `json:"official_vk"`
	Public      string `json:"public"`
	Constraints int    `json:"constraints,omitempty"`
	Inputs      int    `json:"inputs,omitempty"`
	Private     int    `json:"private,omitempty"`
	A           string `json:"a,omitempty"`
	B           string `json:"b,omitempty"`
	C           string `json:"c,omitempty"`
	DensityA    string `json:"density_a,omitempty"`
	DensityB    string `json:"density_b,omitempty"`
	Witness     string `json:"witness,omitempty"`
}

// A digestCase is the last partition of an example. The versions of a proof share a circuit,
// so the one in use gets a whole digest, and the others one of their public inputs.
type digestCase struct{ sector.Registered }

func digestCases() (cases []digestCase) {
	for _, kind := range sector.Kinds {
		for number := range uint64(20) {
			if r, err := sector.Register(kind, number); err == nil {
				cases = append(cases, digestCase{r})
			}
		}
	}
	return cases
}

func (c digestCase) String() string { return fmt.Sprintf("%v-%d", c.Circuit, c.Number) }
func (c digestCase) path() string   { return filepath.Join("testdata", "digests", c.String()+".json") }
func (c digestCase) whole() bool    { return c.Registered == c.Current() }
func (c digestCase) large() bool    { return c.Kind != sector.Winning && c.Size > 8<<20 }

func (c digestCase) request(t *testing.T) *Request {
	made := c.Registered
	if c.Synthetic() { // its public inputs need no valid vanilla proof
		made = c.Current()
	}
	p := example.New(made, 1)
	p.Registered = c.Registered
	return newRequest(p, example.Miner, 1)
}

func (c digestCase) committed(t *testing.T) (d digest) {
	text, err := os.ReadFile(c.path())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &d))
	return d
}

// The large circuits take two minutes and 6 GB together, so they run under `make slow`.
func TestCircuitsEqualTheCommittedDigests(t *testing.T) {
	for _, c := range digestCases() {
		t.Run(c.String(), func(t *testing.T) {
			if c.large() {
				fixture.Slow(t)
			}
			require.Equal(t, c.committed(t), c.compute(t))
		})
	}
}

// With PROVEGRAPH_TEST_RECORD set, this writes the digests.
func TestCommittedDigestsAreTheRustCrates(t *testing.T) {
	for _, c := range digestCases() {
		t.Run(c.String(), func(t *testing.T) {
			if c.Size > 2<<10 && c.Kind != sector.Winning || testing.Short() {
				fixture.Slow(t)
			}
			t.Parallel()
			command := map[bool]string{true: "digest", false: "public"}[c.whole()]
			out, err := fixture.FilecoinOracle(t, t.TempDir(), command, written(t, c.request(t)), fmt.Sprint(c.Partitions()-1))
			require.NoError(t, err)
			var d digest
			require.NoError(t, json.Unmarshal([]byte(out), &d))
			if os.Getenv("PROVEGRAPH_TEST_RECORD") != "" {
				text, _ := json.MarshalIndent(d, "", "  ")
				require.NoError(t, os.WriteFile(c.path(), append(text, '\n'), 0o666))
			}
			require.Equal(t, c.committed(t), d)
		})
	}
}

func written(t testing.TB, r *Request) string {
	text, err := r.MarshalJSON()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "request.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func (c digestCase) compute(t *testing.T) digest {
	p, last := c.request(t).proof, c.Partitions()-1
	d := digest{Key: strings.TrimPrefix(c.KeyName(), "v28-"), OfficialVK: c.OfficialDigest()}
	if !c.whole() {
		inputs, err := circuit.Verify(t.Context(), p, last)
		require.Equal(t, c.Synthetic(), err != nil, err)
		inputs = append([]fr.Element{fr.One()}, inputs...)
		d.Public = hexOf(polynomial(gamma, len(inputs), func(i int) fr.Element { return inputs[i] }))
		return d
	}

	s := circuit.Record(c.Circuit)
	packed := make([]curve.Scalar, s.Packing.PackedLen())
	require.NoError(t, s.Synthesize(t.Context(), p, last, packed))
	d.Constraints, d.Inputs, d.Private = s.Constraints(), s.Inputs, s.Variables-s.Inputs
	sums := func(at func(v int) fr.Element) (inputs, private fr.Element) {
		return polynomial(gamma, s.Inputs, at), polynomial(delta, d.Private, func(j int) fr.Element { return at(s.Inputs + j) })
	}
	ones, wide := s.Packing.Parts(packed)
	public, private := sums(func(v int) fr.Element {
		if i, isWide := s.Packing.Find(v); isWide {
			return fr.Element(wide[i])
		}
		return bitOf(ones)(v)
	})
	d.Public, d.Witness = hexOf(public), hexOf(private)
	_, inA := sums(bitOf(s.Density(s.A)))
	inputsInB, inB := sums(bitOf(s.Density(s.B)))
	d.DensityA, d.DensityB = hexOf(inA), hexOf(*inB.Add(&inB, &inputsInB))
	sides := iter.Map([]*curve.TiledMatrix{s.A, s.B, s.C}, func(m **curve.TiledMatrix) string { return hexOf(fingerprint(*m, s.Inputs)) })
	d.A, d.B, d.C = sides[0], sides[1], sides[2]
	return d
}

var gamma, delta, rho = sector.Hash([]byte("inputs")), sector.Hash([]byte("private")), sector.Hash([]byte("rows"))

func hexOf(x fr.Element) string { return fmt.Sprintf("%x", x.Bytes()) }

func bitOf(words []uint64) func(int) fr.Element {
	values := [2]fr.Element{1: fr.One()}
	return func(v int) fr.Element { return values[words[v/64]>>(v%64)&1] }
}

func power(x fr.Element, n int) fr.Element { return *x.Exp(x, big.NewInt(int64(n))) }

// polynomial returns the sum of at(i) times x^i.
func polynomial(x fr.Element, n int, at func(int) fr.Element) (total fr.Element) {
	low, one := make([]fr.Element, 1<<(bits.Len(uint(n))/2)), fr.One()
	for i := range low {
		low[i] = power(x, i)
	}
	blocks := make([]fr.Element, (n+len(low)-1)/len(low))
	iter.ForEachIdx(blocks, func(block int, sum *fr.Element) {
		var value fr.Element
		for i := range min(len(low), n-block*len(low)) {
			if value = at(block*len(low) + i); value == one {
				sum.Add(sum, &low[i])
			} else if !value.IsZero() {
				sum.Add(sum, value.Mul(&value, &low[i]))
			}
		}
		sum.Mul(sum, new(power(x, block*len(low))))
	})
	for i := range blocks {
		total.Add(&total, &blocks[i])
	}
	return total
}

// fingerprint leaves out the last tile, which has the rows that a prover adds for the inputs.
// It sums each of a tile's columns once, however often the tile is placed.
func fingerprint(m *curve.TiledMatrix, inputs int) (total fr.Element) {
	values := make([]fr.Element, len(m.Values))
	for i, value := range m.Values {
		values[i] = fr.Element(arith.BLS12381.Fr().FromMontgomery(value))
	}
	weight := func(v int) fr.Element {
		if v < inputs {
			return power(gamma, v)
		}
		return power(delta, v-inputs)
	}
	for _, tile := range m.Tiles[:len(m.Tiles)-1] {
		ports := len(tile.Placements[0].Ports)
		columns, ofRow := make([]fr.Element, ports), fr.One()
		var term fr.Element
		for row := tile.Rows() - 1; row >= 0; row-- {
			for i := tile.Offsets[row]; i < tile.Offsets[row+1]; i++ {
				c := int(tile.Columns[i])
				if c >= len(columns) {
					columns = append(columns, make([]fr.Element, c+1-len(columns))...)
				}
				columns[c].Add(&columns[c], term.Mul(&ofRow, &values[tile.Values[i]]))
			}
			ofRow.Mul(&ofRow, &rho)
		}
		own := polynomial(delta, len(columns)-ports, func(j int) fr.Element { return columns[ports+j] })
		for _, p := range tile.Placements {
			total.Mul(&total, &ofRow).Add(&total, term.Mul(&own, new(weight(p.First))))
			for c, v := range p.Ports {
				total.Add(&total, term.Mul(&columns[c], new(weight(int(v)))))
			}
		}
	}
	return total
}
