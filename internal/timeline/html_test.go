package timeline_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/stage"
)

// seen is what testdata/drive.js found.
type seen struct {
	Coloured, Picked, StillPicked, Injected int
	Moved                                   bool
	Tips, Ranges, Notes                     []string
}

func browse(t *testing.T, tr *timeline.Trace, title string) seen {
	chromium := fixture.Program(t, "chromium", "chromium-browser", "google-chrome")
	driver, err := os.ReadFile("testdata/drive.js")
	require.NoError(t, err)
	var page bytes.Buffer
	require.NoError(t, tr.WriteHTML(&page, title))
	assert.NotRegexp(t, `https?://`, page.String(), "the page must be self-contained")
	fmt.Fprintf(&page, "<script>%s</script>", driver)
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	require.NoError(t, os.WriteFile(path, page.Bytes(), 0o600))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=1400,1000", "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), chromium, append(args, path)...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	require.NoError(t, err, log.String())
	require.NotContains(t, log.String(), "Uncaught")

	match := regexp.MustCompile(`data-seen="([^"]*)"`).FindSubmatch(dom)
	require.NotNil(t, match, log.String())
	text, err := url.PathUnescape(string(match[1]))
	require.NoError(t, err)
	var s seen
	require.NoError(t, json.Unmarshal([]byte(text), &s))
	return s
}

func TestPage(t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)>`
	r := twoJobs()
	r.nodes[1].work = steps(upload(5*ms, true), namedKernel(markup, 25*ms))
	s := browse(t, r.run(t), markup)

	t.Run("draws the spans", func(t *testing.T) { assert.Greater(t, s.Coloured, 5000) })
	t.Run("describes what is under the pointer", func(t *testing.T) {
		assert.Subset(t, s.Tips, []string{"compute|30 ms, from 10 ms|job 1, item 0|", "wait gpu|20 ms, from 20 ms|job 1, item 1|at compute"})
		assert.Regexp(t, `power\|300 W at 25.*host-memory\|2 B at 25`, strings.Join(s.Tips, " "))
	})
	t.Run("keeps names as text", func(t *testing.T) {
		assert.Contains(t, s.Tips, markup+"|25 ms, from 15 ms|job 1, item 0|in compute")
		assert.Zero(t, s.Injected)
	})
	t.Run("zooms, and pans no further than the end", func(t *testing.T) {
		assert.Equal(t, []string{"0 – 230 ms", "57.5 ms – 172.5 ms", "115 ms – 230 ms", "0 – 154 ms"}, s.Ranges)
	})
}

func TestPageOf100000Spans(t *testing.T) {
	r := twoJobs()
	r.nodes[1].work = func(ctx context.Context, item int) {
		for range 1000 {
			kernel(20*time.Microsecond)(ctx, item)
			time.Sleep(10 * time.Microsecond)
		}
	}
	r.submit = func(ctx context.Context, g *graph.Graph[int, int], _ trace.TracerProvider) { submitAll(ctx, g, 100) }
	s := browse(t, r.run(t), "large")
	assert.Regexp(t, `buckets\|20 µs, from 33\d ms\|job 1, item 10\|in compute`, strings.Join(s.Tips, " "))
	assert.Equal(t, "755 ms – 2.265 s", s.Ranges[1])
}

func TestPageOfManyJobsAtOnce(t *testing.T) {
	r := chain(sleep(ms), sleep(10*ms), sleep(ms))
	r.submit = func(ctx context.Context, g *graph.Graph[int, int], spans trace.TracerProvider) {
		var jobs sync.WaitGroup
		for i := range 40 {
			jobs.Go(func() {
				submitAll(stage.WithLabels(ctx, stage.Labels{Job: fmt.Sprint("id-", i), Input: fmt.Sprintf("in/%d.json", i)}), g, 1)
			})
			time.Sleep(time.Microsecond)
		}
		jobs.Wait()
		_, refusal := spans.Tracer(schema.Scope).Start(ctx, "refuse input",
			trace.WithAttributes(schema.Kind.String(schema.KindRefusal), schema.Input.String("in/broken.json")))
		refusal.End()
	}
	s := browse(t, r.run(t), "many")
	tips := strings.Join(s.Tips, "\n")
	assert.Regexp(t, `29\.json\|302 ms, from 29 µs\|job 30 \(in/29\.json\)`, tips, "a job has its own row and its input's name")
	assert.Contains(t, tips, "the first of 8 merged here")
	assert.Positive(t, s.Picked)
	assert.Less(t, s.Picked, s.Coloured/10, "the job under the pointer is picked out")
	assert.InDelta(t, s.Picked, s.StillPicked, float64(s.Picked)/2, "a click keeps it so")
	assert.Equal(t, []string{"job 1 (in/0.json)", "", "2 of 4: job 20 (in/19.json) · Enter for the next", "1 of 1: job 8 (in/7.json)", "No job matches",
		"1 of 1: in/broken.json was refused: see Failures"}, s.Notes)
	assert.False(t, s.Moved, "the lanes stay under the pointer")
}
