// Package units writes quantities for people to read.
package units

import "github.com/dustin/go-humanize"

// Bytes returns a count of bytes in binary units, as in "460 B", "2.9 KiB" or
// "704 KiB". A negative count, such as what is left of an overdrawn budget, is "0 B".
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
