// Linear maps of points, from which ceremonies' files and a key's prepared points are made.
//
// Sums stay in device memory between operations. On a thread's stack they would pass the 1 KiB
// that the driver has reserved for it, and the driver would then need a gigabyte more.
#pragma once
#include "group.cuh"

// A scalar as k0 + k1 lambda, as arith.Digits has it: 32 digits for each half, from -8 to 7, with 8 added.
// It may be secret, so it is read a digit at a time, and stays in memory that the host wipes.
struct Digits {
  u32 word[2][4];

  INLINE int at(u32 half, u32 i) const { return (int)(word[half][i / 8] >> 4 * (i % 8) & 15) - 8; }

  // How many digits the longer half has.
  INLINE u32 length() const {
    u32 n = 32;
    ROLLED while (n && !at(0, n - 1) && !at(1, n - 1)) n--;
    return n;
  }
};

// Entry j is j + 1 times a thread's point. lambda (x, y) is (beta x, y), so there is an x for each half.
struct Table {
  struct {
    Coordinate x[2], y;
  } entry[8];
};

// The point (x / z^2, y / z^3), which is never infinity.
struct Jacobian {
  Coordinate x, y, z;

  // 3 products and 3 squares, one of the products a double one.
  INLINE void twice() {
    z = Sum::times(y, z);
    z = z + z;
    Coordinate yy2 = y.squared(), m = x.squared();
    yy2 = yy2 + yy2;
    m = m + m + m;
    const Coordinate yy4 = yy2 + yy2, s = Sum::times(x, yy4);
    x = m.squared() - s - s;
    y = Coordinate::cross(m, s - x, yy2, yy4);
  }

  // q must be neither this point nor its negative.
  INLINE void add(const Coordinate &qx, const Coordinate &qy) {
    const Coordinate zz = z.squared(), dx = Sum::times(qx, zz) - x, dy = Sum::times(qy, Sum::times(z, zz)) - y;
    z = Sum::times(z, dx);
    const Coordinate dx2 = dx.squared(), s = Sum::times(x, dx2), dx3 = Sum::times(dx, dx2);
    x = dy.squared() - dx3 - s - s;
    y = Coordinate::cross(dy, s - x, y, dx3);
  }
};

INLINE Coordinate product(const Coordinate &a, const Coordinate &b) { return Coordinate::product(a, b); }

// *out = *p + *q, or *p - *q. `out` may be either of them.
INLINE void add_into(Sum *out, const Sum *p, const Sum *q, bool subtract = false) {
  Sum sum = *p, other = *q;
  if (subtract) other.y = -other.y;
  sum.add(other);
  *out = sum;
}

// No formula depends on the curve's b, so points with one denominator can be taken for affine
// points of another curve. This multiplies the denominator that *p has by z.
static OUTLINE void deepen(Sum *p, Coordinate z) {
  const Coordinate zz = product(z, z);
  p->zz = product(p->zz, zz);
  p->zzz = product(p->zzz, product(zz, z));
}

// Fills the table with multiples of *p over one denominator, which it leaves in *p.
static OUTLINE void tabulate(Table *table, Sum *p, const Coordinate *beta) {
  auto *entry = table->entry;
  // Each step adds the point to the last entry, and brings the point to the sum's denominator.
  // The ratio of the two denominators waits in the last entry's x[1].
  Coordinate x = p->x, y = p->y;
  entry[0].x[0] = x;
  entry[0].y = y;
  ROLLED for (u32 j = 0; j < 7; j++) {
    Coordinate run = entry[j].x[0] - x, rise = entry[j].y - y;
    if (j == 0) {
      run = y + y;
      rise = product(x, x);
      rise = rise + rise + rise;
    }
    entry[j].x[1] = run;
    const Coordinate run2 = product(run, run), run3 = product(run2, run);
    x = product(x, run2);
    y = product(y, run3);
    Coordinate sum_x = product(rise, rise) - x - x;
    if (j) sum_x = sum_x - run3;
    entry[j + 1].x[0] = sum_x;
    entry[j + 1].y = product(rise, x - sum_x) - y;
  }
  Coordinate ratio = Coordinate::one();
  ROLLED for (int j = 7; j >= 0; j--) {
    if (j < 7) {
      ratio = product(ratio, entry[j].x[1]);
      const Coordinate ratio2 = product(ratio, ratio);
      entry[j].x[0] = product(entry[j].x[0], ratio2);
      entry[j].y = product(entry[j].y, product(ratio2, ratio));
    }
    entry[j].x[1] = product(entry[j].x[0], *beta);
  }
  deepen(p, ratio);
}

// Multiplies *p, which must be in the group, by k. Small values of k, and their negatives, cost little.
//
// The halves are too short to stand for zero, and so is every sum on the way to them. So no
// addition meets an equal or an opposite point.
INLINE void multiply(Sum *p, const Digits *k, Table *table, const Coordinate *beta) {
  const u32 length = k->length();
  if (length == 0) *p = Sum::infinity();
  if (p->is_infinity()) return;
  if (length == 1 && !k->at(1, 0) && k->at(0, 0) * k->at(0, 0) == 1) {
    if (k->at(0, 0) < 0) p->y = -p->y;
    return;
  }
  tabulate(table, p, beta);

  Jacobian sum;
  bool started = false;
  ROLLED for (int step = 2 * length - 1; step >= 0; step--) {
    ROLLED for (u32 bit = 0; bit < 4 && started && step % 2; bit++) sum.twice();
    const int digit = k->at(step % 2, step / 2);
    if (!digit) continue;
    const auto &entry = table->entry[(digit < 0 ? -digit : digit) - 1];
    Coordinate y = entry.y;
    if (digit < 0) y = -y;
    if (started) sum.add(entry.x[step % 2], y);
    else sum = {entry.x[step % 2], y, Coordinate::one()};
    started = true;
  }
  p->x = sum.x;
  p->y = sum.y;
  deepen(p, sum.z);
}

// out[i] = scalars[i] points[i], or points[i] if scalars is null.
KERNEL(scale, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, Table *tables, const Coordinate *beta, const Point *points,
                                           const Digits *scalars, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  out[i] = Sum::from(points[i]);
  if (scalars) multiply(out + i, scalars + i, tables + i, beta);
}

// out[i] = terms[ends[i - 1]] + ... + terms[ends[i] - 1]
KERNEL(sum_segments, GROUP_THREADS, GROUP_BLOCKS)(Sum *out, const Sum *terms, const u32 *ends, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  out[i] = Sum::infinity();
  ROLLED for (u32 j = i ? ends[i - 1] : 0; j < ends[i]; j++) add_into(out + i, out + i, terms + j);
}

// One stage of transforms from natural to bit-reversed order, without its twiddles:
// (x, y) becomes (x + y, x - y), for the pairs that are 2^stage apart.
KERNEL(butterflies, GROUP_THREADS, GROUP_BLOCKS)(Sum *points, Sum *spares, u32 n, u32 stage) {
  const u32 i = thread_index();
  if (i >= n / 2) return;
  Sum *x = points + (i >> stage << stage) + i, *y = x + (1u << stage);
  spares[i] = *y;
  ROLLED for (u32 second = 0; second < 2; second++) add_into(second ? x : y, x, spares + i, !second);
}

// Multiplies what a stage above the last has made by its twiddles, in transforms of 2^log_size points each.
// roots has the first half of the powers of their root.
//
// The twiddles are those of the split-radix algorithm. There are as many as with radix 2, but two in
// five are the fourth root of unity, which has only 64 bits after the split on BLS12-381.
KERNEL(twiddle, GROUP_THREADS, GROUP_BLOCKS)(Sum *points, Table *tables, const Coordinate *beta, const Digits *roots,
                                             u32 n, u32 log_size, u32 stage) {
  const u32 i = thread_index(), runs = n >> stage, transforms = n >> log_size, half = 1u << (log_size - 1);
  if (i >= n) return;
  // A thread has point j of a run of 2^stage. Neighbouring threads have the same kind of twiddle, or else the same one.
  const bool few = runs < 1024;
  const u32 j = few ? low_bits(i, stage) : i / runs, place = few ? i >> stage : i % runs;
  const u32 run = reverse_bits(place / transforms, log_size - stage);
  Sum *p = points + (place % transforms << log_size) + (run << stage) + j;

  // Differences put their twiddles off for a stage, except for a quarter turn, unless some are owed already.
  bool owed = false;
  ROLLED for (u32 path = run >> 1; path & 1; path >>= 1) owed = !owed;
  u32 power = (run & j >> (stage - 1)) * (half / 2);
  if (owed) power = j * (run & 1 ? 3 : 1) << (log_size - stage - 2);
  if (power >= half) p->y = -p->y;
  multiply(p, roots + power % half, tables + i, beta);
}

// Sets *found if one of the points, which are on the curve, is outside the group: r times it is then not infinity.
KERNEL(find_outsider, GROUP_THREADS, GROUP_BLOCKS)(u32 *found, const Point *points, const u32 *r, u32 n) {
  const u32 i = thread_index();
  if (i >= n) return;
  Sum sum = Sum::infinity();
  ROLLED for (int bit = Fr::BITS - 1; bit >= 0; bit--) {
    sum = Sum::twice(sum);
    if (r[bit / 32] >> bit % 32 & 1) sum.add(points[i]);
  }
  if (!sum.is_infinity()) *found = 1;
}
