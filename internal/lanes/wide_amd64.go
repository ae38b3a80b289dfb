//go:build !purego

package lanes

import "golang.org/x/sys/cpu"

// HasIFMA reports whether new fields are wide. GODEBUG=cpu.avx512vl=off turns it off, and so may a test.
var HasIFMA = cpu.X86.HasAVX512IFMA && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL

// assemblies are by the words of an element.
var assemblies = map[int]assembly{
	4: {mul4, add4, sub4, square4, dot4, gather4, scatter4, zeros4, choose4, spread4, merge4},
	6: {mul6, add6, sub6, square6, dot6, gather6, scatter6, zeros6, choose6, nil, nil},
}
