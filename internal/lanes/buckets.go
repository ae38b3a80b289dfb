package lanes

// Buckets add points up in many sums at once, as Pippenger's method does. They serve one goroutine.
//
// Additions wait until they fill a batch, in which no sum can have two. A point whose bucket is still taken at a second try goes to a
// spare sum, which joins the bucket later. That costs a copy but no addition, so many points for one bucket
// are added up as a tree, and no choice of buckets is slow.
type Buckets struct {
	batch *Batch
	size  int // of a point

	sums    []uint64 // the buckets, and then the spares
	stamps  []uint32 // for each sum: 0 if it is empty, and now if it is in the batch
	now     uint32
	spareOf []uint32 // the latest of each bucket, or 0
	owners  []uint32 // of each spare in use
	joining []uint64

	source   []uint64
	to, from []uint32
	negated  Mask
	later    []Addition
}

const spares = 1 << 11

// BatchSize returns how many points should share an inversion. Their batch still fits in a core's cache.
func (c Curve) BatchSize() int { return 1024 / c.Degree }

// NewBuckets returns count empty ones.
func (c Curve) NewBuckets(count int) *Buckets {
	n, size := c.BatchSize(), c.PointWords()
	return &Buckets{
		batch: c.NewBatch(n), size: size, now: 2,
		sums: make([]uint64, (count+spares)*size), stamps: make([]uint32, count+spares), spareOf: make([]uint32, count),
		to: make([]uint32, 0, n), from: make([]uint32, 0, n), negated: make(Mask, Blocks(n)), later: make([]Addition, 0, n/2),
	}
}

// Len returns how many buckets there are.
func (b *Buckets) Len() int { return len(b.spareOf) }

// Start empties the first count buckets, which alone may then be used, and says where the points are.
func (b *Buckets) Start(count int, points []uint64) {
	clear(b.stamps[:count])
	b.source, b.now = points, 2
}

// Wipe clears all that the buckets have seen, which shows their scalars.
func (b *Buckets) Wipe() {
	b.batch.Wipe()
	b.source = nil
	clear(b.later[:cap(b.later)])
	for _, words := range [...][]uint64{b.sums, b.joining[:cap(b.joining)]} {
		clear(words)
	}
	for _, numbers := range [...][]uint32{b.stamps, b.owners, b.to, b.from} {
		clear(numbers[:cap(numbers)])
	}
}

// An Addition adds the point with an index to a bucket. It subtracts it if Negative is 1.
type Addition struct{ Bucket, Index, Negative uint32 }

// Add makes some additions, by the time of [Buckets.Fold].
func (b *Buckets) Add(all []Addition) {
	for len(all) > 0 {
		n := min(len(all), cap(b.to)-len(b.to), cap(b.later)-len(b.later))
		b.sort(all[:n])
		all = all[n:]
		isFull := len(b.to) == cap(b.to)
		if isFull {
			b.flush()
		}
		if isFull || len(b.later) == cap(b.later) {
			b.catchUp()
		}
	}
}

// sort puts each addition in the batch, or else leaves it for later if its bucket is empty or taken. Both have
// room. Nothing could predict which it is, so there is no branch.
func (b *Buckets) sort(all []Addition) {
	stamps, now, negated := b.stamps, b.now, b.negated
	to, from, later := b.to[:cap(b.to)], b.from[:cap(b.to)], b.later[:cap(b.later)]
	taken, left := uint(len(b.to)), uint(len(b.later))
	for _, a := range all {
		stamp := stamps[a.Bucket]
		free := uint32((uint64(stamp-1) - uint64(now-1)) >> 63) // it is from 1 to now-1
		stamps[a.Bucket] = stamp ^ (stamp^now)&-free
		to[taken], from[taken], later[left] = a.Bucket, a.Index, a
		negated[taken/Width] |= byte(a.Negative&free) << (taken % Width)
		taken, left = taken+uint(free), left+uint(1-free)
	}
	b.to, b.from, b.later = to[:taken], from[:taken], later[:left]
}

func (b *Buckets) catchUp() {
	for _, a := range b.later {
		b.add(a.Bucket, a.Index, a.Negative)
	}
	b.later = b.later[:0]
}

func (b *Buckets) add(bucket, index, negative uint32) {
	sum := bucket
	if b.stamps[sum] == b.now {
		sum = b.spareFor(bucket)
	}
	if b.stamps[sum] == 0 {
		point := b.sum(sum)
		copy(point, b.source[int(index)*b.size:])
		if negative != 0 {
			b.batch.NegatePoint(point)
		}
		b.stamps[sum] = 1
		if len(b.owners) == spares {
			b.joinSpares()
		}
		return
	}
	b.stamps[sum] = b.now
	b.negated.Set(len(b.to), negative)
	b.to, b.from = append(b.to, sum), append(b.from, index)
	if len(b.to) == cap(b.to) {
		b.flush()
	}
}

func (b *Buckets) sum(i uint32) []uint64 { return b.sums[int(i)*b.size:][:b.size] }

func (b *Buckets) spareFor(bucket uint32) uint32 {
	if spare := b.spareOf[bucket]; spare == 0 || b.stamps[spare] == b.now {
		b.spareOf[bucket], b.owners = uint32(b.Len()+len(b.owners)), append(b.owners, bucket)
	}
	return b.spareOf[bucket]
}

func (b *Buckets) flush() {
	if len(b.to) == 0 {
		return
	}
	batch := b.batch
	batch.Start(len(b.to))
	batch.Load(batch.P, b.sums, b.to)
	batch.Load(batch.Q, b.source, b.from)
	if b.negated.Any() {
		batch.Negate(batch.Q, b.negated)
	}
	batch.AddTo(batch.P, batch.Q)
	batch.Store(b.sums, b.to, batch.P)
	clear(b.negated)
	b.to, b.from, b.now = b.to[:0], b.from[:0], b.now+1
}

// joinSpares adds each spare to its bucket. That needs at most half as many new ones.
func (b *Buckets) joinSpares() {
	b.flush()
	source, owners := b.source, b.owners
	b.joining = append(b.joining[:0], b.sums[b.Len()*b.size:][:len(owners)*b.size]...)
	clear(b.stamps[b.Len():][:len(owners)])
	for _, bucket := range owners {
		b.spareOf[bucket] = 0
	}
	b.source, b.owners = b.joining, owners[:0] // which overwrites only those that have been read
	for i, bucket := range owners {
		b.add(bucket, uint32(i), 0)
	}
	b.flush()
	b.source = source
}

// Fold ends the additions. It takes the buckets in sets of 2^bits. Afterwards the first of a set has the sum of them
// all, and the one at each power of two has the sum of those whose place in the set has that bit.
func (b *Buckets) Fold(sets, bits int) {
	b.catchUp()
	b.flush()
	for len(b.owners) > 0 {
		b.joinSpares()
	}
	b.source = b.sums
	// Each step adds the upper half of a run to its lower half. The upper half of the first run is then a run too.
	starts := []uint32{0}
	for gap := uint32(1) << bits / 2; gap > 0; gap /= 2 {
		for set := range uint32(sets) {
			for _, start := range starts {
				for i := set<<bits + start; i < set<<bits+start+gap; i++ {
					if b.stamps[i+gap] != 0 {
						b.add(i, i+gap, 0)
					}
				}
			}
		}
		b.flush()
		starts = append(starts, gap)
	}
}

// Point returns a bucket's sum after [Buckets.Fold]. It lasts until the next Start.
func (b *Buckets) Point(bucket int) []uint64 {
	if b.stamps[bucket] == 0 {
		clear(b.sum(uint32(bucket)))
	}
	return b.sum(uint32(bucket))
}
