// Package defaults has the service's default settings, which the commands' help shows too.
package defaults

import "time"

// Each is named after its field of service.Options.
const (
	Listen      = "127.0.0.1:7416"
	Rate        = 1000
	MaxJobs     = 10_000
	KeepResults = 24 * time.Hour
	MinFree     = 1 << 30
	DeadAfter   = 15 * time.Second
)
