package arith

// Scrubbed calls work, and then overwrites the stack that it used, where the compiler may have left copies of a secret.
func Scrubbed(work func()) {
	scrub() // grows the stack now, since growing it later would leave the old one behind
	defer scrub()
	work()
}

//go:noinline
func scrub() {
	var frame [12 << 10]byte
	keep(&frame)
}

//go:noinline
func keep(*[12 << 10]byte) {}
