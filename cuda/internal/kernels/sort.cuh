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

// Turns bin sizes into their starts, in both `cursors` and `starts`, and
// numbers the tiles of the second pass. Runs as one block.
KERNEL(scan_bins, SORT_THREADS)(u32 *cursors, u32 *starts, u32 *tile_ends, u32 bins) {
  const u32 each = (bins + SORT_THREADS - 1) / SORT_THREADS;
  const u32 from = min(threadIdx.x * each, bins), to = min(from + each, bins);
  u32 digits = 0, tiles = 0, all_digits, all_tiles;
  for (u32 i = from; i < to; i++) {
    digits += cursors[i];
    tiles += (cursors[i] + SORT_TILE - 1) / SORT_TILE;
  }
  digits = block_prefix<SORT_THREADS>(digits, all_digits);
  tiles = block_prefix<SORT_THREADS>(tiles, all_tiles);
  for (u32 i = from; i < to; i++) {
    u32 size = cursors[i];
    cursors[i] = starts[i] = digits;
    digits += size;
    tile_ends[i] = tiles += (size + SORT_TILE - 1) / SORT_TILE;
  }
  if (threadIdx.x == 0) starts[bins] = all_digits;
}

INLINE void clear_counters(u32 *counters, u32 n) {
  for (u32 i = threadIdx.x; i < n; i += SORT_THREADS) counters[i] = 0;
  __syncthreads();
}

// Exchanges the block's count of each key for the start of a range that long.
INLINE void claim_ranges(u32 *counters, u32 *cursors, u32 n) {
  __syncthreads();
  for (u32 i = threadIdx.x; i < n; i += SORT_THREADS)
    if (counters[i]) counters[i] = atomicAdd(&cursors[i], counters[i]);
  __syncthreads();
}

// Moves a tile of window blockIdx.y into its bins. Term t has the point
// slots[t], or first_slot + t without a list.
KERNEL(fill_bins, SORT_THREADS, 2)(Digit *binned, u32 *cursors, const u32 *digits, const u32 *slots,
                                   u32 first_slot, u32 bound, u32 copies, u32 spacing, u32 sets, u32 fine) {
  __shared__ u32 counters[MAX_BINS];
  const Windows w(spacing, sets);
  const u32 copy = blockIdx.y / sets, set = blockIdx.y % sets;
  const u32 first_bin = w.first_bucket(set) >> fine, bins = 1u << (w.bits(set) - 1 - fine);
  const u32 first = blockIdx.x * SORT_TILE + threadIdx.x;
  clear_counters(counters, bins);

  u32 digit[SORT_EACH], rank[SORT_EACH];
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) {
    u32 t = first + i * SORT_THREADS;
    digit[i] = t < bound ? digits[(u64)blockIdx.y * bound + t] : NONE;
  }
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (digit[i] != NONE) rank[i] = atomicAdd(&counters[((digit[i] & ~SIGN) >> fine) - first_bin], 1);
  claim_ranges(counters, cursors + first_bin, bins);

  UNROLL for (u32 i = 0; i < SORT_EACH; i++) {
    if (digit[i] == NONE) continue;
    u32 t = first + i * SORT_THREADS, bucket = digit[i] & ~SIGN;
    u32 point = (slots ? slots[t] : first_slot + t) * copies + copy;
    binned[counters[(bucket >> fine) - first_bin] + rank[i]] = {bucket, point | (digit[i] & SIGN)};
  }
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

  INLINE void load(Digit *mine, const Digit *binned) const {
    UNROLL for (u32 i = 0; i < SORT_EACH; i++) {
      u32 at = from + i * SORT_THREADS + threadIdx.x;
      mine[i] = at < to ? binned[at] : Digit{NONE, 0};
    }
  }
};

// Adds each bucket's size to `sizes`, which starts as zeros.
KERNEL(count_buckets, SORT_THREADS)(u32 *sizes, const Digit *binned, const u32 *starts, const u32 *tile_ends,
                                    u32 bins, u32 fine) {
  __shared__ u32 counters[1 << MAX_FINE];
  Tile tile;
  if (!tile.find(starts, tile_ends, bins)) return;
  Digit mine[SORT_EACH];
  tile.load(mine, binned);
  clear_counters(counters, 1u << fine);
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (mine[i].bucket != NONE) atomicAdd(&counters[low_bits(mine[i].bucket, fine)], 1);
  __syncthreads();
  for (u32 i = threadIdx.x; i < 1u << fine; i += SORT_THREADS)
    if (counters[i]) atomicAdd(&sizes[(tile.bin << fine) + i], counters[i]);
}

// Turns the bucket sizes of bin blockIdx.x into their starts.
KERNEL(scan_buckets, SORT_THREADS)(u32 *cursors, const u32 *starts, u32 fine) {
  const u32 n = 1u << fine, each = (n + SORT_THREADS - 1) / SORT_THREADS;
  const u32 from = min(threadIdx.x * each, n), to = min(from + each, n);
  cursors += blockIdx.x << fine;
  u32 sum = 0, total;
  for (u32 i = from; i < to; i++) sum += cursors[i];
  sum = starts[blockIdx.x] + block_prefix<SORT_THREADS>(sum, total);
  for (u32 i = from; i < to; i++) {
    u32 size = cursors[i];
    cursors[i] = sum;
    sum += size;
  }
}

// Moves a tile into its buckets. Each cursor finishes at its bucket's end.
KERNEL(fill_buckets, SORT_THREADS, 2)(u32 *entries, u32 *cursors, const Digit *binned, const u32 *starts,
                                      const u32 *tile_ends, u32 bins, u32 fine) {
  __shared__ u32 counters[1 << MAX_FINE];
  Tile tile;
  if (!tile.find(starts, tile_ends, bins)) return;
  Digit mine[SORT_EACH];
  tile.load(mine, binned);
  clear_counters(counters, 1u << fine);

  // The bucket's high bits are the bin's, so the rank can take their place.
  UNROLL for (u32 i = 0; i < SORT_EACH; i++) {
    if (mine[i].bucket == NONE) continue;
    u32 key = low_bits(mine[i].bucket, fine);
    mine[i].bucket = key | atomicAdd(&counters[key], 1) << MAX_FINE;
  }
  claim_ranges(counters, cursors + (tile.bin << fine), 1u << fine);
  UNROLL for (u32 i = 0; i < SORT_EACH; i++)
    if (mine[i].bucket != NONE)
      entries[counters[low_bits(mine[i].bucket, MAX_FINE)] + (mine[i].bucket >> MAX_FINE)] = mine[i].entry;
}
