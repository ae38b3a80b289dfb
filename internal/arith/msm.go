package arith

import (
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/holiman/uint256"

	"github.com/provegraph/provegraph/internal/lanes"
)

// Terms are sorted into classes by the length of their scalars, so that a high window passes over the short ones.
const (
	classBits      = 16
	classes        = 8 * ScalarSize / classBits
	mostWindowBits = 16
	// leastAdditions is what is worth a goroutine, with its buckets, in G1.
	leastAdditions = 1 << 15
)

// msmTerms are those of an MSM that are not zero, the longest first.
type msmTerms struct {
	magnitudes []Scalar // at most r/2, with the sign in the top bit
	indices    []uint32
	reach      [classes + 1]int // how many are in each class or a higher one
	longest    int              // in bits
}

// idleTerms keeps their memory, which is slow to touch for the first time. A sync.Pool would hide it from all processors but one.
var idleTerms = make(chan weak.Pointer[msmTerms], 64)

func takeTerms() *msmTerms {
	for {
		select {
		case idle := <-idleTerms:
			if t := idle.Value(); t != nil {
				return t
			}
		default:
			return new(msmTerms)
		}
	}
}

func (t *msmTerms) release() {
	Parallel(len(t.indices), 1<<15, func(lo, hi int) {
		clear(t.magnitudes[lo:hi])
		clear(t.indices[lo:hi])
	})
	*t = msmTerms{magnitudes: t.magnitudes[:0], indices: t.indices[:0]}
	select {
	case idleTerms <- weak.Make(t):
	default:
	}
}

// shorter sets m to the smaller of k and r - k, and returns 1 for the second. Nothing could predict which it is, so there is no branch.
func shorter(m *uint256.Int, k, r *Scalar) (negative uint64) {
	var negated uint256.Int
	negated.Sub((*uint256.Int)(r), (*uint256.Int)(k))
	for i := range k {
		_, negative = bits.Sub64(negated[i], k[i], negative)
	}
	for i := range k {
		m[i] = k[i] ^ (k[i]^negated[i])&-negative
	}
	return negative
}

// sortTerms takes arguments as [Group.MSM] does.
func sortTerms(c lanes.Curve, r Scalar, points []uint64, indices []uint32, scalars []Scalar) *msmTerms {
	const piece = 1 << 11
	lengths, places := make([]uint8, len(scalars)), make([][classes]int, (len(scalars)+piece-1)/piece)
	defer clear(lengths)
	longest := make([]uint8, len(places))
	eachTerm := func(visit func(i int, places *[classes]int)) {
		Parallel(len(places), 1, func(lo, hi int) {
			for i := lo * piece; i < min(hi*piece, len(scalars)); i++ {
				visit(i, &places[i/piece])
			}
		})
	}
	eachTerm(func(i int, counts *[classes]int) {
		var m uint256.Int
		shorter(&m, &scalars[i], &r)
		if !m.IsZero() && !c.IsInfinity(points[int(indexAt(indices, i))*c.PointWords():][:c.PointWords()]) {
			lengths[i] = uint8(m.BitLen())
			counts[lengths[i]/classBits]++
			if lengths[i] > longest[i/piece] {
				longest[i/piece] = lengths[i]
			}
		}
	})
	t := takeTerms()
	for class := classes - 1; class >= 0; class-- {
		t.reach[class] = t.reach[class+1]
		for p := range places {
			places[p][class], t.reach[class] = t.reach[class], t.reach[class]+places[p][class]
		}
	}
	for _, length := range longest {
		t.longest = max(t.longest, int(length))
	}
	t.magnitudes, t.indices = slices.Grow(t.magnitudes, t.reach[0])[:t.reach[0]], slices.Grow(t.indices, t.reach[0])[:t.reach[0]]
	eachTerm(func(i int, next *[classes]int) {
		if at := &next[lengths[i]/classBits]; lengths[i] != 0 {
			m := (*uint256.Int)(&t.magnitudes[*at])
			negative := shorter(m, &scalars[i], &r)
			m[3] |= negative << 63
			t.indices[*at] = indexAt(indices, i)
			*at++
		}
	})
	return t
}

// A share is some terms' digits in one window. A worker that has no task left may help with it.
type share struct {
	window, hi    int
	next, helpers atomic.Int64
	_             [64]byte // keeps them on a cache line of their own
}

// neediest returns the share in which a helper would make the most additions, if they are worth a fold.
func neediest(shares []share, bits int) (index int, found bool) {
	most := int64(foldCost(bits))
	for i := range shares {
		s := &shares[i]
		if part := (int64(s.hi) - s.next.Load()) / (s.helpers.Load() + 2); part > most {
			index, most, found = i, part, true
		}
	}
	return index, found
}

// An msmPlan cuts scalars into signed digits of so many bits. Each share fills a set of 2^(bits-1) buckets.
type msmPlan struct {
	bits, workers int
	together      int // how many sets fit in a core's cache
}

// foldCost is in additions. Folding takes two for each bucket, whose first point takes only a copy.
func foldCost(bits int) int { return 300 + 3<<bits/4 }

// windows returns how many terms reach each window.
func (t *msmTerms) windows(bits int) (reach []int, additions int) {
	reach = make([]int, t.longest/bits+1)
	for w := range reach {
		reach[w] = t.reach[w*bits/classBits]
		additions += reach[w]
	}
	return reach, additions
}

func (t *msmTerms) plan(cores, degree int) (best msmPlan) {
	least := math.MaxInt
	for bits := 2; bits <= mostWindowBits; bits++ {
		reach, additions := t.windows(bits)
		p := msmPlan{bits, min(cores, 1+additions*degree/leastAdditions), max(1<<14>>(bits-1)/degree, 1)}
		shares := len(reach)
		if shares%p.workers != 0 {
			shares += p.workers - 1
		}
		// With few buckets, many additions find theirs taken. So many double the time, as measured.
		const crowded = 170
		buckets := min(p.together, shares/p.workers) << (bits - 1)
		if cost := additions + additions*crowded/buckets + shares*foldCost(bits); cost < least {
			least, best = cost, p
		}
	}
	return best
}

// tasks lays the windows end to end, and cuts them into equal tasks, of which each worker should get as many.
func (t *msmTerms) tasks(p msmPlan) (shares []share, ends []int) {
	reach, additions := t.windows(p.bits)
	count, fold := p.workers*((len(reach)-1)/p.together/p.workers+1), foldCost(p.bits)
	total, done := additions+len(reach)*fold, 0
	slack := total / count / 32 // which is not worth a share
	for w, end := range reach {
		done += fold
		for lo, hi := 0, 0; lo < end; lo = hi {
			room := total*(len(ends)+1)/count - done
			hi = end
			if room+slack < end-lo {
				hi = lo + max(room, 1)
			}
			shares, done = append(shares, share{window: w, hi: hi}), done+hi-lo
			shares[len(shares)-1].next.Store(int64(lo))
			if room-(hi-lo) <= slack+fold && len(ends) < count-1 {
				ends = append(ends, len(shares))
			}
		}
	}
	return shares, append(ends, len(shares))
}

// addDigits puts each share's points into a set of buckets. They take turns, so that a batch seldom has a bucket twice.
func (t *msmTerms) addDigits(b *lanes.Buckets, shares []share, bits int) {
	var room [turn]lanes.Addition
	defer clear(room[:])
	for more := true; more; {
		more = false
		for i := range shares {
			s := &shares[i]
			if lo := int(s.next.Add(turn)) - turn; lo < s.hi {
				b.Add(t.digits(&room, uint32(i<<(bits-1)), s.window, lo, min(lo+turn, s.hi), bits))
				more = true
			}
		}
	}
}

const turn = 64

// digits returns the additions of a turn, for the set of buckets that starts at first. The digits are Booth's, which need no carry.
func (t *msmTerms) digits(room *[turn]lanes.Addition, first uint32, window, lo, hi, bits int) []lanes.Addition {
	// A digit depends on its own bits and the one below them.
	from, missing := max(window*bits-1, 0), uint(1-min(window, 1))
	word, shift, mask, digitMask := uint(from/64), uint(from%64), uint64(1)<<(bits+1)-1, uint32(1)<<bits-1
	if from+bits >= 255 {
		mask >>= from + bits + 1 - 255 // the sign is no part of it
	}
	next := word + 1 // if there is none, the mask leaves out whichever takes its place
	indices, n := t.indices[lo:hi], uint32(0)
	for i, magnitudes := 0, t.magnitudes[lo:][:len(indices)]; i < len(indices); i++ {
		m := &magnitudes[i]
		v := uint32((m[word%4]>>(shift%64) | m[next%4]<<1<<(^shift%64)) << (missing % 2) & mask)
		negative := v >> (uint(bits) % 32)
		digit := ((v^-negative)&digitMask + 1) / 2
		room[n%turn] = lanes.Addition{Bucket: first + digit - 1, Index: indices[i], Negative: negative ^ uint32(m[3]>>63)}
		n += min(digit, 1)
	}
	return room[:n]
}

// underWay counts the process's MSMs.
var underWay atomic.Int32

func (g *group[F, A, J, E, PF, PA, PJ]) wideMSM(points []uint64, indices []uint32, scalars []Scalar) []byte {
	t := sortTerms(g.lanes, g.fr.Modulus(), points, indices, scalars)
	defer t.release()
	if len(t.indices) == 0 {
		return make([]byte, g.PointSize())
	}
	// Fewer workers take fewer additions in all, so MSMs that run at once share the cores out.
	others := int(underWay.Add(1)) - 1
	defer underWay.Add(-1)
	return g.pippenger(t, t.plan(max(2*runtime.GOMAXPROCS(0)/max(others, 2), 1), g.lanes.Degree), points)
}

// pippenger is that method with affine additions, many at a time.
func (g *group[F, A, J, E, PF, PA, PJ]) pippenger(t *msmTerms, p msmPlan, points []uint64) []byte {
	shares, ends := t.tasks(p)
	sums, together := make([]J, len(shares)), min(p.together, (len(shares)-1)/len(ends)+2)
	var taken atomic.Int64
	var mu sync.Mutex
	Parallel(p.workers, 1, func(_, _ int) {
		b, own := g.takeBuckets(together<<(p.bits-1)), make([]J, together)
		work := func(first, end int) {
			g.sumShares(own, b, t, shares[first:end], p.bits, points)
			mu.Lock()
			defer mu.Unlock()
			for i := first; i < end; i++ {
				PJ(&sums[i]).AddAssign(&own[i-first])
			}
			clear(own)
		}
		for task := int(taken.Add(1)) - 1; task < len(ends); task = int(taken.Add(1)) - 1 {
			first := 0
			if task > 0 {
				first = ends[task-1]
			}
			// Small sets are folded together, since each step of that takes an inversion.
			for ; first < ends[task]; first += together {
				work(first, min(first+together, ends[task]))
			}
		}
		// Cores differ in speed, virtual ones above all.
		for i, found := neediest(shares, p.bits); found; i, found = neediest(shares, p.bits) {
			shares[i].helpers.Add(1)
			work(i, i+1)
		}
		g.putBuckets(b)
	})
	total := PJ(new(J))
	for i := len(sums) - 1; i >= 0; i-- {
		total.AddAssign(&sums[i])
		if i > 0 && shares[i].window > shares[i-1].window {
			for range p.bits {
				total.DoubleAssign()
			}
		}
	}
	return g.affineBytes(total)
}

func (g *group[F, A, J, E, PF, PA, PJ]) sumShares(sums []J, b *lanes.Buckets, t *msmTerms, shares []share, bits int, points []uint64) {
	setBits := bits - 1
	b.Start(len(shares)<<setBits, points)
	t.addDigits(b, shares, bits)
	b.Fold(len(shares), setBits)
	for i := range shares {
		// The bucket at k is for the digit k + 1.
		sum := PJ(&sums[i])
		for bit := setBits - 1; bit >= 0; bit-- {
			sum.DoubleAssign()
			sum.AddMixed(&View[A](b.Point(i<<setBits + 1<<bit))[0])
		}
		sum.AddMixed(&View[A](b.Point(i << setBits))[0])
	}
}

// sumInBuckets deals the points to as many buckets as a batch has room for.
func (g *group[F, A, J, E, PF, PA, PJ]) sumInBuckets(points []uint64, indices []uint32) *A {
	count := min(g.lanes.BatchSize(), 1<<bits.Len(uint(len(indices)/8)))
	b := g.takeBuckets(count)
	b.Start(count, points)
	additions := make([]lanes.Addition, count)
	defer clear(additions)
	for some := range slices.Chunk(indices, count) {
		for i, index := range some {
			additions[i] = lanes.Addition{Bucket: uint32(i), Index: index}
		}
		b.Add(additions[:len(some)])
	}
	b.Fold(1, bits.TrailingZeros(uint(count)))
	sum := View[A](b.Point(0))[0]
	g.putBuckets(b)
	return &sum
}

// bucketPool has a pool of buckets for each length of their number, since new memory is slow to touch.
type bucketPool [32]sync.Pool

func (g *group[F, A, J, E, PF, PA, PJ]) takeBuckets(count int) *lanes.Buckets {
	length := bits.Len(uint(count - 1))
	if b, ok := g.idle[length].Get().(*lanes.Buckets); ok {
		return b
	}
	return g.lanes.NewBuckets(1 << length)
}

func (g *group[F, A, J, E, PF, PA, PJ]) putBuckets(b *lanes.Buckets) {
	b.Wipe()
	g.idle[bits.Len(uint(b.Len()-1))].Put(b)
}
