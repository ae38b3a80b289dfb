package timeline

import "time"

// A Report is the analysis of a trace. It marshals as JSON, with times in
// nanoseconds and shares from 0 to 1.
type Report struct {
	// Wall is the time from the start of the first span to the end of the last.
	Wall time.Duration `json:"wall_ns"`
	// Truncated says that the file was cut short, and so lacks its last spans.
	Truncated bool `json:"truncated"`
	// OtherProcesses counts those in the file that the report leaves out. It is of the one with the most spans.
	OtherProcesses int `json:"other_processes,omitempty"`
	// OnCPU is true if no job used a card. The pool "gpu" then counts the partitions that compute at once.
	OnCPU bool `json:"on_cpu"`
	// CoresBusy is the share of the cores that worked while jobs ran, or 0 if the trace does not say.
	CoresBusy float64 `json:"cores_busy"`

	Jobs      Jobs       `json:"jobs"`
	Plans     []Plan     `json:"plans"`  // most jobs first
	Stages    []Stage    `json:"stages"` // upstream first
	Cards     []Card     `json:"cards"`
	Transfers []Transfer `json:"transfers"` // most bytes first
	Pools     []Pool     `json:"pools"`
	// CriticalPath follows the item that finished each job back through the
	// branch that held it up, and sums over the jobs.
	CriticalPath []Step     `json:"critical_path"`
	Bottleneck   Bottleneck `json:"bottleneck"`
}

// Durations summarises a set of times. Percentiles are by nearest rank.
type Durations struct {
	Count  int           `json:"count"`
	Total  time.Duration `json:"total_ns"`
	Median time.Duration `json:"median_ns"`
	P95    time.Duration `json:"p95_ns"`
	Max    time.Duration `json:"max_ns"`
}

// Jobs describes the jobs as a whole.
type Jobs struct {
	Latency Durations `json:"latency"` // one for each job
	Items   int64     `json:"items"`
	// Failed counts the jobs that failed, and the inputs that were Refused before they became jobs.
	Failed   int       `json:"failed"`
	Refused  int       `json:"refused"`
	Failures []Failure `json:"failures"`
	// Gaps are the times between jobs, when the graph had none.
	Gaps Durations `json:"gaps"`
}

// Failure says why a job failed, or why an input was refused.
type Failure struct {
	Of     string `json:"of"`
	Reason string `json:"reason"`
}

// Plan is how some of the jobs were proved: the fast paths of their key, and why any was off.
type Plan struct {
	Jobs  int      `json:"jobs"`
	Lines []string `json:"lines"`
}

// Stage describes one node of the graph.
type Stage struct {
	Name    string `json:"name"`
	Workers int64  `json:"workers"`
	Failed  int    `json:"failed"`
	// Work has a time for each run, without any for which the run yielded.
	Work Durations `json:"work"`
	// Wait has a time for each run too: the sum of its waits.
	Wait Durations `json:"wait"`
	// Waits splits the waiting by what it was for, longest first.
	Waits []Wait `json:"waits"`
	// Utilisation is the share of the wall time for which its workers worked.
	Utilisation float64 `json:"utilisation"`
}

// Wait has a time for each item that waited for one thing at one stage.
type Wait struct {
	For string `json:"for"` // "queue", "room" or a pool
	Durations
}

// Card describes one GPU.
type Card struct {
	Device string `json:"device"`
	// Busy is the time for which at least one kernel ran.
	Busy time.Duration `json:"busy_ns"`
	// BusyShare is its share of the wall time, and SteadyShare that of the
	// time from the card's first kernel to its last.
	BusyShare   float64 `json:"busy_share"`
	SteadyShare float64 `json:"steady_share"`

	Kernels []Kernel `json:"kernels"` // longest first
	// Idle splits the rest of the wall time by cause, longest first.
	Idle []Idle `json:"idle"`
	// LongestGaps are the ten longest times without a kernel, each with its
	// main cause.
	LongestGaps []Gap `json:"longest_gaps"`
	// JobGaps are the times without a kernel between those of different jobs.
	JobGaps Durations `json:"job_gaps"`
	Sensors []Sensor  `json:"sensors"`
}

// Kernel has a time for each span of one name on one card.
type Kernel struct {
	Name string `json:"name"`
	Durations
}

// Idle has the part of each gap that had one cause: what the item with the
// card's next kernel was doing or waiting for.
type Idle struct {
	Cause string `json:"cause"`
	Durations
}

// Gap is a time for which a card ran no kernel.
type Gap struct {
	Start    time.Duration `json:"start_ns"`
	Duration time.Duration `json:"duration_ns"`
	Cause    string        `json:"cause"`
}

// Sensor summarises the samples of one quantity during the trace.
type Sensor struct {
	Name string  `json:"name"`
	Unit string  `json:"unit"` // "W", "%", "B/s" or "bytes"
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`
}

// Transfer sums the copies that are alike.
type Transfer struct {
	Device    string `json:"device"`
	Direction string `json:"direction"`
	Content   string `json:"content"`
	Pinned    bool   `json:"pinned"`
	MutexHeld bool   `json:"mutex_held"`

	Bytes       int64     `json:"bytes"`
	Time        Durations `json:"time"`
	GBPerSecond float64   `json:"gb_per_second"`
}

// Pool describes the use of one pool of tokens.
type Pool struct {
	Name string `json:"name"`
	Unit string `json:"unit"` // "bytes" or "slots"
	Size int64  `json:"size"`
	Peak int64  `json:"peak"`
	// Held is the time for which any token was out, and Contended that for
	// which any item waited for one.
	Held      time.Duration `json:"held_ns"`
	Contended time.Duration `json:"contended_ns"`
}

// Step is work or waiting on the critical path.
type Step struct {
	Stage    string        `json:"stage"`
	WaitFor  string        `json:"wait_for"` // empty for work
	Duration time.Duration `json:"duration_ns"`
	Share    float64       `json:"share"` // of the whole path
}

// Bottleneck is what limited the run.
type Bottleneck struct {
	// Name is a stage or a pool, or empty if the limit was on items in flight.
	Name string `json:"name"`
	// Share is that of the wall time for which it held items up. If none was
	// held up for long, it is the stage's share of the critical path.
	Share float64 `json:"share"`
	// Setting is the configuration path that would relieve it, or empty.
	Setting string `json:"setting"`
	// Explanation says all this in a sentence or two.
	Explanation string `json:"explanation"`
	// Value is one to try for the setting, as a configuration would give it.
	Value string `json:"value"`
}
