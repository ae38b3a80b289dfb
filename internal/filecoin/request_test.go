package filecoin

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
	"github.com/provegraph/provegraph/internal/fixture"
)

var kinds = []sector.Kind{sector.PoRep, sector.Snap, sector.Window, sector.Winning}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func small(kind sector.Kind) sector.Circuit { return must(sector.Parse(kind.String(), "2KiB")) }

func messageOf(r *Request) *cuzkv1.SubmitProofRequest {
	m := new(cuzkv1.SubmitProofRequest)
	return must(m, proto.Unmarshal(must(r.Encode()), m))
}

func parse(text []byte) (*Request, error) {
	return readRequest(bytes.NewReader(text), int64(len(text)))
}

func firstPhase(r *Request) []byte { return must(vanilla.WriteSeal(r.proof)) }

func TestEveryFormOfARequestGivesTheSamePartitions(t *testing.T) {
	for _, kind := range kinds {
		r := Example(small(kind), 5)
		m := messageOf(r)
		forms := map[string][]byte{
			"protobuf JSON":              must(r.MarshalJSON()),
			"the proto file's own names": must(protojson.MarshalOptions{UseProtoNames: true, UseEnumNumbers: true, EmitUnpopulated: true}.Marshal(m)),
		}
		if m.SectorSize = 0; kind == sector.PoRep {
			forms["an envelope"], forms["a first phase"] = m.VanillaProof, firstPhase(r)
			forms["Curio's null for the other forms of a path"] = bytes.ReplaceAll(firstPhase(r), []byte(`{"Single":`), []byte(`{"Sub":null,"Top":null,"Single":`))
			m.VanillaProof, m.RegisteredProof = firstPhase(r), 0
		}
		forms["only what is needed"] = must(protojson.Marshal(m))
		for form, text := range forms {
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, text, "", "\t"))
			for saved, text := range map[string][]byte{
				"as it is": text, "with a byte-order mark": append([]byte("\uFEFF"), text...),
				"indented with CRLF": bytes.ReplaceAll(append(indented.Bytes(), '\n'), []byte("\n"), []byte("\r\n")),
				"in UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)),
			} {
				read, err := parse(text)
				require.NoError(t, err, "%s, %s, %s", kind, form, saved)
				assert.Equal(t, must(r.Split()), must(read.Split()), "%s, %s, %s", kind, form, saved)
			}
		}
	}
}

func TestMalformedRequests(t *testing.T) {
	type message = cuzkv1.SubmitProofRequest
	changed := func(kind sector.Kind, change func(*message)) []byte {
		m := messageOf(Example(small(kind), 1))
		change(m)
		return must(protojson.Marshal(m))
	}
	phase, large := string(firstPhase(Example(small(sector.PoRep), 1))), bytes.Repeat([]byte{0xff}, 32)
	edited := func(pattern, with string) []byte {
		at := regexp.MustCompile(pattern).FindStringIndex(phase)
		return []byte(phase[:at[0]] + with + phase[at[1]:])
	}
	for cause, text := range map[string][]byte{
		"cut short: its JSON does not end":            []byte(phase[:len(phase)/2]),
		"not a JSON object":                           []byte(`1`),
		"none of the fields":                          []byte(`{"a": 1}`),
		"same name twice":                             []byte(`{"proofKind": 1, "proofKind": 2}`),
		"under both of its names":                     []byte(`{"proofKind": 1, "proof_kind": 2}`),
		"line 1, column 17: JSON has no comments":     []byte(`{"proofKind": 1 /* a */}`),
		"not a Filecoin request":                      must(os.ReadFile(fixture.Multiplier.Witness())),
		`the field "vanillaProof"`:                    []byte(`{"proofKind": 1, "vanillaProof": "secret!"}`),
		`the field "sector"`:                          []byte(`{"proofKind": 1, "sector": 1}`),
		"Phase1Out must be base64":                    []byte(`{"Phase1Out": "secret!"}`),
		"proof_kind is 0":                             []byte(`{"proofKind": 0}`),
		"V1_2_Feat_NonInteractivePoRep is a non-inte": edited(`2KiBV1_1`, "2KiBV1_2_Feat_NonInteractivePoRep"),
		"SnarkPack":                                   changed(sector.PoRep, func(m *message) { m.RegisteredProof = 18 }),
		"is not a registered PoRep":                   edited(`2KiBV1_1`, "4KiBV1_1"),
		"0 partitions for StackedDrg8MiBV1":           edited(`2KiBV1_1`, "8MiBV1_1"),
		"more objects than a vanilla proof":           edited(`:\[\[\{`, ":[["+strings.Repeat("{},null,", 1<<17)+"{"),
		"lacks one of":                                edited(`"ticket"`, `"other"`),
		"at /seed: it is not a list of 32 bytes":      edited(`"seed":\[\d+`, `"seed":[256`),
		"hashes/0: it is not a list of 32 bytes":      edited(`"hashes":\[\[\d+,`, `"hashes":[[`),
		"at /comm_r: a hash or label is outside":      edited(`"comm_r":\[.*?\]`, `"comm_r":[255`+strings.Repeat(",255", 31)+"]"),
		"challenge 0: comm_d_proofs: level 0":         edited(`"index":\d`, `"index":2`),
		"but its first phase is for":                  changed(sector.PoRep, func(m *message) { m.RegisteredProof = 10 }),
		"its sector size is 4096 bytes":               changed(sector.Snap, func(m *message) { m.SectorSize = 4096 }),
		"comm_r_new: it has 0 bytes":                  changed(sector.Snap, func(m *message) { m.CommRNew = nil }),
		"it has 0 vanilla proofs, and needs 1":        changed(sector.Snap, func(m *message) { m.VanillaProofs = nil }),
		"randomness: a hash or label is outside":      changed(sector.Window, func(m *message) { m.Randomness = large }),
		"not a registered proof of the kind window":   changed(sector.Window, func(m *message) { m.RegisteredProof = 0 }),
		"for 4 sectors, and needs from 1 to 2":        changed(sector.Window, func(m *message) { m.VanillaProofs = slices.Repeat(m.VanillaProofs, 2) }),
		"vanilla proof 1: it is cut short":            changed(sector.Window, func(m *message) { m.VanillaProofs[1] = m.VanillaProofs[1][:100] }),
		"vanilla proof 0: 1 bytes follow":             changed(sector.Winning, func(m *message) { m.VanillaProofs[0] = append(m.VanillaProofs[0], 0) }),
		"number of levels of a path is not 6":         changed(sector.Winning, func(m *message) { m.RegisteredProof, m.SectorSize = 1, 0 }),
		"in format 2":                                 slices.Replace(must(Example(small(sector.Window), 1).Split())[0], 4, 5, 2),
	} {
		path := filepath.Join(t.TempDir(), "request.json")
		require.NoError(t, os.WriteFile(path, text, 0o600))
		_, err := ReadRequest(path)
		if assert.ErrorContains(t, err, cause) {
			assert.ErrorAs(t, err, new(*groth16.InputError))
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestAWrongVanillaProofNamesItsCheck(t *testing.T) {
	spoil := func(e *fr.Element) { e.Add(e, new(fr.One())) }
	seal := func(r *Request) *vanilla.SealChallenge { return &r.proof.Seal.Partitions[0][1] }
	update := func(r *Request) *vanilla.UpdateChallenge { return &r.proof.Update.Partitions[0].Challenges[7] }
	for kind, cases := range map[sector.Kind]map[string]func(*Request){
		sector.PoRep: {
			"partition 0: comm_r is not the hash":                                          func(r *Request) { spoil(&r.proof.Seal.CommR) },
			"partition 0, challenge 1: the path of the data does not lead to the root":     func(r *Request) { spoil(&seal(r).Data.Siblings[2]) },
			"partition 0, challenge 1: the path of parent 9's column does not lead":        func(r *Request) { spoil(&seal(r).Parents[9].Labels[0]) },
			"partition 0, challenge 1: the label in layer 2 is not the hash":               func(r *Request) { spoil(&seal(r).Column.Labels[1]) },
			"partition 0, challenge 1: the path of the encoded node does not lead":         func(r *Request) { spoil(&seal(r).Replica.Siblings[0]) },
			"partition 0, challenge 0: the path of the data in the data tree is for node ": func(r *Request) { r.proof.Seal.Seed[0]++ },
			"the replica id is not that of miner 1000's sector 2":                          func(r *Request) { r.number++ },
		},
		sector.Snap: {
			"partition 0: comm_r_old is not the hash":                          func(r *Request) { spoil(&r.proof.Update.CommROld) },
			"partition 0: the path of the apex does not lead":                  func(r *Request) { spoil(&r.proof.Update.Partitions[0].Apex[3]) },
			"partition 0, challenge 7: the new node is not the encoding":       func(r *Request) { spoil(&update(r).Data.Leaf) },
			"partition 0, challenge 7: the path of the old node does not lead": func(r *Request) { spoil(&update(r).Old.Siblings[8]) },
		},
		sector.Window: {
			"partition 3, sector 101: the path of challenge 9 does not lead": func(r *Request) {
				r.proof.PoSt.Partition = 3
				spoil(&r.proof.PoSt.Sectors[1].Paths[9].Leaf)
			},
			"comm_r_last; these fail too: sector 101": func(r *Request) {
				spoil(&r.proof.PoSt.Sectors[0].CommC)
				spoil(&r.proof.PoSt.Sectors[1].Paths[3].Leaf)
			},
			"partition 0, sector 100: comm_r is not the hash": func(r *Request) { spoil(&r.proof.PoSt.Sectors[0].CommC) },
		},
		sector.Winning: {"partition 0, sector 100: the path of challenge 65 does not": func(r *Request) { spoil(&r.proof.PoSt.Sectors[0].Paths[65].Siblings[0]) }},
	} {
		require.NoError(t, Example(small(kind), 1).Check(t.Context()))
		for check, change := range cases {
			r := must(DecodeRequest(must(Example(small(kind), 1).Encode())))
			change(r)
			err := r.Check(t.Context())
			assert.ErrorContains(t, err, check)
			assert.ErrorAs(t, err, new(*family.UnsatisfiedError))
		}
	}
}

func TestEachPartitionStandsAlone(t *testing.T) {
	r := Example(must(sector.Parse(sector.Snap.String(), "8MiB")), 1)
	partitions := must(r.Split())
	require.Len(t, partitions, 4)
	for k, partition := range partitions {
		alone := must(parse(partition))
		assert.Equal(t, []int{k, k + 1}, []int{alone.first, alone.end})
		assert.NoError(t, alone.Check(t.Context()))
		assert.Equal(t, [][]byte{partition}, must(alone.Split()))
	}
}

// Queued jobs hold these bytes, so they may change only together with the format's version.
func TestStoredPartitionsKeepTheirFormat(t *testing.T) {
	stored := sha256.New()
	for _, kind := range kinds {
		stored.Write(must(Example(small(kind), 1).Split())[0])
	}
	assert.Equal(t, "49def197b446ac0e05633f7e065a87d7", fmt.Sprintf("%x", stored.Sum(nil)[:16]))
}

func FuzzRequest(f *testing.F) {
	for _, kind := range kinds {
		r := Example(small(kind), 1)
		f.Add(must(r.MarshalJSON()))
		f.Add(must(r.Encode()))
		f.Add(must(r.Split())[0])
	}
	f.Add(firstPhase(Example(small(sector.PoRep), 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parse(data)
		if err != nil {
			r, err = DecodeRequest(data)
		}
		if err != nil || r.proof.Size > 8<<20 {
			return
		}
		// Whatever is accepted has its circuit's shape, and is stored without loss.
		verdict := r.Check(t.Context())
		if partitions, err := r.Split(); err == nil && len(partitions) == 1 {
			again, err := parse(partitions[0])
			require.NoError(t, err)
			require.Equal(t, verdict, again.Check(t.Context()))
		}
	})
}
