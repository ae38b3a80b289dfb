package timeline_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/tracing"
	"github.com/provegraph/provegraph/tracing/timeline"
)

func ExampleFromSpans() {
	ctx := context.Background()
	session, err := tracing.Start(ctx, tracing.Options{Record: true})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	in := graph.Input[string]()
	upper := stage.Func(func(_ context.Context, _ stage.Item, s string) (string, error) { return strings.ToUpper(s), nil })
	plan, err := graph.Wire(in, graph.Then(in, "upper", upper))
	if err != nil {
		log.Fatal(err)
	}
	g, err := plan.Start(graph.Options{TracerProvider: session.Provider()})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()
	if _, err := g.SubmitAll(ctx, []string{"a", "b", "c"}); err != nil {
		log.Fatal(err)
	}

	trace, err := timeline.FromSpans(session.TakeSpans())
	if err != nil {
		log.Fatal(err)
	}
	var text strings.Builder
	if err := trace.Analyze().WriteText(&text); err != nil {
		log.Fatal(err)
	}
	jobs, _, _ := strings.Cut(text.String(), " in ") // the times follow
	fmt.Println(jobs)
	// Output: 1 job (3 items)
}
