// Sorts an MSM's digits by bucket, in two counting passes: into bins, then
// within each bin. Every block takes one tile of digits, whatever their
// values, so a skewed witness costs no more than a uniform one.
//
// The result is `entries`, each a point's index with the digit's sign, and
// `ends`, where each bucket's entries end.
#pragma once
#include "windows.cuh"

constexpr u32 SORT_THREADS = 512, SORT_EACH = 16, SORT_TILE = SORT_THREADS * SORT_EACH;

struct alignas(8) Digit {
  u32 bucket, entry;
};

// A thread's consecutive share of n counters, for a prefix sum.
struct Share {
  u32 from, to;

  INLINE Share(u32 n) {
    const u32 each = (n + SORT_THREADS - 1) / SORT_THREADS;
    from = min(threadIdx.x * each, n);
    to = min(from + each, n);
  }

  INLINE u32 sum(const u32 *counters) const {
    u32 sum = 0;
    for (u32 i = from; i < to; i++) sum += counters[i];
    return sum;
  }
};

INLINE u32 tiles_of(u32 digits) { return (digits + SORT_TILE - 1) / SORT_TILE; }

// Turns bin sizes into their starts, in both `cursors` and `starts`, and
// numbers the tiles of the second pass. Runs as one block.
KERNEL(scan_bins, SORT_THREADS)(u32 *cursors, u32 *starts, u32 *tile_ends, u32 bins) {
  const Share share(bins);
  u32 tiles = 0, all_digits, all_tiles;
  for (u32 i = share.from; i < share.to; i++) tiles += tiles_of(cursors[i]);
  u32 digits = block_prefix<SORT_THREADS>(share.sum(cursors), all_digits);
  tiles = block_prefix<SORT_THREADS>(tiles, all_tiles);
  for (u32 i = share.from; i < share.to; i++) {
    u32 size = cursors[i];
    cursors[i] = starts[i] = digits;
    digits += size;
    tile_ends[i] = tiles += tiles_of(size);
  }
  if (threadIdx.x == 0) starts[bins] = all_digits;
}

INLINE void clear_counters(u32 *counters, u32 n) {
  for (u32 i = threadIdx.x; i < n; i += SORT_THREADS) counters[i] = 0;
  __syncthreads();
}

// The index in its tile of a thread's i-th digit.
INLINE u32 tile_index(u32 i) { return i * SORT_THREADS + threadIdx.x; }

// Counts one digit under its key, and returns how many came before; a key of
// NONE gives NONE. Every thread must call it. Additions to one counter take
// turns, so a warp whose keys are all the same makes only one.
INLINE u32 take_rank(u32 *counters, u32 key) {
#ifdef __CUDACC__
  if (__all_sync(NONE, key == __shfl_sync(NONE, key, 0) && key != NONE)) {
    const u32 lane = threadIdx.x % 32;
    return __shfl_sync(NONE, lane ? 0 : atomicAdd(&counters[key], 32), 0) + lane;
  }
#endif
  return key == NONE ? NONE : atomicAdd(&counters[key], 1);
}

// Sends a tile's digits to the ranges of their keys, whose next free places
// are `cursors`. The tile is first ordered in shared memory, since scattered
// writes would cost several times the rest of the sort.
//
// bucket(i) is the bucket of tile index i, or NONE, and entry(i) its entry.
// key(bucket) is below `keys`. store(at, bucket, entry) writes the result.
template <class Bucket, class Entry, class Key, class Store>
INLINE void scatter(u32 *cursors, u32 keys, Bucket bucket, Entry entry, Key key, Store store) {
  __shared__ u32 counters[MAX_KEYS], ordered[SORT_TILE];
  __shared__ uint16_t starts[MAX_KEYS];
  u32 mine[SORT_EACH], place[SORT_EACH], total;
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) mine[i] = bucket(tile_index(i));
  clear_counters(counters, keys);
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) place[i] = take_rank(counters, mine[i] == NONE ? NONE : key(mine[i]));
  __syncthreads();

  const Share share(keys);
  u32 start = block_prefix<SORT_THREADS>(share.sum(counters), total);
  for (u32 k = share.from; k < share.to; start += counters[k++]) starts[k] = start;
  __syncthreads();

  // A counter becomes the distance from a key's place in the tile to its range.
  for (u32 k = threadIdx.x; k < keys; k += SORT_THREADS)
    if (counters[k]) counters[k] = atomicAdd(&cursors[k], counters[k]) - starts[k];
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (place[i] != NONE) ordered[place[i] += starts[key(mine[i])]] = mine[i];
  __syncthreads();
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) mine[i] = ordered[tile_index(i)];
  __syncthreads();
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (place[i] != NONE) ordered[place[i]] = entry(tile_index(i));
  __syncthreads();
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (tile_index(i) < total) store(counters[key(mine[i])] + tile_index(i), mine[i], ordered[tile_index(i)]);
}

// Moves a tile of window blockIdx.y, counted over all the vectors of a stack, into its
// bins. Term t has the point slots[t], or first_slot + t without a list, and points lie `stride` apart.
KERNEL(fill_bins, SORT_THREADS, 2)(Digit *binned, u32 *cursors, const u32 *digits, const u32 *slots,
                                   u32 first_slot, u32 bound, u32 copies, u32 spacing, u32 sets, u32 fine,
                                   u32 stride) {
  const Windows w(spacing, sets);
  const u32 copy = blockIdx.y / sets % copies, set = blockIdx.y % sets, first = blockIdx.x * SORT_TILE;
  const u32 first_bin = w.first_bucket(blockIdx.y / sets / copies, set) >> fine, bins = 1u << (w.bits(set) - 1 - fine);
  digits += (u64)blockIdx.y * bound + first;
  scatter(
      cursors + first_bin, bins, [=](u32 i) { return first + i < bound ? digits[i] : NONE; },
      [=](u32 i) { return (slots ? slots[first + i] : first_slot + first + i) * stride + copy; },
      [=](u32 digit) { return ((digit & ~SIGN) >> fine) - first_bin; },
      [=](u32 at, u32 digit, u32 point) { binned[at] = {digit & ~SIGN, point | (digit & SIGN)}; });
}

// The block's share of the second pass: digits [from, to) of one bin.
struct Tile {
  u32 bin, from, to;

  // False for a block past the last tile: the grid is an upper bound.
  INLINE bool find(const u32 *starts, const u32 *tile_ends, u32 bins) {
    if (blockIdx.x >= tile_ends[bins - 1]) return false;
    bin = first_above(tile_ends, 0, bins - 1, blockIdx.x);
    from = starts[bin] + (blockIdx.x - (bin ? tile_ends[bin - 1] : 0)) * SORT_TILE;
    to = min(from + SORT_TILE, starts[bin + 1]);
    return true;
  }

  INLINE u32 bucket(const Digit *binned, u32 i) const { return from + i < to ? binned[from + i].bucket : NONE; }
};

// Adds each bucket's size to `sizes`, which starts as zeros.
KERNEL(count_buckets, SORT_THREADS)(u32 *sizes, const Digit *binned, const u32 *starts, const u32 *tile_ends,
                                    u32 bins, u32 fine) {
  __shared__ u32 counters[MAX_KEYS];
  Tile tile;
  if (!tile.find(starts, tile_ends, bins)) return;
  u32 mine[SORT_EACH];
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) mine[i] = tile.bucket(binned, tile_index(i));
  clear_counters(counters, 1u << fine);
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (mine[i] != NONE) atomicAdd(&counters[low_bits(mine[i], fine)], 1);
  __syncthreads();
  for (u32 i = threadIdx.x; i < 1u << fine; i += SORT_THREADS)
    if (counters[i]) atomicAdd(&sizes[(tile.bin << fine) + i], counters[i]);
}

// Turns the bucket sizes of bin blockIdx.x into their starts.
KERNEL(scan_buckets, SORT_THREADS)(u32 *cursors, const u32 *starts, u32 fine) {
  const Share share(1u << fine);
  cursors += blockIdx.x << fine;
  u32 total, start = starts[blockIdx.x] + block_prefix<SORT_THREADS>(share.sum(cursors), total);
  for (u32 i = share.from; i < share.to; i++) {
    u32 size = cursors[i];
    cursors[i] = start;
    start += size;
  }
}

// Moves a tile into its buckets. Each cursor finishes at its bucket's end.
KERNEL(fill_buckets, SORT_THREADS, 2)(u32 *entries, u32 *cursors, const Digit *binned, const u32 *starts,
                                      const u32 *tile_ends, u32 bins, u32 fine) {
  Tile tile;
  if (!tile.find(starts, tile_ends, bins)) return;
  scatter(
      cursors + (tile.bin << fine), 1u << fine, [=](u32 i) { return tile.bucket(binned, i); },
      [=](u32 i) { return binned[tile.from + i].entry; }, [=](u32 bucket) { return low_bits(bucket, fine); },
      [=](u32 at, u32, u32 entry) { entries[at] = entry; });
}
