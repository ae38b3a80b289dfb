package pipelines

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

var (
	assignmentType = reflect.TypeFor[stages.Assignment]()
	uploadedType   = reflect.TypeFor[stages.Uploaded]()
	quotientType   = reflect.TypeFor[stages.Quotient]()
	splitType      = reflect.TypeFor[*gpu.Split]()
	resultType     = reflect.TypeFor[stages.Result]()
)

// makes reports whether a node forms a value of that type from others, and does not just pass one on.
func makes(n topology.Node, value reflect.Type) bool {
	return n.Output == value && !slices.Contains(n.Inputs, value)
}

func declares(n topology.Node, c fmt.Stringer) bool { return slices.Contains(n.Capabilities, c) }

// handlesMemory reports whether a node fills the memory that a packed plan lays out differently, or may run kernels
// on the witness. One that only reads it gets it expanded, and so does a replacement for an MSM.
func handlesMemory(n topology.Node) bool {
	computes := slices.Contains(n.Needs, stage.GPU)
	passesWitness := n.Output == uploadedType || n.Output == splitType && !makes(n, splitType)
	return makes(n, assignmentType) || makes(n, uploadedType) || computes && (passesWitness || makes(n, quotientType))
}

// obstaclesOf returns the fast paths that some stage of the graph has to declare, and does not.
func obstaclesOf(t graph.Topology) gpu.Reasons {
	off := gpu.Reasons{}
	for _, n := range slices.Backward(topology.Nodes(t)) {
		if makes(n, quotientType) && !declares(n, groth16.PreparedRows) {
			off[gpu.PreparedPoints] = fmt.Sprintf("the stage %s does not declare groth16.PreparedRows", n.Name)
		}
		if handlesMemory(n) && !declares(n, gpu.PackedWitness) {
			off[gpu.PackedWitness] = fmt.Sprintf("the stage %s does not declare gpu.PackedWitness", n.Name)
		}
		if makes(n, resultType) && !declares(n, gpu.SkippedB1) {
			off[gpu.SkippedB1] = fmt.Sprintf("the stage %s does not declare gpu.SkippedB1", n.Name)
		}
	}
	return off
}

// batchObstacle says why a graph forms no batches. That holds for any key, however it was loaded.
func batchObstacle(c Config, t graph.Topology) gpu.Reasons {
	switch {
	case c.MaxInFlight == 1:
		return gpu.Reasons{gpu.Batches: "max-in-flight is 1"}
	case !slices.ContainsFunc(topology.Nodes(t), func(n topology.Node) bool { return n.Batch > 1 && slices.Contains(n.Takes, stage.GPU) }):
		return gpu.Reasons{gpu.Batches: "each stage on the card is in a hold-gpu group, or takes one partition at a time"}
	}
	return nil
}

// checkForm refuses a key whose quotient a stage has declared that it cannot give. A stage
// that declares no form is taken to give those of the keys that are not prepared.
func checkForm(t graph.Topology, form groth16.QuotientForm) error {
	for _, n := range topology.Nodes(t) {
		declaresAny := slices.ContainsFunc(n.Capabilities, func(c fmt.Stringer) bool { _, isForm := c.(groth16.QuotientForm); return isForm })
		if makes(n, quotientType) && !declares(n, form) && (declaresAny || form == groth16.PreparedRows) {
			return errorAt("stages."+n.Name+".use", "%s does not give the quotient as %v, which this key takes", n.Use, form)
		}
	}
	return nil
}
