package solve

import (
	"math/bits"
	"slices"
)

// count takes the length of a table, the width of its rows, those rows, and the rows that are
// looked up. It gives how often each row of the table is.
func count(w *worker, in, out []scalar) bool {
	if len(in) < 3 || in[0] != (scalar{uint64(len(out))}) {
		return false
	}
	width, ok := number(&in[1], 1, len(in))
	rows := in[2:]
	if !ok || len(rows)%width != 0 || len(rows)/width <= len(out) {
		return false
	}
	table, queries := rows[:len(out)*width], rows[len(out)*width:]
	find := indexOf(table, width)
	if find == nil {
		return false
	}
	found := make([]int32, len(queries)/width)
	defer clear(found)
	w.team.Spread(w, len(found), opCost*int64(len(found)), func(_ *worker, lo, hi int) {
		for i := lo; i < hi; i++ {
			found[i] = find(queries[i*width:][:width])
		}
	})
	counts := make([]uint32, 1+len(out))
	defer clear(counts)
	for _, row := range found {
		counts[row]++
	}
	for i := range out {
		out[i] = scalar{uint64(counts[1+i])}
	}
	return counts[0] == 0
}

// indexOf returns a function that gives a row's number in a table, from 1, or else 0. It returns nil if two rows are equal.
func indexOf(table []scalar, width int) func(row []scalar) int32 {
	length := len(table) / width
	if width == 1 && isRange(table) {
		return func(row []scalar) int32 {
			if i, ok := number(&row[0], 0, length-1); ok {
				return int32(i + 1)
			}
			return 0
		}
	}
	// slotOf returns the slot that has a row's number, or else an empty one.
	shift := 63 - bits.Len(uint(length))
	slots := make([]int32, 1<<(64-shift))
	slotOf := func(row []scalar) *int32 {
		var hash uint64
		for i := range row {
			hash = (bits.RotateLeft64(hash, 23) ^ row[i][0] ^ row[i][1] ^ row[i][2] ^ row[i][3]) * 0x9e3779b97f4a7c15
		}
		at := int(hash >> shift)
		for slots[at] != 0 && !slices.Equal(table[int(slots[at]-1)*width:][:width], row) {
			at = (at + 1) & (len(slots) - 1)
		}
		return &slots[at]
	}
	for i := range length {
		slot := slotOf(table[i*width:][:width])
		if *slot != 0 {
			return nil
		}
		*slot = int32(i + 1)
	}
	return func(row []scalar) int32 { return *slotOf(row) }
}

// isRange reports whether a table is 0, 1, 2 and so on, as that of a range check is.
func isRange(table []scalar) bool {
	for i := range table {
		if _, ok := number(&table[i], i, i); !ok {
			return false
		}
	}
	return len(table) > 0
}
