package pipelines_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// topologyOf returns the nodes of the configured graph by name.
func topologyOf(t *testing.T, config pipelines.Config) map[string]topology.Node {
	t.Helper()
	checked, err := config.Topology(nil)
	require.NoError(t, err)
	nodes := map[string]topology.Node{}
	for _, n := range topology.Nodes(checked) {
		nodes[n.Name] = n
	}
	return nodes
}

func passThrough[T any](needs ...stage.Need) (stage.Stage[T, T], error) {
	return stage.Func(func(_ context.Context, _ stage.Item, v T) (T, error) { return v, nil }, needs...), nil
}

func TestAnOptionFromGoKeepsItsUnexportedFields(t *testing.T) {
	type options struct {
		Peers []netip.Addr `option:"peers"`
		Own   netip.Addr   `option:"own"`
	}
	var got options
	registry := registryWith(t, stage.Define("mine", "", options{}, func(o options) (stage.Stage[stages.Result, stages.Result], error) {
		got = o
		return stage.Func(func(_ context.Context, _ stage.Item, r stages.Result) (stages.Result, error) { return r, nil }), nil
	}))
	want := options{[]netip.Addr{netip.IPv6Loopback()}, netip.MustParseAddr("127.0.0.1")}
	_, err := pipelines.Config{Stages: map[string]pipelines.Stage{
		"mine": {After: []string{"verify"}, Options: map[string]any{"peers": want.Peers, "own": want.Own}},
	}}.Topology(registry)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestTopology(t *testing.T) {
	t.Run("the readers of a removed stage read its input", func(t *testing.T) {
		nodes := topologyOf(t, mustLoad(t, set("stages.pin.remove=true", "stages.verify.remove=true")))
		assert.Len(t, nodes, 7)
		assert.Equal(t, []string{"synthesize"}, nodes["prestage-upload"].After)
	})
	t.Run("interlock holds the mutex from the upload on", func(t *testing.T) {
		nodes := topologyOf(t, pipelines.Config{Pipeline: "interlock"})
		assert.NotContains(t, nodes, "pin")
		assert.Contains(t, nodes["prestage-upload"].Takes, stage.GPU)
		assert.Equal(t, nodes["prestage-upload"].Group, nodes["tail-msm"].Group)
		assert.Equal(t, 2, nodes["tail-msm"].Workers)
	})
	t.Run("a literal says what differs from its built-in", func(t *testing.T) {
		assert.Equal(t,
			topologyOf(t, mustLoad(t, set("pipeline=hybrid", "stages.tail-g2.workers=5", "hold-gpu.h=[ntt, h-msm]"))),
			topologyOf(t, pipelines.Config{
				Pipeline: "hybrid", Stages: map[string]pipelines.Stage{"tail-g2": {Workers: 5}}, HoldGPU: map[string][]string{"h": {"ntt", "h-msm"}},
			}))
	})
	t.Run("with no built-in, the listed stages are the whole graph", func(t *testing.T) {
		assert.NotContains(t, pipelines.Builtins(), "none")
		loaded := mustLoad(t, set("pipeline=none", `stages={synthesize: {}, prestage-upload: {after: synthesize},
			ntt: {after: prestage-upload}, h-msm: {after: ntt}, split-msm: {after: prestage-upload}, tail-msm: {after: split-msm},
			assemble: {after: [h-msm, tail-msm]}}`))
		nodes := topologyOf(t, loaded)
		assert.Len(t, nodes, 7)
		assert.Equal(t, 1, nodes["ntt"].Workers)

		literal := pipelines.Config{Pipeline: "none", Stages: loaded.Stages}
		assert.Equal(t, nodes, topologyOf(t, literal))
		var text strings.Builder
		require.NoError(t, literal.WriteYAML(&text))
		assert.Equal(t, nodes, topologyOf(t, mustLoad(t, pipelines.Sources{File: file(t, "c.yaml", text.String())})))

		_, err := pipelines.Config{Pipeline: "none"}.Topology(nil)
		requireFault(t, err, "stages", "it has no stages")
	})
	t.Run("loaded settings cannot change their built-in", func(t *testing.T) {
		config := mustLoad(t, set())
		config.Pipeline = "hybrid"
		_, err := config.Topology(nil)
		requireFault(t, err, "pipeline", "when the settings were loaded")
	})
	t.Run("a plug-in's options are typed", func(t *testing.T) {
		type options struct {
			Size  pipelines.Size    `option:"size"`
			Wait  time.Duration     `option:"wait"`
			Share float64           `option:"share"`
			Ports []uint16          `option:"ports"`
			Tags  map[string]string `option:"tags"`
			Fast  *bool             `option:"fast"`
			Kept  string            `option:"kept"`
		}
		var got options
		registry := new(stage.Registry)
		require.NoError(t, registry.Register(append(stages.Factories(),
			stage.Define("mine", "", options{Kept: "default"}, func(o options) (stage.Stage[stages.Result, stages.Result], error) {
				got = o
				return passThrough[stages.Result]()
			}))...))
		_, err := mustLoad(t, set(
			"stages.mine={after: verify, options: {size: 2m, wait: 90s, share: 0.5, ports: [1, 2], tags: {a: 007}, fast: yes, kept: x}}",
			"stages.mine.options.kept=null")).Topology(registry)
		require.NoError(t, err)
		assert.Equal(t, options{2 << 20, 90 * time.Second, 0.5, []uint16{1, 2}, map[string]string{"a": "007"}, new(true), "default"}, got)
	})
}

func TestOptionsAreDecoded(t *testing.T) {
	type endpoint struct{ Port int }
	type options struct {
		Count  int               `option:"count"`
		Name   string            `option:"name"`
		Ports  []int             `option:"ports"`
		Ranks  map[int]endpoint  `option:"ranks"`
		Tags   map[string]string `option:"tags"`
		Server *endpoint         `option:"server"`
	}
	decode := func(t *testing.T, config pipelines.Config) (got options, err error) {
		defaults := options{Ports: []int{1, 2, 3}, Tags: map[string]string{"a": "x"}, Server: &endpoint{80}}
		registry := new(stage.Registry)
		require.NoError(t, registry.Register(append(stages.Factories(),
			stage.Define("mine", "", defaults, func(o options) (stage.Stage[stages.Result, stages.Result], error) {
				got = o
				return passThrough[stages.Result]()
			}))...))
		_, err = config.Topology(registry)
		assert.Equal(t, []int{1, 2, 3}, defaults.Ports)
		return got, err
	}
	fromFile := func(t *testing.T, options string) pipelines.Config {
		return mustLoad(t, pipelines.Sources{File: file(t, "c.json", `{"stages": {"mine": {"after": "verify", "options": `+options+`}}}`)})
	}

	t.Run("numbers are exact, a list replaces its default, and a map adds to it", func(t *testing.T) {
		got, err := decode(t, fromFile(t, `{"count": "010", "name": 9007199254740993.10, "ports": 7, "ranks": {"2": {"port": 4.0}}, "tags": {"b": "y"}}`))
		require.NoError(t, err)
		assert.Equal(t, options{10, "9007199254740993.10", []int{7}, map[int]endpoint{2: {4}}, map[string]string{"a": "x", "b": "y"}, &endpoint{80}}, got)
	})
	t.Run("a pointer given from Go arrives as it is", func(t *testing.T) {
		server := &endpoint{443}
		got, err := decode(t, pipelines.Config{Stages: map[string]pipelines.Stage{"mine": {After: []string{"verify"}, Options: map[string]any{"server": server}}}})
		require.NoError(t, err)
		assert.Same(t, server, got.Server)
	})
	for text, want := range map[string]struct{ path, cause string }{
		`{"count": ""}`:                    {"count", "a whole number"},
		`{"Count": 1}`:                     {"Count", `did you mean "count"`},
		`{"ports": "1, x"}`:                {"ports[1]", "a whole number"},
		`{"ranks": {"2": {"prt": 1}}}`:     {"ranks[2].prt", `did you mean "port"`},
		`{"tags": {"a.b": []}}`:            {"tags.a.b", "one value, not a list"},
		`{"server": {"port": {"a": "b"}}}`: {"server.port", "one value, not a list or keys with values"},
	} {
		t.Run("names the fault in "+text, func(t *testing.T) {
			_, err := decode(t, fromFile(t, text))
			requireFault(t, err, "stages.mine.options."+want.path, want.cause)
		})
	}
}

func TestTopologyNamesTheFault(t *testing.T) {
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(),
		stage.Define("second-lock", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[stages.Quotient, stages.Quotient], error) {
			return passThrough[stages.Quotient](stage.Fixed(stage.Resource{Name: "lock", Scope: stage.PerStage}, 1))
		}),
		stage.Define("early-vram", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[stages.Partition, stages.Partition], error) {
			return passThrough[stages.Partition](stage.Fixed(stage.VRAM, 1))
		}))...))

	for name, c := range map[string]struct {
		sources    pipelines.Sources
		path, want string
	}{
		"a misspelt stage":          {set("stages.synthesise.workers=2"), "stages.synthesise", `did you mean "synthesize"`},
		"a misspelt removal":        {set("stages.pim.remove=true"), "stages.pim", `did you mean "pin"`},
		"an unknown implementation": {set("stages.tail-msm.use=tail-msm/cpus"), "stages.tail-msm.use", `did you mean "tail-msm/cpu"`},
		"an unknown input":          {set("stages.h-msm.after=nt"), "stages.h-msm.after[0]", `did you mean "ntt"`},
		"an unknown option":         {set("stages.pin.options.inplace=true"), "stages.pin.options.inplace", `did you mean "in-place"`},
		"an option of another type": {set("stages.pin.options.in-place=maybe"), "stages.pin.options.in-place", "true or false"},
		"an option that is refused": {set("stages.tail-msm.options.queries=[h]"), "stages.tail-msm.options", "not a, b1, b2 or l"},
		"a type mismatch":           {set("stages.h-msm.after=[split-msm]"), "stages.h-msm.after[0]", "type mismatch: split-msm gives *gpu.Split"},
		"a cycle":                   {set("stages.ntt.after=[h-msm]"), "stages.ntt.after[0]", "cycle: ntt → h-msm → ntt"},
		"a cycle of removed stages": {set("stages.pin={remove: true, after: [pin]}"), "stages.prestage-upload.after[0]", "cycle: pin → pin"},
		"a dangling stage":          {set("stages.spare={use: ntt, after: [prestage-upload]}"), "stages.spare", "dangling"},
		"a removed join":            {set("stages.assemble.remove=true"), "stages.verify.after[0]", "more than one input"},
		"negative workers":          {set("stages.ntt.workers=-1"), "stages.ntt.workers", "not between"},
		"an unknown stage in a run": {set("hold-gpu.h=[ntt, hmsm]"), "hold-gpu.h[1]", `did you mean "h-msm"`},
		"a run with half a fork":    {set("hold-gpu.h=[prestage-upload, ntt]"), "hold-gpu.h", "it has the fork"},
		"tokens out of order":       {set("stages.early-vram.workers=1", "stages.synthesize.after=early-vram"), "stages.pin.after", "token order could deadlock"},
		"two locks in one run": {
			set("stages.second-lock.after=ntt", "stages.h-msm.after=second-lock", "hold-gpu.h=[ntt, second-lock]"), "stages.second-lock.use", "gpu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := mustLoad(t, c.sources)
			config.Device = "cuda:99" // Open must not get as far as the device
			_, err := pipelines.Open(config, pipelines.WithRegistry(registry))
			requireFault(t, err, c.path, c.want)
		})
	}
}
