package libcuda

const (
	// DefaultMargin is how much of a card's memory is left to the driver, unless the settings say otherwise.
	DefaultMargin = 512 << 20
	// MaxLen bounds a vector and a domain, so that in the kernels a point's index and its sign share 32 bits.
	MaxLen = 1 << 30
	// MaxBitVectors is the most vectors of bits that an MSM takes at once. Their buckets fit one pass of the sort.
	MaxBitVectors = 10
)
