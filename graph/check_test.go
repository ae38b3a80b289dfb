package graph_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

func TestWrongWiringDoesNotCompile(t *testing.T) {
	source, err := os.ReadFile("testdata/miswired/main.go")
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "./testdata/miswired").CombinedOutput()
	require.Error(t, err)
	for i, line := range strings.Split(string(source), "\n") {
		assert.Equal(t, strings.HasSuffix(line, "// wrong"), strings.Contains(string(out), fmt.Sprintf("main.go:%d:", i+1)), "%s\n%s", line, out)
	}
}

func testRegistry(t *testing.T) *stage.Registry {
	plain := func(name string, needs ...stage.Need) stage.Factory {
		return stage.Define(name, "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[int, int], error) { return step(nil, needs...), nil })
	}
	var r stage.Registry
	require.NoError(t, r.Register(
		plain("pass"),
		plain("host", asInput(stage.HostMemory)),
		plain("card", asInput(stage.VRAM), asInput(stage.GPU)),
		plain("licence", asInput(stage.Resource{Name: "licence", Scope: stage.PerStage})),
		plain("missized", stage.Sized(stage.VRAM, func(string) int64 { return 1 })),
		stage.Define("text", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[int, string], error) {
			return stage.Func(func(_ context.Context, _ stage.Item, n int) (string, error) { return strconv.Itoa(n), nil }), nil
		}),
		stage.DefineJoin("sum", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Join[int, int, int], error) { return sum, nil }),
		stage.DefineJoin("scale", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Join[string, int, int], error) {
			return stage.JoinFunc(func(_ context.Context, _ stage.Item, s string, n int) (int, error) { return len(s) * n, nil }), nil
		}),
	))
	return &r
}

// spec reads nodes as "name use after...", and groups as "[name nodes...".
func spec(lines ...string) (s graph.Spec) {
	for _, line := range lines {
		if f := strings.Fields(line); line[0] == '[' {
			s.Groups = append(s.Groups, graph.Group{Name: f[0][1:], Nodes: f[1:]})
		} else {
			s.Nodes = append(s.Nodes, graph.Node{Name: f[0], Use: f[1], After: f[2:]})
		}
	}
	return s
}

func forked(more ...string) graph.Spec {
	return spec(append([]string{"f host", "l card f", "r card f", "j sum l r"}, more...)...)
}

func TestResolveRefuses(t *testing.T) {
	one := func(n graph.Node) graph.Spec { return graph.Spec{Nodes: []graph.Node{n}} }
	for want, s := range map[string]graph.Spec{
		`graph: it has no stages`: {},
		`stage "a": use: unknown stage implementation "pas" (did you mean "pass"?)`: spec("a pas"),
		`stage "b": after[0]: unknown stage "frist" (did you mean "first"?)`:        spec("first pass", "b pass frist"),
		`stage "a": two stages have this name`:                                      spec("a pass", "a pass"),
		`stage "input": the name is reserved`:                                       spec("input pass"),
		`stage "b": after[0]: type mismatch: a gives string, but b takes int`:       spec("a text", "b pass a"),
		`stage "j": after[1]: type mismatch: b gives string, but j takes int`:       spec("a text", "b text", "j scale a b"),
		`stage "a": type mismatch: it is the last stage`:                            spec("a text"),
		`stage "j": after: it takes 2 input(s)`:                                     spec("a pass", "j sum a"),
		`stage "a": after[1]: cycle: a → b → c → a`:                                 spec("a sum input c", "b pass a", "c pass b"),
		`stage "x": dangling`:                                                  spec("a pass", "b pass a", "x text a"),
		`stage "b": after: token order could deadlock`:                         spec("a card", "b host a"),
		`stage "a": use: type mismatch: its need of vram is sized from string`: spec("a missized"),
		`stage "b": use: g would hold both gpu and licence`:                    spec("a card", "b licence a", "[g a b"),
		`stage "pass": workers: -1`:                                            one(graph.Node{Name: "pass", Workers: -1}),
		`stage "pass": queue: -1`:                                              one(graph.Node{Name: "pass", Queue: -1}),
		`stage "pass": options: boom`:                                          one(graph.Node{Name: "pass", Options: func(any) error { return errBoom }}),
		`group "g": nodes: it has the fork at f but not r`:                     spec("f pass", "l pass f", "r pass f", "j sum l r", "[g f l"),
		`group "g": nodes: a path leaves the group and comes back`:             spec("a pass", "b pass a", "c pass b", "[g a c"),
		`group "g": nodes[1]: unknown stage "nobody"`:                          forked("[g l nobody"),
		`group "h": nodes[0]: l is already in group "g"`:                       forked("[g l", "[h l"),
		`group "g": nodes: the group is empty`:                                 forked("[g"),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := graph.Resolve[int, int](testRegistry(t), s)
			var invalid *graph.ValidationError
			require.ErrorAs(t, err, &invalid)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestResolveAccepts(t *testing.T) {
	for name, s := range map[string]graph.Spec{
		"a join's inputs in order":       spec("t text", "j scale t input"),
		"a join's inputs swapped":        spec("j scale input t", "t text"),
		"a fork fused with its join":     forked("[g f l r j"),
		"a fork fused with its branches": forked("[g f l r"),
		"branches fused without a fork":  forked("[g l r"),
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := graph.Resolve[int, int](testRegistry(t), s)
			require.NoError(t, err)
			g, err := plan.Start(pools(counting(t, stage.HostMemory, 10), counting(t, stage.VRAM, 20), counting(t, stage.GPU, 10)))
			require.NoError(t, err)
			defer g.Close()
			out, err := g.Submit(t.Context(), 10)
			require.NoError(t, err)
			assert.Equal(t, 20, out)
		})
	}
}

func TestWireRefuses(t *testing.T) {
	for want, last := range map[string]func(in graph.Port[int]) graph.Port[int]{
		"the stage is nil":            func(in graph.Port[int]) graph.Port[int] { return graph.Then[int, int](in, "a", nil) },
		"output port belongs to anot": func(graph.Port[int]) graph.Port[int] { return graph.Then(graph.Port[int]{}, "a", step(nil)) },
		"after[1]: the port belongs":  func(in graph.Port[int]) graph.Port[int] { return graph.Join(in, graph.Input[int](), "j", sum) },
		`stage "b": dangling`: func(in graph.Port[int]) graph.Port[int] {
			a := graph.Then(in, "a", step(nil))
			graph.Then(a, "b", step(nil))
			return a
		},
	} {
		in := graph.Input[int]()
		_, err := graph.Wire(in, last(in))
		assert.ErrorContains(t, err, want)
	}
}

func TestTopology(t *testing.T) {
	plan, err := graph.Resolve[int, int](testRegistry(t), forked(`[g"x l r`))
	require.NoError(t, err)
	topology := plan.Topology()
	assert.Equal(t, `STAGE  USE   AFTER  WORKERS  QUEUE  TAKES        GROUP  OUTPUT
f      host  input  1        0      host-memory  -      int
l      card  f      1        0      vram, gpu    g"x    int
r      card  f      1        0      -            g"x    int
j      sum   l, r   1        0      -            -      int
`, topology.Text())
	assert.Equal(t, `flowchart LR
  n0["input"]
  n1["f<br>host<br>takes host-memory"]
  subgraph g2["g#quot;x"]
    n2["l<br>card<br>takes vram, gpu"]
    n3["r<br>card"]
  end
  n4["j<br>sum"]
  n0 --> n1
  n1 --> n2
  n1 --> n3
  n2 --> n4
  n3 --> n4
`, topology.Mermaid())
	assert.Contains(t, topology.Dot(), `  subgraph cluster_2 {
    label="g\"x"
    n2 [label="l\ncard\ntakes vram, gpu"]`)
	assert.True(t, strings.HasSuffix(topology.Dot(), "  n3 -> n4\n}\n"))
}
