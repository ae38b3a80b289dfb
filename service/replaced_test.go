//go:build linux

package service_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/stages/calculator"
)

// rewrite writes a file in place, with the date that npm gives every file.
func rewrite(t *testing.T, path string, data []byte) {
	date := time.Date(1985, 10, 26, 8, 15, 0, 0, time.UTC)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	require.NoError(t, os.Chtimes(path, date, date))
}

// overStdio returns a function that makes one request of a private process.
func overStdio(t *testing.T) func(request map[string]any) map[string]any {
	in, requests := io.Pipe()
	responses, out := io.Pipe()
	ended, decoder := make(chan error), json.NewDecoder(responses)
	options := service.Options{Config: pipelines.Config{Device: "cpu"}, Logger: slog.New(slog.DiscardHandler)}
	go func() { ended <- service.ServeStdio(t.Context(), options, calculator.Options{}, in, out) }()
	t.Cleanup(func() { _, _ = requests.Close(), <-ended })
	return func(request map[string]any) (response map[string]any) {
		require.NoError(t, json.NewEncoder(requests).Encode(request))
		require.NoError(t, decoder.Decode(&response))
		return response
	}
}

func TestNewFilesWithTheSameSizeAndDate(t *testing.T) {
	ways := map[string]func(t *testing.T, path string, data []byte){
		"in place": rewrite,
		"renamed": func(t *testing.T, path string, data []byte) {
			rewrite(t, path+".new", data)
			require.NoError(t, os.Rename(path+".new", path))
		},
		"behind a link": func(t *testing.T, path string, data []byte) {
			target := filepath.Join(t.TempDir(), "file")
			rewrite(t, target, data)
			require.NoError(t, os.Symlink(target, path+".new"))
			require.NoError(t, os.Rename(path+".new", path))
		},
	}
	for way, install := range ways {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			keys, input := t.TempDir(), []byte(`{"a": 3, "b": 5}`)
			r, ask := start(t, service.Options{Keys: keys}), overStdio(t)
			var sizes []int
			for release, want := range map[string]string{"first": `["16"]`, "second": `["17"]`} {
				for _, name := range []string{"circuit.zkey", "circuit.wasm"} {
					data := read(t, filepath.Join(fixture.Root(), "testdata", "releases", release, name))
					install(t, filepath.Join(keys, name), data)
					sizes = append(sizes, len(data))
				}
				answer := ask(map[string]any{"id": 1, "method": "prove", "key": keys + "/circuit.zkey", "calculator": keys + "/circuit.wasm", "data": input})
				require.Empty(t, answer["message"])
				assert.JSONEq(t, want, answer["publicJson"].(string))
				job := r.prove("circuit", client.Bytes(input))
				require.Len(t, job.Proofs, 1, job.Message)
				assert.JSONEq(t, want, job.Proofs[0].PublicJson)
			}
			require.Equal(t, sizes[:2], sizes[2:])
		})
	}
}

func TestANewPreparedFileIsLoaded(t *testing.T) {
	keys := keyDir(t)
	path, r := filepath.Join(keys, product+".zkey"), start(t, service.Options{Keys: keys})
	rewrite(t, path+".prepared", []byte("damaged"))
	assertDoubles(t, r.prove(product, doubling(1)), 1)
	require.False(t, mapped(t, path+".prepared"))
	require.NoError(t, os.Remove(path+".prepared"))
	require.Zero(t, cli.Run(t.Context(), []string{"prepare", "--device", "cpu", path, fixture.Multiplier.R1CS()}, io.Discard, io.Discard))
	assertDoubles(t, r.prove(product, doubling(2)), 2)
	assert.True(t, mapped(t, path+".prepared"))
}

func TestARepairedFilecoinKeyIsLoaded(t *testing.T) {
	fixture.Slow(t)
	winning := newCurio(t, sector.Winning, "2KiB")
	path := must(filecoin.KeyPath(winning.circuit, winning.params, ".params"))(t)
	good := read(t, path)
	damaged := bytes.Clone(good)
	const head, point = 16 << 20, 96
	copy(damaged[head+point:][:100*point], good[head:])
	rewrite(t, path, damaged)
	c := winning.of(t, start(t, service.Options{Params: winning.params, Cuzk: service.Cuzk{Listen: "127.0.0.1:0"}}))
	require.Equal(t, cuzkv1.AwaitProofResponse_FAILED, c.prove(c.request("before", 1)).Status)
	rewrite(t, path+".new", good)
	require.NoError(t, os.Rename(path+".new", path))
	c.assertProves(c.prove(c.request("after", 1)), 1)
}
