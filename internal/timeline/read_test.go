package timeline_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
)

func TestRead(t *testing.T) {
	r := twoJobs()
	r.file = filepath.Join(t.TempDir(), "trace.jsonl")
	want := r.run(t).Analyze()
	data, err := os.ReadFile(r.file)
	require.NoError(t, err)
	clean := string(data)
	analyze := func(t *testing.T, text string) *timeline.Report {
		trace, err := timeline.Read(strings.NewReader(text))
		require.NoError(t, err)
		return trace.Analyze()
	}

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, data, "", "  "))
	for form, text := range map[string]string{
		"as written":                  clean,
		"in UTF-16":                   utf16,
		"indented, with a BOM, CRLF":  "\ufeff" + strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"with numbers for strings":    regexp.MustCompile(`(Nano"|intValue"):"(\d+)"`).ReplaceAllString(clean, "$1:$2"),
		"as a list of records":        "[" + clean + "," + clean + "]",
		"with a record of many MiB":   `{"resourceSpans":[{"scopeSpans":null},{"scopeSpans":[{"spans":[` + strings.Repeat(`{"name":"`+strings.Repeat("x", 1<<19)+`"},`, 5) + `{}]}]}]}` + clean,
		"with every span twice":       clean + clean,
		"with another service's span": clean + `{"resourceSpans":[{"scopeSpans":[{"spans":[{"spanId":"0000000000000001","name":"GET /","startTimeUnixNano":"1"}]}]}]}`,
	} {
		t.Run("a file "+form+" gives the run's own report", func(t *testing.T) { assert.Equal(t, want, analyze(t, text)) })
	}
	t.Run("the spans before a cut count, and the report says so", func(t *testing.T) {
		got := analyze(t, clean+clean[:100])
		assert.True(t, got.Truncated)
		assert.Equal(t, want.Stages, got.Stages)
	})
	t.Run("another process's pools are not added", func(t *testing.T) {
		other := strings.NewReplacer(`"process.pid"`, `"other.pid"`, `"traceId":"`, `"traceId":"", "was":"`).Replace(clean)
		got := analyze(t, clean+other)
		require.Equal(t, 1, got.OtherProcesses)
		got.OtherProcesses = 0
		assert.Equal(t, want, got)
	})
	t.Run("nor are they in Jaeger's download", func(t *testing.T) {
		trace := func(id, pid int) string {
			return fmt.Sprintf(`{"spans": [{"spanID": "%016d", "processID": "p1", "duration": 5, "tags": [{"key": %q, "value": "job"}]}],
				"processes": {"p1": {"tags": [{"key": "process.pid", "value": %d}]}}}`, id, schema.Kind, pid)
		}
		assert.Zero(t, analyze(t, "["+trace(1, 7)+","+trace(2, 7)+"]").OtherProcesses)
		assert.Equal(t, 1, analyze(t, "["+trace(1, 7)+","+trace(2, 8)+"]").OtherProcesses)
	})
	t.Run("a name cannot drive the terminal", func(t *testing.T) {
		assert.Equal(t, "\ufffd[2J", analyze(t, strings.ReplaceAll(clean, `"load"`, `"\u001b[2J"`)).Stages[0].Name)
	})
	for cause, text := range map[string]string{
		"it is empty":               "",
		"gzip":                      "\x1f\x8b\x08",
		"it has no spans":           `{"pi_a": []}`,
		"no spans of a stage graph": `{"data": []}`,
		"cut short":                 clean[:100],
		"it is not valid JSON":      clean + "oops",
		"limit of 1 MiB":            `{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "` + strings.Repeat("x", 2<<20),
		"a field of the wrong type": `{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": 7}]}]}]}`,
	} {
		t.Run("says "+cause, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "bad")
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			_, err := timeline.ReadFile(path)
			assert.ErrorContains(t, err, path+": ")
			assert.ErrorContains(t, err, cause)
		})
	}
}

// The releases before pdata wrote their files with an encoder of their own.
func TestReadStoredTrace(t *testing.T) {
	trace, err := timeline.ReadFile("testdata/stored.jsonl")
	require.NoError(t, err)
	var got bytes.Buffer
	require.NoError(t, trace.Analyze().WriteStages(&got))
	want, err := os.ReadFile("testdata/stored.txt")
	require.NoError(t, err)
	assert.Equal(t, string(want), got.String())
}

// FuzzRead checks that any trace that is accepted can be shown in every way.
func FuzzRead(f *testing.F) {
	span := func(id, parent, kind, start, end, more string) string {
		return fmt.Sprintf(`{"spanId":"%016x","parentSpanId":"%016x`, id, parent) + `","name":"` + id + `","startTimeUnixNano":` + start + `,"endTimeUnixNano":` + end +
			`,"attributes":[{"key":"provegraph.kind","value":{"stringValue":"` + kind + `"}}` + more + `]}`
	}
	const (
		afterItself = `,{"key":"provegraph.after","value":{"arrayValue":{"values":[{"stringValue":"s"}]}}}`
		forGPU      = `,{"key":"provegraph.pool","value":{"stringValue":"gpu"}},{"key":"provegraph.stage","value":{"stringValue":"s"}}` +
			`,{"key":"provegraph.amount","value":{"intValue":"1"}},{"key":"provegraph.pool.unit","value":{"stringValue":"slots"}}`
	)
	for _, spans := range [][]string{
		{span("j", "", "job", "0", "0", "")},
		{span("k", "k", "kernel", "9", "3", ""), span("c", "k", "copy", "0", "9223372036854775807", "")},
		{
			span("j", "", "job", "0", "90", ""), span("s", "j", "stage", "40", "80", afterItself), span("w", "j", "wait", "1", "40", forGPU),
			span("l", "j", "lease", "40", "80", forGPU), span("k", "s", "kernel", "50", "60", ""), span("c", "s", "copy", "41", "49", ""),
		},
	} {
		f.Add(`{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := timeline.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		r := trace.Analyze()
		require.NoError(t, r.WriteText(io.Discard))
		require.NoError(t, json.NewEncoder(io.Discard).Encode(r))
		require.NoError(t, timeline.WriteComparison(io.Discard, r, r))
		require.NoError(t, trace.WriteHTML(io.Discard, "fuzz"))
	})
}
