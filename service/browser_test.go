//go:build linux

package service_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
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
	dir := os.Getenv("PROVEGRAPH_TEST_SCREENSHOT")
	if dir == "" {
		return
	}
	for _, width := range []int{400, 1400} {
		b.call("Emulation.setDeviceMetricsOverride", `{"width": %d, "height": 900, "deviceScaleFactor": 1, "mobile": false}`, width)
		write(b.t, dir, fmt.Sprintf("%s-%d.png", name, width), b.call("Page.captureScreenshot", `{"captureBeyondViewport": true}`).Data)
	}
}

// reads waits until an element is visible and has a text in it.
func (b *browser) reads(id, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.getElementById(%[1]q)?.checkVisibility() && document.getElementById(%[1]q).textContent.includes(%q)`, id, text))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector(%q) != null`, selector))
	b.run(fmt.Sprintf(`document.querySelector(%q).click()`, selector))
}

func (b *browser) reload() {
	b.run(`window.old = true`)
	b.call("Page.reload", "{}")
	b.await(`!window.old && document.readyState == "complete"`)
}
