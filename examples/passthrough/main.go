// Command passthrough is provegraph with a stage for each type of value, which only passes it on.
// provegraph.yaml puts one on every edge, to show what plug-ins cost by themselves.
//
//	go run . bench inputs --config provegraph.yaml circuit.zkey --wasm circuit.wasm inputs
package main

import (
	"context"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func pass[T any](name string) stage.Factory {
	return stage.Define("pass/"+name, "passes its input on", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[T, T], error) {
		return stage.Func(func(_ context.Context, _ stage.Item, value T) (T, error) { return value, nil }), nil
	})
}

func main() {
	cli.Main(pass[stages.Partition]("partition"), pass[stages.Assignment]("assignment"), pass[stages.Uploaded]("uploaded"),
		pass[stages.Quotient]("quotient"), pass[stages.HSum]("h-sum"), pass[*gpu.Split]("split"),
		pass[stages.WitnessSums]("sums"), pass[stages.Result]("result"))
}
