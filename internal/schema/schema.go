// Package schema names the spans and attributes that provegraph emits, for
// the code that writes traces and the code that reads them.
//
// A job's trace has this shape:
//
//	job                  KindJob
//	├─ wait queue        KindWait: from ready until a worker starts
//	├─ wait <pool>       KindWait: for tokens
//	├─ <stage>           KindStage: working, and nothing else
//	│  ├─ <kernel>       KindKernel: timed by the card
//	│  └─ <copy>         KindCopy: timed by the card
//	└─ lease <pool>      KindLease: tokens held, one span for each amount
//
// Items that a stage has gathered each have their own stage span, with a link to
// one span of KindBatch. That lies under one of them, and has the kernels and copies.
// Spans of [KindSetup] and [KindRefusal] stand beside the jobs.
package schema

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// Scope is the instrumentation scope of every provegraph span.
const Scope = "github.com/provegraph/provegraph"

// Kind says what a span measures. Its values are the Kind constants.
const Kind = attribute.Key("provegraph.kind")

// The values of [Kind].
const (
	KindJob    = "job"
	KindStage  = "stage"
	KindWait   = "wait"
	KindLease  = "lease"
	KindKernel = "kernel"
	KindCopy   = "copy"
	KindBatch  = "batch"

	KindSamples = "samples" // its events are readings of the card that its Device names
	KindSetup   = "setup"   // work that jobs depend on, such as loading a key
	KindRefusal = "refusal" // an input that was refused before it became a job
)

// Attributes that say what a job proved. Setup and refusal spans have those that
// apply, and a job also has [Device], which lists the devices that it could use.
const (
	JobID     = attribute.Key("provegraph.job.id")
	Input     = attribute.Key("provegraph.input") // the input's name, never its contents
	Key       = attribute.Key("provegraph.key")   // the key's name, or the path of its file
	Curve     = attribute.Key("provegraph.key.curve")
	Rows      = attribute.Key("provegraph.key.rows") // the size of the key's domain
	Variables = attribute.Key("provegraph.key.variables")
	// Verified says, on a check's span, whether it had a key to check with.
	Verified   = attribute.Key("provegraph.verified")
	Plan       = attribute.Key("provegraph.plan") // the fast paths that the key takes, and why any is off
	Pipeline   = attribute.Key("provegraph.pipeline")
	Arithmetic = attribute.Key("provegraph.cpu.arithmetic") // "avx512-ifma" or "portable"
)

// Names returns the attributes [JobID], [Key] and [Input], without those that are empty.
// It replaces bytes that are not UTF-8, which a file name may have and OTLP may not.
func Names(job, key, input string) []attribute.KeyValue {
	var names []attribute.KeyValue
	for _, a := range []attribute.KeyValue{JobID.String(job), Key.String(key), Input.String(input)} {
		if name := a.Value.AsString(); name != "" {
			names = append(names, a.Key.String(strings.ToValidUTF8(name, "\uFFFD")))
		}
	}
	return names
}

// Attributes of job, stage, wait and lease spans.
const (
	Items     = attribute.Key("provegraph.items")      // job: how many items it has
	Priority  = attribute.Key("provegraph.priority")   // job: low, normal or urgent
	CoresBusy = attribute.Key("provegraph.cores.busy") // job: the share of the process's cores that worked while it lasted
	Item      = attribute.Key("provegraph.item")       // the item's index in its job
	Stage     = attribute.Key("provegraph.stage")      // the node that works, waits or took the lease
	After     = attribute.Key("provegraph.after")      // stage: the nodes that feed it
	Workers   = attribute.Key("provegraph.workers")    // stage: the node's worker count
	BatchSize = attribute.Key("provegraph.batch.size") // stage, batch: how many items were gathered, if several
	WaitFor   = attribute.Key("provegraph.wait.for")   // wait: WaitQueue, WaitRoom, WaitBatch or a pool's name
	Pool      = attribute.Key("provegraph.pool")       // lease: the pool's name
	PoolSize  = attribute.Key("provegraph.pool.size")
	PoolUnit  = attribute.Key("provegraph.pool.unit") // lease: "bytes" or "slots"
	Amount    = attribute.Key("provegraph.amount")    // lease, wait: tokens held or wanted
)

// Values of [WaitFor] that name no pool.
const (
	WaitQueue = "queue" // for one of the node's workers
	WaitRoom  = "room"  // for room on an edge out of the node
	WaitBatch = "batch" // for more items to be gathered with
)

// Attributes of the stage span in which a circom calculator runs.
const (
	Engine   = attribute.Key("provegraph.calculator.engine")   // one of the Engine constants
	Untraced = attribute.Key("provegraph.calculator.untraced") // why the engine is EngineWazero
)

// The values of [Engine].
const (
	EngineTraced = "traced" // the program that was traced from a .wasm
	EngineGraph  = "graph"  // a graph from circom-witnesscalc
	EngineWazero = "wazero" // the .wasm itself
)

// Attributes of kernel and copy spans.
const (
	Device    = attribute.Key("provegraph.device") // "cuda:0"
	Bytes     = attribute.Key("provegraph.bytes")
	Direction = attribute.Key("provegraph.copy.direction") // ToDevice or ToHost
	Content   = attribute.Key("provegraph.copy.content")   // ContentWitness, ContentKey or ContentResult
	Pinned    = attribute.Key("provegraph.copy.pinned")
	MutexHeld = attribute.Key("provegraph.mutex.held") // whether the item held the GPU mutex
)

// Attributes of a card's sample. Any may be missing.
const (
	Power       = attribute.Key("provegraph.card.power")       // watts
	Utilisation = attribute.Key("provegraph.card.utilisation") // percent
	PCIeRx      = attribute.Key("provegraph.card.pcie.rx")     // bytes a second, into the card
	PCIeTx      = attribute.Key("provegraph.card.pcie.tx")     // bytes a second, out of it
	MemoryUsed  = attribute.Key("provegraph.card.memory.used") // bytes
)

// The values of [Direction].
const (
	ToDevice = "to-device"
	ToHost   = "to-host"
)

// The values of [Content].
const (
	ContentWitness = "witness" // an item's vectors
	ContentKey     = "key"     // resident data, or points that are streamed
	ContentResult  = "result"
)
