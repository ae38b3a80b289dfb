//go:build linux

package service_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/service/internal/journal"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func (b *browser) login(token string) {
	b.t.Helper()
	b.reads("login", "needs its token")
	b.run(fmt.Sprintf(`document.getElementById("token").value = %q`, token))
	b.click("#login button")
}

func (b *browser) filter(id, key, state string) {
	b.run(fmt.Sprintf(`{const f = document.getElementById("filters"), e = f.elements; [e[0].value, e[1].value, e[2].value] = [%q, %q, %q]; f.oninput()}`, id, key, state))
}

// lists waits until a list has these jobs. An empty id stands for any job.
func (b *browser) lists(list string, ids ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`{const want = %q.split(",").slice(1), got = [...document.querySelectorAll("#%s-jobs a")];
		got.length == want.length && got.every((a, i) => a.title.startsWith(want[i]))}`, strings.Join(append([]string{""}, ids...), ","), list))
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
	b.login("wrong")
	b.reads("token-error", "The token is wrong.")
	assert.Equal(t, "true", b.run(`{const field = document.activeElement, error = document.getElementById("token-error");
		field.id == "token" && Math.abs(error.offsetTop - field.offsetTop) < 50 && getComputedStyle(error).color == "rgb(220, 53, 69)"}`))
	b.screenshot("token")
	assert.Empty(t, b.texts("main td"))
	b.login(token)
	b.await(`document.querySelector("#graph text.waiting")?.textContent == "2" && document.querySelectorAll("#running-jobs tr").length == 3`)
	b.await(`document.querySelectorAll("#key-rows tr").length == 2`)
	b.lists("queued", "")
	b.lists("ended", "", "", "")
	b.screenshot("status")
	assert.Subset(t, b.texts("#graph text.name"), []string{"hindrance", "ntt", "tail-msm", "verify"})
	assert.Equal(t, []string{"hindrance"}, b.texts("#graph .busy text.name"))
	assert.Len(t, b.texts("#graph path"), 10)
	assert.Equal(t, []string{"host-memory", "pinned-memory", "gpu"}, b.texts("#pools b"))
	assert.Subset(t, b.texts("#workers td"), []string{r.status().Workers[0].Id, "3 of 3", "proving"})
	assert.Equal(t, []string{"failed", "succeeded", "succeeded"}, b.texts("#ended td:nth-child(6)"))
	assert.Contains(t, b.texts("#ended td"), "the witness does not satisfy the circuit")
	assert.Equal(t, "[10,10,10,10]", b.run(`[...document.querySelectorAll(".track")].map(track =>
		[...track.querySelectorAll(".step:not(.wait)")].filter(step => step.offsetWidth > 0 && step.offsetLeft <= track.offsetWidth).length)`))
	assert.Contains(t, b.texts("#keys td"), markup)
	assert.Contains(t, b.texts("#ended td"), markup)
	assert.Empty(t, b.texts("img"))

	running := strings.Trim(b.run(`document.querySelector("#running-jobs a").title`), `"`)
	b.filter(running, "", "")
	b.lists("running", running)
	b.reads("queued-page", "none match")
	b.reads("ended-page", "none match")
	assert.Len(t, b.texts("main td a"), 1)
	b.filter(running, markup, "")
	b.reads("running-page", "none match")

	colour := `[...document.querySelectorAll("#legend span")].filter(e => ["hindrance", "verify"].includes(e.textContent)).map(e => e.firstChild.style.background).join()`
	b.filter("", "", "")
	b.lists("ended", "", "", "")
	b.lists("queued", "")
	top, colours := b.run(`document.getElementById("ended").offsetTop`), b.run(colour)
	assert.Regexp(t, `oklch.*,oklch`, colours)
	g.open()
	b.await(`document.querySelectorAll("#ended .succeeded").length == 6`)
	b.lists("running")
	b.lists("queued")
	assert.Equal(t, top, b.run(`document.getElementById("ended").offsetTop`), "the ended jobs stay in place as the queue drains")

	require.NoError(t, r.service.Shutdown(t.Context()))
	b.reads("condition", "Not answering")
	start(t, service.Options{Token: token + "2", Listen: strings.TrimPrefix(r.service.URL(), "http://")}).prove(product, doubling(1))
	b.reads("token-error", "The service's token has changed.")
	assert.Equal(t, "false", b.run(`document.getElementById("notice").checkVisibility()`))
	b.reload()
	b.login(token + "2")
	b.lists("ended", "")
	assert.Equal(t, strings.Split(strings.Trim(colours, `"`), ",")[0], strings.Trim(b.run(colour), `"`), "a stage keeps its colour in a graph without the first stage")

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
	b.visit(behindNginx(t, server.url()))
	b.lists("ended", make([]string, 20)...)
	b.await(`document.getElementById("failures").textContent == "1"`)
	b.click("#ended-next[href]")
	b.lists("ended", "", "", wide, chain, failed)
	b.filter("", "", "STATE_FAILED")
	b.lists("ended", failed)
	b.filter("", "chain", "")
	b.lists("ended", chain)
	b.filter(wide[:9], "", "")
	b.lists("ended", wide)
	b.filter(failed, "", "")
	b.lists("ended", failed)
	b.filter(failed, "", "STATE_SUCCEEDED")
	b.lists("ended")
	b.filter("", "", "")
	b.lists("ended", make([]string, 20)...)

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
	b.await(`document.querySelectorAll("#ended .step").length >= 9`)
	assert.Contains(t, strings.Join(b.texts("#pools b"), " "), "vram")
	b.screenshot("card")
}

func TestPageSearchesManyResults(t *testing.T) {
	const results = 12_000
	data, ids := t.TempDir(), make([]string, results)
	require.NoError(t, start(t, service.Options{Data: data}).service.Shutdown(t.Context()))
	entries := make([]*journal.Entry, results)
	for i := range entries {
		entries[i] = &journal.Entry{ID: journal.ID{byte(i >> 8), byte(i)}, Time: time.Now()}
		ids[i] = fmt.Sprintf("%x", entries[i].ID)
		job := &api.Job{Id: ids[i], Key: product, Priority: api.Priority_PRIORITY_NORMAL, State: api.State_STATE_SUCCEEDED, Submitted: timestamppb.Now(), Ended: timestamppb.Now()}
		if i < 45 || i == results-1 {
			job.Key, job.State = "rare", api.State_STATE_CANCELLED
		}
		entries[i].Data = must(proto.Marshal(&queue.Record{Format: 1, Job: job}))(t)
	}
	stored := must(journal.Open(filepath.Join(data, "results"), time.Hour, nil))(t)
	require.NoError(t, stored.Add(entries...))
	stored.Close()
	rare := append(slices.Clone(ids[:45]), ids[results-1])
	slices.Reverse(rare)

	b := openBrowser(t)
	b.visit(start(t, service.Options{Data: data}).service.URL())
	b.filter("0003", "", "")
	b.lists("ended", ids[3])
	b.filter("", "rare", "")
	b.lists("ended", rare[:20]...)
	b.filter("ffff", "", "")
	b.reads("ended-page", "none match")
	b.filter("", "", "STATE_CANCELLED")
	b.lists("ended", rare[:20]...)
	b.click("#ended-next[href]")
	b.lists("ended", rare[20:40]...)
	b.run(`scrollTo(0, 300)`)
	b.await(`sessionStorage.place == 300`)

	for way, leave := range map[string]func(){
		"reload": b.reload,
		"Back": func() {
			b.click("#ended-jobs a")
			b.reads("job", rare[20])
			b.run(`history.back()`)
		},
		"the link to all jobs": func() {
			b.click("#ended-jobs a")
			b.reads("job", rare[20])
			b.reload()
			b.click("#all-jobs")
		},
	} {
		leave()
		b.reads("ended-page", "page 2")
		b.lists("ended", rare[20:40]...)
		assert.Equal(t, `["STATE_CANCELLED",300]`, b.run(`[document.querySelector("select").value, scrollY]`), way)
	}
	b.click("#ended-previous[href]")
	b.lists("ended", rare[:20]...)
}

func TestPageSaysWhenOnlyTheListingFails(t *testing.T) {
	b, r := openBrowser(t), start(t, service.Options{Token: token})
	id := r.prove(product, doubling(1)).Id
	var failing, hanging atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(r.service.URL()))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		listing := request.URL.Path == api.ProverServiceListJobsProcedure
		for listing && hanging.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if listing && failing.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	defer proxy.Close()
	defer hanging.Store(false)
	b.visit(proxy.URL)
	b.login(token)
	for cause, fault := range map[string]*atomic.Bool{"a proxy answered with status 502": &failing, "it is taking too long": &hanging} {
		b.lists("ended", id)
		fault.Store(true)
		b.reads("notice", "cannot list its jobs: "+cause)
		b.reads("condition", "Serving, but it cannot list its jobs")
		b.await(`getComputedStyle(document.getElementById("ended")).opacity < 1 && getComputedStyle(document.getElementById("keys")).opacity == 1`)
		b.screenshot("listing")
		fault.Store(false)
		b.await(`document.getElementById("condition").textContent == "Serving" && !document.querySelector(".stale")`)
	}
}

func TestAFailedJobSaysHowFarItGot(t *testing.T) {
	b, g := openBrowser(t), newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	id := r.submit(to(product), append(slices.Repeat([]client.Input{doubling(1)}, 5), client.Bytes(wtns(2, 2, 5)))...)
	for range 5 {
		g.verdicts <- nil
	}
	eventually(t, "five proofs", func() bool { return r.job(id).Proved == 5 })
	g.open()
	const progress = "5 of 6 partitions proved; partition 5 failed, counting from 0"
	b.visit(r.service.URL() + "/#job=" + id)
	b.reads("job-facts", progress)
	b.reads("job-partitions", "5 failed")
	b.screenshot("failed")
	jobs := launch(t, "provegraph", "jobs", "--server", r.service.URL(), id)
	require.Zero(t, jobs.exitCode())
	assert.Contains(t, jobs.stdout.String(), progress)
}
