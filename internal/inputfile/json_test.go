package inputfile

import (
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadJSON(t *testing.T) {
	t.Run("gives UTF-16 as UTF-8", func(t *testing.T) {
		text, err := ReadJSON(strings.NewReader("\xff\xfe[\x001\x00]\x00"), -1, List)
		require.NoError(t, err)
		assert.Equal(t, "[1]", string(text))
	})
	t.Run("refuses a file over the limit", func(t *testing.T) {
		_, err := ReadJSON(strings.NewReader("[]"), maxJSONSize+1, List)
		assert.EqualError(t, err, "it is over the limit of 64 MiB")
	})
	t.Run("takes JSON at each limit, whatever its strings hold", func(t *testing.T) {
		for _, text := range []string{
			strings.Repeat("[", maxDepth) + `"[{\"[\\"` + strings.Repeat("]", maxDepth),
			`["` + strings.Repeat("x", maxToken-2) + `", ` + strings.Repeat("1", maxToken) + `]`,
			`{` + strings.Repeat(`"":0,`, maxFields-1) + `"":":"}`,
			"[\"Latin-1 \xe9, and half a pair \\ud800\"]",
		} {
			_, err := ReadJSON(strings.NewReader(text), -1, List)
			assert.NoError(t, err)
		}
	})
	padding := strings.Repeat(" ", maxJSONStream)
	t.Run("keeps nothing of a large file that passes a limit at its end", func(t *testing.T) {
		for end, want := range map[string]error{strings.Repeat("[", maxDepth): errTooDeep, `"` + padding + `"]`: errLongToken} {
			bad := strings.NewReader("[1," + padding + end)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := ReadJSON(bad, bad.Size(), List)
			runtime.ReadMemStats(&after)
			assert.Equal(t, want, err)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
		}
	})
	t.Run("takes a large file whole, with tokens at the limit", func(t *testing.T) {
		good := `["` + padding[:maxToken-2] + `",` + padding + strings.Repeat("1", maxToken) + "]"
		text, err := ReadJSON(strings.NewReader(good), int64(len(good)), List)
		require.NoError(t, err)
		assert.True(t, good == string(text))
	})
	t.Run("stops a stream without end", func(t *testing.T) {
		_, err := ReadJSON(io.MultiReader(strings.NewReader("["), &endless{piece: " "}), -1, List)
		assert.EqualError(t, err, "it is over the limit of 16 MiB for a pipe; a file may have 64 MiB")
	})
	for want, text := range map[string]string{
		"it is nested more than 64 deep":                       `{"a":` + strings.Repeat("[", maxDepth),
		"it has a string or a number over the limit of 64 KiB": `[1, "` + strings.Repeat(",", maxToken-1) + `"]`,
		"it has more than 1048576 fields":                      `{"a": {` + strings.Repeat(`"":[],`, maxFields),
	} {
		t.Run("says "+want, func(t *testing.T) {
			_, err := ReadJSON(strings.NewReader(text), -1, List)
			assert.EqualError(t, err, want)
		})
	}
	for name, c := range map[string]struct{ text, want string }{
		"names another kind of file":      {"wtns", "it is a witness (.wtns), not a JSON proof"},
		"says that a file is cut":         {`{"a": [7`, "it is cut short: its JSON does not end"},
		"places a fault, and quotes none": {"{\n\"a\": 7q}", "it is not valid JSON at line 2, column 7"},
		"explains a common fault":         {`[7,]`, "it is not valid JSON at line 1, column 4: JSON has no comma after the last element"},
		"explains a bare hexadecimal":     {`[0x7]`, "it is not valid JSON at line 1, column 3: a hexadecimal number needs double quotes"},
		"explains a negative infinity":    {`[-Infinity]`, "it is not valid JSON at line 1, column 3: NaN and Infinity are no integers"},
		"explains UTF-16 without a mark":  {"[\x00]\x00", "it is not valid JSON at line 1, column 2: save it as UTF-8, or as UTF-16 with a byte-order mark"},
		"finds a second value":            {"[7]\n [7]", "it is not valid JSON at line 2, column 2: something follows the first value, and a file holds one"},
		"says what other text should be":  {"// x", "it is not a JSON proof: it is not valid JSON at line 1, column 1: JSON has no comments"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ReadJSON(strings.NewReader(c.text), int64(len(c.text)), "a JSON proof")
			assert.EqualError(t, err, c.want)
		})
	}
}

func TestReadAtMost(t *testing.T) {
	t.Run("reads all, whatever size was expected", func(t *testing.T) {
		text := strings.Repeat("0123456789", 500_000)
		for _, size := range []int64{-1, 0, 7, int64(len(text)), 6 << 20} {
			data, err := ReadAtMost(iotest.DataErrReader(strings.NewReader(text)), size, 8<<20)
			require.NoError(t, err)
			assert.True(t, text == string(data), size)
		}
	})
	t.Run("passes on a failure to read", func(t *testing.T) {
		_, err := ReadAtMost(iotest.ErrReader(io.ErrClosedPipe), -1, 1024)
		assert.ErrorIs(t, err, io.ErrClosedPipe)
	})
	t.Run("stops a stream at the limit", func(t *testing.T) {
		data, err := ReadAtMost(strings.NewReader(strings.Repeat("x", 1024)), -1, 1024)
		require.NoError(t, err)
		assert.Len(t, data, 1024)
		_, err = ReadAtMost(strings.NewReader(strings.Repeat("x", 1025)), -1, 1024)
		assert.EqualError(t, err, "it is over the limit of 1 KiB")
	})
}

// endless gives its piece again and again.
type endless struct {
	piece string
	at    int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.piece[e.at], (e.at+1)%len(e.piece)
	}
	return len(p), nil
}

// FuzzReadJSON holds that what passes is JSON, and that small JSON passes unchanged.
func FuzzReadJSON(f *testing.F) {
	for _, text := range []string{`{"a": ["1", 2, {"b\"": null}]}`, "\xff\xfe[\x001\x00]\x00", "\ufeff[0x1,]", "<html>", "\x00[", `{"a":1,"a":"\ud800"}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ReadJSON(strings.NewReader(text), int64(len(text)), "a JSON proof")
		if err == nil {
			require.True(t, json.Valid(got))
		}
		if json.Valid([]byte(text)) && len(text) <= 2*maxDepth {
			require.NoError(t, err)
			require.Equal(t, text, string(got))
		}
	})
}
