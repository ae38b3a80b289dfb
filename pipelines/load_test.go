package pipelines_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/provegraph/provegraph/pipelines"
)

func file(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func mustLoad(t *testing.T, sources pipelines.Sources) pipelines.Config {
	t.Helper()
	config, err := pipelines.Load(sources)
	require.NoError(t, err)
	return config
}

func set(overrides ...string) pipelines.Sources { return pipelines.Sources{Set: overrides} }

var samples = map[string]string{
	".yaml": `pipeline: hybrid
resources: {host-memory: 96GiB, vram: 16 GB, gpu-slots: 2}
stages:
  synthesize: {workers: 8, queue: 2}
  pin: {options: {in-place: true}}
  h-msm: {after: [ntt]}
`,
	".toml": `pipeline = "hybrid"
[resources]
host-memory = "96g"
vram = 16_000_000_000
gpu-slots = 2
[stages]
synthesize = {workers = 8, queue = 2}
pin.options.in-place = true
h-msm.after = ["ntt"]
`,
	".json": `{"pipeline": "hybrid",
	"resources": {"host-memory": "96GiB", "vram": 1.6e10, "gpu-slots": "2"},
	"stages": {"synthesize": {"workers": 8, "queue": 2.0}, "pin": {"options": {"in-place": true}}, "h-msm": {"after": "ntt"}}}
`,
}

func TestLoadReadsEveryFormatAndEncoding(t *testing.T) {
	want := mustLoad(t, pipelines.Sources{File: file(t, "c.yaml", samples[".yaml"])})
	require.Equal(t, pipelines.Resources{HostMemory: 96 << 30, VRAM: 16e9, GPUSlots: 2}, want.Resources)
	require.Equal(t, pipelines.Stage{Workers: 8, Queue: 2}, want.Stages["synthesize"])
	require.Equal(t, "tail-msm/cpu", want.Stages["tail-g2"].Use)

	for extension, text := range samples {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for form, text := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "UTF-16": utf16, "CRLF": strings.ReplaceAll(text, "\n", "\r\n")} {
			assert.Equal(t, want, mustLoad(t, pipelines.Sources{File: file(t, "my config"+extension, text)}), "%s as %s", extension, form)
		}
	}
	assert.Equal(t, want, mustLoad(t, pipelines.Sources{File: file(t, "no-extension", samples[".yaml"])}))
}

func TestLoad(t *testing.T) {
	t.Run("each layer overrides those below", func(t *testing.T) {
		config := mustLoad(t, pipelines.Sources{
			Environ: []string{
				"PROVEGRAPH_CONFIG=" + file(t, "c.yaml", "pipeline: hybrid\nmax-in-flight: 5\nresources: {vram: 1g, host-memory: 1g, vram-margin: 1m}"),
				"PROVEGRAPH_PIPELINE=interlock", "PROVEGRAPH_RESOURCES_VRAM=2g", "PROVEGRAPH_RESOURCES_HOST_MEMORY=2g",
			},
			Set: []string{"resources.vram=3g"},
		})
		assert.Equal(t, pipelines.Resources{VRAM: 3 << 30, HostMemory: 2 << 30, VRAMMargin: 1 << 20}, config.Resources)
		assert.Equal(t, 5, config.MaxInFlight)
		assert.True(t, config.Stages["pin"].Remove)
		assert.NotContains(t, config.Stages, "tail-g2")
	})
	t.Run("variables reach stages and options whose names have dashes", func(t *testing.T) {
		config := mustLoad(t, pipelines.Sources{Environ: []string{
			"PROVEGRAPH_PIPELINE=hybrid", "PROVEGRAPH_STAGES_TAIL_G2_WORKERS=3",
			"PROVEGRAPH_STAGES_PIN_OPTIONS_IN_PLACE=true", "PROVEGRAPH_STAGES_ASSEMBLE_AFTER=add-sums, h-msm",
		}})
		assert.Equal(t, 3, config.Stages["tail-g2"].Workers)
		assert.Equal(t, map[string]any{"in-place": true}, config.Stages["pin"].Options)
		assert.Equal(t, []string{"add-sums", "h-msm"}, config.Stages["assemble"].After)
	})
	t.Run("blank settings and other programs' variables change nothing", func(t *testing.T) {
		assert.Equal(t, mustLoad(t, set()), mustLoad(t, pipelines.Sources{
			File: file(t, "c.yaml", "---\nresources:\nstages:\n  verify:\n  # ntt: {workers: 3}\n---\n"),
			Environ: []string{
				"HOME=/", "PROVEGRAPH_DEVICE=", "PROVEGRAPH_SNARKJS=x", "PROVEGRAPH_TEST_CARD=1",
				"PROVEGRAPH_SERVICE_HOST=x", "PROVEGRAPH_PORT=x", "PROVEGRAPH_PORT_80_TCP_ADDR=x",
			},
		}))
	})
	t.Run("a zero overrides a built-in's value", func(t *testing.T) {
		assert.Zero(t, mustLoad(t, set("pipeline=sequential", "max-in-flight=0")).MaxInFlight)
	})
	t.Run("anchors and merge keys work", func(t *testing.T) {
		config := mustLoad(t, pipelines.Sources{File: file(t, "c.yml", "stages:\n  ntt: &w {workers: 7, queue: 1}\n  h-msm: {<<: *w, queue: 3}")})
		assert.Equal(t, pipelines.Stage{After: []string{"ntt"}, Workers: 7, Queue: 3}, config.Stages["h-msm"])
	})
	t.Run("an option keeps its spelling", func(t *testing.T) {
		config := mustLoad(t, set("stages.ntt.options.x=[010, 1.10, no]"))
		assert.Equal(t, []any{"010", "1.10", "no"}, config.Stages["ntt"].Options["x"])
	})
	t.Run("the written settings give the same graph again", func(t *testing.T) {
		for _, name := range slices.DeleteFunc(pipelines.Builtins(), func(name string) bool { return name == "plonk" }) {
			config := mustLoad(t, set("pipeline="+name, "max-in-flight=0", "resources.vram=1500MB", "hold-gpu.on-card=[]",
				"stages.verify={queue: 0, workers: 0}", "stages.pin.remove=false", "stages.prestage-upload.options.pageable=null"))
			var text bytes.Buffer
			require.NoError(t, config.WriteYAML(&text))
			again := mustLoad(t, pipelines.Sources{File: file(t, "c.yaml", text.String())})
			assert.Equal(t, topologyOf(t, config), topologyOf(t, again), name)
			assert.Equal(t, config.Resources, again.Resources)
			assert.Zero(t, again.MaxInFlight)
			assert.Nil(t, again.Stages["prestage-upload"].Options["pageable"])
		}
	})
}

func TestLoadNamesTheFault(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 8) + "x]\n"
	}
	for name, c := range map[string]struct{ file, text, path, want string }{
		"an unknown key":          {"c.yaml", "resources: {host_memory: 1g}", "resources.host_memory", `did you mean "host-memory"`},
		"an unknown pipeline":     {"c.yaml", "pipeline: prestaged", "pipeline", `did you mean "prestage"`},
		"an unknown device":       {"c.toml", `device = "gpu"`, "device", "not auto, cpu, cuda"},
		"a bad size":              {"c.json", `{"resources": {"vram": 16}}`, "resources.vram", "give a unit"},
		"a fraction":              {"c.yaml", "stages: {ntt: {workers: 1.5}}", "stages.ntt.workers", "a whole number"},
		"a list for a value":      {"c.yaml", "device: [cpu]", "device", "not a list"},
		"a value for a section":   {"c.yaml", "stages: {pin: false}", "stages.pin", "keys with values"},
		"a negative count":        {"c.yaml", "max-in-flight: -1", "max-in-flight", "negative"},
		"a duplicate key in YAML": {"c.yaml", "stages:\n  ntt: {}\n  ntt: {}", "stages.ntt", "duplicate key"},
		"a duplicate key in JSON": {"c.json", `{"stages": {"ntt": {}, "ntt": {}}}`, "stages.ntt", "duplicate key"},
		"a duplicate key in TOML": {"c.toml", "[resources]\nvram = '1g'\nvram = '2g'", "", "line 3: toml: key vram is already defined"},
		"a duplicate in a list":   {"c.json", `{"a": [0, {"b": 1, "b": 1}]}`, "a[1].b", "duplicate key"},
		"broken JSON":             {"c.json", "{\n\"device\": \"cpu\",\n}", "", "line 3"},
		"tabs in YAML":            {"c.yaml", "stages:\n\tntt: {}", "", "line 2 has a tab"},
		"a no-break space":        {"c.toml", "device =\u00a0'cpu'", "", "line 1 has a no-break space"},
		"a Markdown fence":        {"c.yaml", "```yaml\n{}\n```", "", "line 1 has a Markdown fence"},
		"TOML with no extension":  {"c", `device = "cpu"`, "", "does not hold keys with values"},
		"one key many times":      {"c.yaml", "{" + strings.Repeat("a,", 30_000) + "}", "a", "duplicate key"},
		"two documents":           {"c.yaml", "device: cpu\n---\ndevice: cuda", "", "second document"},
		"another kind of file":    {"c.yaml", "zkey\x01\x00\x00\x00", "", "a proving key"},
		"a huge file":             {"c.yaml", strings.Repeat("# padding\n", 30_000), "", "over the limit"},
		"aliases that multiply":   {"c.yaml", bomb, "", "more than 100000 values"},
		"aliases of a long text":  {"c.yaml", "a: &a " + strings.Repeat("x", 40_000) + "\nb: [" + strings.Repeat("*a,", 300) + "]", "", "more than 100000 values"},
		"a long key in YAML":      {"c.yaml", strings.Repeat("x", 257) + ": 1", "", "a key of more than 256 bytes"},
		"a long key in JSON":      {"c.json", `{"` + strings.Repeat("x", 257) + `": 1}`, "", "a key of more than 256 bytes"},
		"a long key in TOML":      {"c.toml", strings.Repeat("x", 257) + " = 1", "", "a key of more than 256 bytes"},
		"deep nesting in TOML":    {"c.toml", strings.Repeat("a.", 20_000) + "a = 1", "", "nested more than"},
		"deep nesting":            {"c.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "", "nested more than"},
	} {
		t.Run(name, func(t *testing.T) {
			path := file(t, c.file, c.text)
			_, err := pipelines.Load(pipelines.Sources{File: path})
			requireFault(t, err, c.path, c.want)
			assert.ErrorContains(t, err, path+": "+c.path)
		})
	}
	t.Run("a misspelt variable", func(t *testing.T) {
		_, err := pipelines.Load(pipelines.Sources{Environ: []string{"PROVEGRAPH_RESOURCE_VRAM=1g"}})
		requireFault(t, err, "", "PROVEGRAPH_RESOURCE_VRAM: unknown variable (did you mean PROVEGRAPH_RESOURCES_VRAM?)")
	})
	t.Run("a bad value in a variable", func(t *testing.T) {
		_, err := pipelines.Load(pipelines.Sources{Environ: []string{"PROVEGRAPH_RESOURCES_VRAM=lots"}})
		requireFault(t, err, "resources.vram", "PROVEGRAPH_RESOURCES_VRAM: resources.vram: bad size")
	})
	t.Run("a bad list of cards, which no layer splits at its comma", func(t *testing.T) {
		for _, sources := range []pipelines.Sources{
			{File: file(t, "c.yaml", "device: cuda:0,x")}, {Environ: []string{"PROVEGRAPH_DEVICE=cuda:0,x"}}, set("device=cuda:0,x"),
		} {
			_, err := pipelines.Load(sources)
			requireFault(t, err, "device", `"cuda:0,x" is not`)
		}
	})
	t.Run("an override without a value", func(t *testing.T) {
		_, err := pipelines.Load(set("resources.vram"))
		requireFault(t, err, "resources.vram", "PATH=VALUE")
	})
	t.Run("sizes that contradict each other", func(t *testing.T) {
		_, err := pipelines.Load(set("resources.vram=1g", "resources.vram-margin=1g"))
		requireFault(t, err, "resources.vram-margin", "leaves nothing")
		_, err = pipelines.Load(set("resources.vram=100m"))
		requireFault(t, err, "resources.vram", "leaves nothing beside the 512MiB")
	})
}

func requireFault(t *testing.T, err error, path, text string) {
	t.Helper()
	var fault *pipelines.ConfigError
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, path, fault.Path)
	assert.ErrorContains(t, err, text)
}

func FuzzLoad(f *testing.F) {
	for extension, text := range samples {
		f.Add(text, extension == ".toml", extension == ".json")
	}
	f.Add("stages: {ntt: &a {after: [*a]}}", false, false)
	f.Fuzz(func(t *testing.T, text string, toml, json bool) {
		name := "c.yaml"
		if toml {
			name = "c.toml"
		} else if json {
			name = "c.json"
		}
		config, err := pipelines.Load(pipelines.Sources{File: file(t, name, text)})
		if err == nil {
			_, err = config.Topology(nil)
		}
		if err != nil {
			require.ErrorAs(t, err, new(*pipelines.ConfigError))
		}
	})
}
