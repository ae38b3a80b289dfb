//go:build linux

package service_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// A browser is a tab of Chromium, driven over its debugging pipe.
type browser struct {
	t        *testing.T
	requests *os.File
	answers  *bufio.Reader
	session  string
	calls    int
}

type devtoolsResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

func openBrowser(t *testing.T) *browser {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + t.TempDir(), "--window-size=1400,1000", "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(fixture.Program(t, "chromium", "chromium-browser", "google-chrome"), args...)
	in, requests, errIn := os.Pipe()
	answers, out, errOut := os.Pipe()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{in, out}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, errors.Join(errIn, errOut, cmd.Start(), in.Close(), out.Close()))
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), requests.Close(), answers.Close()
	})
	b := &browser{t: t, requests: requests, answers: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", `{"url": "about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"targetId": %q, "flatten": true}`, target).SessionID
	b.call("Runtime.enable", "{}")
	return b
}

func (b *browser) call(method, params string, args ...any) devtoolsResult {
	b.t.Helper()
	b.calls++
	must(fmt.Fprintf(b.requests, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.calls, b.session, method, fmt.Sprintf(params, args...)))(b.t)
	for {
		text := must(b.answers.ReadBytes(0))(b.t)
		var answer struct {
			ID     int
			Method string
			Error  json.RawMessage
			Result devtoolsResult
		}
		require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &answer))
		require.NotEqual(b.t, "Runtime.exceptionThrown", answer.Method, string(text))
		if answer.ID == b.calls {
			require.Empty(b.t, string(answer.Error)+string(answer.Result.ExceptionDetails))
			return answer.Result
		}
	}
}

// run returns the value of an expression, as JSON.
func (b *browser) run(script string) string {
	b.t.Helper()
	return string(b.call("Runtime.evaluate", `{"expression": %q, "returnByValue": true, "awaitPromise": true}`, script).Result.Value)
}

func (b *browser) visit(url string) {
	b.call("Page.navigate", `{"url": %q}`, url)
	b.await(fmt.Sprintf(`location.origin == %q && document.readyState == "complete"`, url))
}

func (b *browser) await(condition string) {
	b.t.Helper()
	eventually(b.t, condition, func() bool { return b.run(condition) == "true" })
}

func (b *browser) texts(selector string) (texts []string) {
	b.t.Helper()
	require.NoError(b.t, json.Unmarshal([]byte(b.run(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))), &texts))
	return texts
}

func TestPage(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	b, g, keys := openBrowser(t), newGate(), keyDir(t)
	write(t, keys, markup+".zkey", read(t, fixture.Chain.Key()))
	config := g.config()
	config.Stages["hindrance"] = pipelines.Stage{Queue: 4, Options: config.Stages["hindrance"].Options}
	r := start(t, service.Options{Keys: keys, Token: token, Config: config, Slots: 3, Preload: []string{product}})
	finish := func(key string, inputs ...client.Input) {
		id := r.submit(to(key), inputs...)
		for range inputs {
			g.verdicts <- nil
		}
		must(r.API().Await(t.Context(), &api.JobRequest{Id: id}))(t)
	}
	finish(markup, client.File(fixture.Chain.Witness()))
	finish(product, doubling(1), doubling(2))
	finish(product, client.Bytes(wtns(2, 2, 5)))
	for i := range 4 {
		r.submit(to(product), doubling(i))
	}

	b.visit(r.service.URL())
	login := func(token string) {
		b.await(`!document.getElementById("login").hidden`)
		b.run(fmt.Sprintf(`document.getElementById("token").value = %q; document.querySelector("#login button").click()`, token))
	}
	login("wrong")
	b.await(`document.getElementById("condition").textContent == "The token is wrong."`)
	assert.Empty(t, b.texts("#jobs tr"))
	login(token)
	b.await(`document.querySelector("#graph text.waiting")?.textContent == "2" && document.querySelectorAll("#jobs .running").length == 3`)
	if path := os.Getenv("PROVEGRAPH_TEST_SCREENSHOT"); path != "" {
		require.NoError(t, os.WriteFile(path, b.call("Page.captureScreenshot", "{}").Data, 0o600))
	}

	assert.Subset(t, b.texts("#graph text.name"), []string{"hindrance", "ntt", "tail-msm", "verify"})
	assert.Equal(t, []string{"hindrance"}, b.texts("#graph .busy text.name"))
	assert.Len(t, b.texts("#graph path"), 10)
	assert.Equal(t, []string{"host-memory", "pinned-memory", "gpu"}, b.texts("#pools b"))
	assert.Subset(t, b.texts("#workers td"), []string{r.status().Workers[0].Id, "3 of 3", "proving"})
	assert.Equal(t, []string{"running", "running", "running", "queued", "failed", "succeeded", "succeeded"}, b.texts("#jobs td:nth-child(4)"))
	assert.Contains(t, b.texts("#jobs td"), "the witness does not satisfy the circuit")
	assert.Equal(t, "[10,10,10,10]", b.run(`[...document.querySelectorAll(".track")].map(track =>
		[...track.querySelectorAll(".step:not(.wait)")].filter(step => step.offsetWidth > 0 && step.offsetLeft <= track.offsetWidth).length)`))
	assert.Contains(t, b.texts("#keys td"), markup)
	assert.Contains(t, b.texts("#jobs td"), markup)
	assert.Empty(t, b.texts("img"))

	g.open()
	b.await(`document.querySelectorAll("#jobs .succeeded").length == 6`)
	require.NoError(t, r.service.Shutdown(t.Context()))
	b.await(`document.getElementById("condition").textContent.startsWith("Out of date")`)

	t.Run("another origin can neither submit nor read", func(t *testing.T) {
		b.t = t
		r := start(t, service.Options{})
		elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") }))
		defer elsewhere.Close()
		attempt := func(path, mode string) string {
			return b.run(fmt.Sprintf(`fetch(%q, {method: "POST", mode: %q, headers: {"Content-Type": "application/json"},
				body: JSON.stringify({key: "product", inputs: [{json: '{"a": 1, "b": 1}'}]})}).then(r => r.status, () => 0)`, r.service.URL()+path, mode))
		}
		b.visit(elsewhere.URL)
		for _, mode := range []string{"cors", "no-cors"} {
			assert.Equal(t, "0", attempt(api.ProverServiceSubmitProcedure, mode))
			assert.Equal(t, "0", attempt(api.ProverServiceListJobsProcedure, mode))
		}
		assert.Zero(t, r.status().Unfinished+r.status().Results)
		b.visit(r.service.URL())
		assert.Equal(t, "200", attempt(api.ProverServiceSubmitProcedure, "cors"))
	})
}
