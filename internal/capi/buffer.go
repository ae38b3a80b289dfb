package capi

import (
	"math"
	"strings"
	"unsafe"
)

// Input is bytes of the caller's.
type Input struct {
	Data *byte
	Size uint64
}

func (in Input) bytes(name string) ([]byte, error) {
	switch {
	case in.Data == nil:
		return nil, badArgument("%s is null", name)
	case in.Size > math.MaxInt>>8:
		return nil, badArgument("%s cannot have %d bytes", name, in.Size)
	}
	return unsafe.Slice(in.Data, in.Size), nil
}

// Output is the caller's room for a text. Size is its capacity on the way in. On
// the way out it is the text's length or, if the room was short, the capacity
// that it needs with its terminator.
type Output struct {
	Data *byte
	Size *uint64
}

func (out Output) null() bool { return out.Data == nil || out.Size == nil }

func (out Output) write(text []byte) {
	terminate(out.Data, text)
	*out.Size = uint64(len(text))
}

func terminate(dst *byte, text []byte) {
	room := unsafe.Slice(dst, len(text)+1)
	room[copy(room, text)] = 0
}

// WriteMessage writes as much of an error as fits, always with a terminator. Any
// of its arguments may be null or zero.
func WriteMessage(dst *byte, capacity uint64, err error) {
	if dst == nil || capacity == 0 || err == nil {
		return
	}
	text := Message(err)
	_ = Guard(func() error { // the code is all that such a caller can be given
		terminate(dst, []byte(strings.ToValidUTF8(text[:min(uint64(len(text)), capacity-1)], "")))
		return nil
	})
}

// Message returns an error as one line.
func Message(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
