//go:build linux

package service_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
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
	b.await(fmt.Sprintf(`location.href.startsWith(%q) && document.readyState == "complete"`, url))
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

// screenshot saves the page for a person to look at, if PROVEGRAPH_TEST_SCREENSHOT names a directory.
func (b *browser) screenshot(name string) {
	if dir := os.Getenv("PROVEGRAPH_TEST_SCREENSHOT"); dir != "" {
		write(b.t, dir, name+".png", b.call("Page.captureScreenshot", "{}").Data)
	}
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
	assert.Empty(t, b.texts("#jobs td"))
	login(token)
	b.await(`document.querySelector("#graph text.waiting")?.textContent == "2" && document.querySelectorAll("#jobs .running").length == 3`)
	b.await(`document.querySelectorAll("#keys tr").length == 2`)
	b.screenshot("status")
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
	b.await(`document.getElementById("condition").textContent == "Not answering"`)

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

// behindNginx returns the URL of a reverse proxy that has the service under a path.
func behindNginx(t *testing.T, service string) string {
	dir, address := t.TempDir(), fixture.FreeAddresses(1)[0]
	config := write(t, dir, "nginx.conf", fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http {access_log off; client_body_temp_path b; proxy_temp_path p; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
			proxy_buffering off; server {listen %s; location /prover/ {proxy_pass %s/;}}}`, address, service))
	nginx := exec.Command(fixture.Program(t, "nginx", "/usr/sbin/nginx"), "-p", dir, "-e", "stderr", "-c", config)
	nginx.Stderr = os.Stderr
	require.NoError(t, nginx.Start())
	t.Cleanup(func() { _, _ = nginx.Process.Kill(), nginx.Wait() })
	eventually(t, "nginx", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/prover/"
}

func TestPageBehindAProxy(t *testing.T) {
	skipIfShort(t)
	b, m := openBrowser(t), newMachine(t, "{}")
	write(t, m.keys, "chain.zkey", read(t, fixture.Chain.Key()))
	server := m.serve()
	c := dial(t, server.url(), client.Options{})
	failed := c.submit(to(product), client.Bytes(wtns(2, 2, 5)))
	_, err := c.Await(t.Context(), failed)
	require.Error(t, err)
	chain, wide := c.prove("chain", client.File(fixture.Chain.Witness())).Id, c.prove(product, slices.Repeat([]client.Input{doubling(1)}, 256)...).Id
	for i := range 22 {
		c.prove(product, doubling(i))
	}
	url := behindNginx(t, server.url())
	b.visit(url)
	shows := func(ids ...string) {
		b.await(fmt.Sprintf(`[...document.querySelectorAll("#ended-jobs a")].map(a => a.title).join().endsWith(%q) && document.querySelectorAll("#ended-jobs a").length == %d`,
			strings.Join(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" }), ","), len(ids)))
	}
	filter := func(id, key, state string) {
		b.run(fmt.Sprintf(`{const f = document.getElementById("filters"), e = f.elements; [e[0].value, e[1].value, e[2].value] = [%q, %q, %q]; f.oninput()}`, id, key, state))
	}
	shows(make([]string, 20)...)
	b.await(`document.getElementById("failures").textContent == "1"`)
	b.run(`document.getElementById("ended-next").click()`)
	shows("", "", wide, chain, failed)
	filter("", "", "STATE_FAILED")
	shows(failed)
	filter("", "chain", "")
	shows(chain)
	filter(wide[:9], "", "")
	shows(wide)
	filter(failed, "", "")
	shows(failed)
	filter("", "", "")
	shows(make([]string, 20)...)

	b.run(`window.link = document.querySelector("#ended-jobs a"); link.focus(); getSelection().selectAllChildren(link)`)
	newest := c.prove(product, doubling(1)).Id
	b.await(fmt.Sprintf(`document.querySelector("#ended-jobs a").title == %q`, newest))
	assert.Equal(t, "true", b.run(`document.activeElement == link && getSelection().toString() == link.textContent`), "a refresh keeps the focus and the selection")

	b.run(fmt.Sprintf(`location.hash = "job=%s"`, wide))
	b.await(`document.querySelectorAll("#job-partitions tr").length == 256`)
	assert.Subset(t, b.texts("#job dd"), []string{wide, "256 of 256 partitions proved"})
	assert.Subset(t, b.texts("#job-steps td"), []string{"queued", "ntt", "verify"})
	b.screenshot("job")
	b.run(fmt.Sprintf(`location.hash = "job=%s"`, failed))
	b.await(`document.getElementById("job-facts").textContent.includes("unsatisfied: the witness does not satisfy")`)
	jobs := launch(t, "provegraph", "jobs", "--server", server.url(), wide)
	require.Zero(t, jobs.exitCode())
	assert.Regexp(t, `(?s)256 of 256 partitions proved.*\nqueued .*\nverify `, jobs.stdout.String())

	silent := `document.body.classList.contains("silent") && document.getElementById("notice").textContent.includes("not answering")`
	require.NoError(t, server.Process.Signal(syscall.SIGSTOP))
	b.await(silent)
	b.screenshot("silent")
	require.NoError(t, server.Process.Signal(syscall.SIGCONT))
	b.await(`document.getElementById("condition").textContent == "Serving"`)
	server.kill()
	b.await(silent + ` && document.getElementById("notice").textContent.includes("status 502")`)
}

func TestPageOfACard(t *testing.T) {
	b := openBrowser(t)
	r := start(t, service.Options{Config: pipelines.Config{
		Device: "cuda:0", Driver: cudatest.Driver(t, cudatest.Config{}), Resources: pipelines.Resources{VRAM: 2 * pipelines.GiB, VRAMMargin: pipelines.MiB},
	}})
	r.prove(product, doubling(1))
	b.visit(r.service.URL())
	b.await(`document.querySelectorAll("#jobs .step").length >= 9`)
	assert.Contains(t, strings.Join(b.texts("#pools b"), " "), "vram")
	b.screenshot("card")
}
