//go:build !unix

package graph

import "time"

func cpuTime() time.Duration { return 0 }
