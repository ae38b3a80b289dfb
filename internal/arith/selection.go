package arith

import (
	"errors"
	"fmt"
	"math/bits"
)

// CheckSelection checks that n points belong to variables from lowest up to end.
// They belong to the variables from first on or, with a mask, to those whose bit is set.
func CheckSelection(n, first int, mask []uint64, lowest, end int) error {
	if mask == nil {
		if n < 0 || first < 0 || first > end-n || n > 0 && first < lowest {
			return fmt.Errorf("%d points from variable %d do not fit variables %d to %d", n, first, lowest, end-1)
		}
		return nil
	}
	if first != 0 {
		return errors.New("it has both a mask and a first variable")
	}
	if want := (end + 63) / 64; len(mask) != want {
		return fmt.Errorf("its mask has %d words but %d variables need %d", len(mask), end, want)
	}
	set := 0
	for i, word := range mask {
		if word != 0 && (64*i+bits.TrailingZeros64(word) < lowest || 64*i+bits.Len64(word) > end) {
			return fmt.Errorf("its mask selects a variable outside %d to %d", lowest, end-1)
		}
		set += bits.OnesCount64(word)
	}
	if set != n {
		return fmt.Errorf("its mask selects %d variables but it has %d points", set, n)
	}
	return nil
}

// CheckRead checks that so many bytes hold whole points, which a list of total points has from index first on.
func CheckRead(bytes, pointSize, first, total int) error {
	if bytes%pointSize != 0 {
		return fmt.Errorf("a buffer of %d bytes holds no whole number of %d-byte points", bytes, pointSize)
	}
	if n := bytes / pointSize; first < 0 || first > total-n {
		return fmt.Errorf("cannot read %d points from index %d of %d", n, first, total)
	}
	return nil
}
