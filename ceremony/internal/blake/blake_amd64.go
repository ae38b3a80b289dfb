//go:build !purego

package blake

import "golang.org/x/sys/cpu"

// These two features mark AMD's cores from Zen 4 on, and Intel's from Sapphire Rapids on.
func init() {
	if cpu.X86.HasAVX512IFMA && cpu.X86.HasAVX512BF16 {
		kernel = compress
	}
}
