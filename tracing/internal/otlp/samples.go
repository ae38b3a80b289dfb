package otlp

import "go.opentelemetry.io/otel/attribute"

// KindSamples is the schema.Kind of a span whose events are the samples of the
// card that its schema.Device names.
const KindSamples = "samples"

// The attributes of a sample. Any may be missing.
const (
	Power       = attribute.Key("provegraph.card.power")       // watts
	Utilisation = attribute.Key("provegraph.card.utilisation") // percent
	PCIeRx      = attribute.Key("provegraph.card.pcie.rx")     // bytes a second, into the card
	PCIeTx      = attribute.Key("provegraph.card.pcie.tx")     // bytes a second, out of it
	MemoryUsed  = attribute.Key("provegraph.card.memory.used") // bytes
)
