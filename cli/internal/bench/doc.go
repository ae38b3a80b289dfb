// Package bench has the benchmarks behind `provegraph bench` and `provegraph tune`. Each checks what it
// times. A report marshals as JSON, and its Text has tables whose cells are separated by tabs.
package bench
