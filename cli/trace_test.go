//go:build linux

package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type attributeList []struct {
	Key   string
	Value struct{ StringValue, IntValue string }
}

func (l attributeList) get(key string) string {
	for _, a := range l {
		if a.Key == key {
			return a.Value.StringValue + a.Value.IntValue
		}
	}
	return ""
}

type tracedSpan struct {
	TraceID, SpanID, ParentSpanID, Name string
	Attributes                          attributeList
	Status                              struct{ Message string }
}

// readTrace returns a trace file's spans by name, and its process's attributes.
func readTrace(t *testing.T, path string) (spans map[string][]tracedSpan, process attributeList) {
	spans = map[string][]tracedSpan{}
	for line := range bytes.Lines(read(t, path)) {
		var record struct {
			ResourceSpans []struct {
				Resource   struct{ Attributes attributeList }
				ScopeSpans []struct{ Spans []tracedSpan }
			}
		}
		require.NoError(t, json.Unmarshal(line, &record))
		process = record.ResourceSpans[0].Resource.Attributes
		for _, s := range record.ResourceSpans[0].ScopeSpans[0].Spans {
			spans[s.Name] = append(spans[s.Name], s)
		}
	}
	return spans, process
}

func TestTraceSaysWhatWasProved(t *testing.T) {
	enterSpoiltFiles(t)
	require.NoError(t, os.WriteFile("b\xff.wtns", read(t, "a.wtns"), 0o600))
	code, _, stderr := run(t.Context(), "batch", "--device=cpu", "--pipeline=hybrid", "--trace=trace.jsonl", "a.zkey", "a.wtns", "b\xff.wtns", "other.wtns")
	require.Equal(t, 2, code, stderr)
	spans, process := readTrace(t, "trace.jsonl")

	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, host, process.get("host.name"))
	_, version, _ := run(t.Context(), "version")
	assert.Contains(t, version, "version "+process.get("service.version")+" go")

	require.Len(t, spans["provegraph batch"], 1)
	for name, count := range map[string]int{"job": 2, "read key": 1, "load key": 1, "refuse input": 1} {
		require.Len(t, spans[name], count, name)
		for _, s := range spans[name] {
			assert.Equal(t, spans["provegraph batch"][0].SpanID, s.ParentSpanID, name)
			assert.Equal(t, "a.zkey", s.Attributes.get("provegraph.key"), name)
		}
	}
	inputs, ids := []string{}, map[string]bool{"": true}
	for _, job := range spans["job"] {
		for key, want := range map[string]string{"key.curve": "bn254", "key.rows": "4", "key.variables": "4", "pipeline": "hybrid", "device": "cpu"} {
			assert.Equal(t, want, job.Attributes.get("provegraph."+key), key)
		}
		inputs, ids[job.Attributes.get("provegraph.job.id")] = append(inputs, job.Attributes.get("provegraph.input")), true
	}
	assert.ElementsMatch(t, []string{"a.wtns", "b\uFFFD.wtns"}, inputs)
	assert.Len(t, ids, 3, "each job has an id of its own")
	assert.Equal(t, "other.wtns", spans["refuse input"][0].Attributes.get("provegraph.input"))
	assert.Contains(t, spans["refuse input"][0].Status.Message, "the key has 4 variables")
}

func TestTraceSaysWhyNothingWasProved(t *testing.T) {
	enterSpoiltFiles(t)
	for name, files := range map[string][2]string{"read key": {"cut.zkey", "a.wtns"}, "refuse input": {"a.zkey", "cut.wtns"}} {
		code, _, stderr := run(t.Context(), "prove", "--device=cpu", "--trace=trace.jsonl", files[0], files[1], "proof.json", "public.json")
		require.Equal(t, 2, code, stderr)
		spans, _ := readTrace(t, "trace.jsonl")
		require.Len(t, spans[name], 1)
		assert.Contains(t, spans[name][0].Status.Message, "cut short")
	}
}
