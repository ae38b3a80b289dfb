package stage_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// The graph takes a stage's tokens before it runs, and returns them afterwards.
func Example() {
	upper := stage.Func(func(_ context.Context, item stage.Item, text string) (string, error) {
		fmt.Println(item.Lease(stage.HostMemory).Amount(), "bytes")
		return strings.ToUpper(text), nil
	}, stage.Sized(stage.HostMemory, func(text string) int64 { return int64(len(text)) }))

	memory, err := graph.NewPool(stage.HostMemory, graph.PoolOptions{Size: 8})
	if err != nil {
		log.Fatal(err)
	}
	in := graph.Input[string]()
	plan, err := graph.Wire(in, graph.Then(in, "upper", upper))
	if err != nil {
		log.Fatal(err)
	}
	g, err := plan.Start(graph.Options{Pools: []*graph.Pool{memory}})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	fmt.Println(g.Submit(context.Background(), "short"))
	_, err = g.Submit(context.Background(), "far too long")
	fmt.Println(err)
	// Output:
	// 5 bytes
	// SHORT <nil>
	// stage upper, item 0: its need of host-memory can never fit: it needs 12 bytes and the pool has 8 bytes
}
