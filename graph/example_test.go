package graph_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

func Example() {
	upper := stage.Func(func(_ context.Context, _ stage.Item, s string) (string, error) {
		return strings.ToUpper(s), nil
	}, stage.Sized(stage.HostMemory, func(s string) int64 { return int64(len(s)) }))
	length := stage.Func(func(_ context.Context, _ stage.Item, s string) (int, error) {
		return len(s), nil
	})
	label := stage.JoinFunc(func(_ context.Context, _ stage.Item, s string, n int) (string, error) {
		return fmt.Sprintf("%s:%d", s, n), nil
	})

	in := graph.Input[string]()
	out := graph.Join(graph.Then(in, "upper", upper, graph.Workers(2)), graph.Then(in, "length", length), "label", label)
	plan, err := graph.Wire(in, out)
	if err != nil {
		log.Fatal(err)
	}
	memory, err := graph.NewPool(stage.HostMemory, graph.PoolOptions{Size: 8})
	if err != nil {
		log.Fatal(err)
	}
	g, err := plan.Start(graph.Options{Pools: []*graph.Pool{memory}})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	fmt.Println(g.SubmitAll(context.Background(), []string{"stage", "graph"}))
	_, err = g.Submit(context.Background(), "far too long", graph.WithPriority(stage.Urgent))
	fmt.Println(err)
	// Output:
	// [STAGE:5 GRAPH:5] <nil>
	// stage upper, item 0: its need of host-memory can never fit: it needs 12 bytes and the pool has 8 bytes
}

func ExampleResolve() {
	type options struct {
		Times int `option:"times" doc:"how many copies to make"`
	}
	var registry stage.Registry
	err := registry.Register(stage.Define("repeat", "Repeats a string", options{Times: 2},
		func(o options) (stage.Stage[string, string], error) {
			return stage.Func(func(_ context.Context, _ stage.Item, s string) (string, error) {
				return strings.Repeat(s, o.Times), nil
			}), nil
		}))
	if err != nil {
		log.Fatal(err)
	}

	spec := graph.Spec{Nodes: []graph.Node{
		{Name: "repeat"},
		{Name: "again", Use: "repeat", After: []string{"repaet"}, Workers: 2},
	}}
	_, err = graph.Resolve[string, string](&registry, spec)
	fmt.Println(err)

	spec.Nodes[1].After[0] = "repeat"
	plan, err := graph.Resolve[string, string](&registry, spec)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan.Topology().Text())
	// Output:
	// stage "again": after[0]: unknown stage "repaet" (did you mean "repeat"?)
	// STAGE   USE     AFTER   WORKERS  QUEUE  TAKES  GROUP  OUTPUT
	// repeat  repeat  input   1        0      -      -      string
	// again   repeat  repeat  2        0      -      -      string
}
