#pragma once

// What the host passes to kernels by value. NVRTC embeds this file, so it includes nothing.

namespace berth::cuda {

using Int64 = long long;
using Uint64 = unsigned long long;

inline constexpr int kWarpThreads = 32;
inline constexpr int kMaxBlockThreads = 256;

// How many neighboring elements a thread moves at once.
inline constexpr int kPacketWidth = 4;

// How the threads of a block share the rows of a reduction. All three are powers of two.
struct Teams {
  int members;    // The threads that combine one row.
  int spacing;    // The distance between two members, in threads.
  int per_block;  // The rows of a block.
};

struct ReduceParameters {
  Teams teams;
  Int64 rows;
  Int64 splits;  // How many blocks share a row. With more than one, they write partial results.
};

struct ScanParameters {
  Int64 outer;
  Int64 length;
  Int64 inner;
  Int64 chunk_length;
  Int64 chunks;
  int lanes;  // The threads that scan one chunk: one, or a whole warp.
};

// For Gather and Scatter: `count` indices into [outer, rows, inner].
struct IndexingParameters {
  Int64 outer;
  Int64 rows;
  Int64 inner;
  Int64 count;
  Int64 source_rows = 0;  // Of a weighted Scatter.
};

struct TapCount {
  Int64 taps;
};

struct SortParameters {
  Int64 rows;
  Int64 length;
  Int64 kept;
  bool descending;
};

// A warp keeps the best of each chunk of this many elements of a row.
inline constexpr int kSelectionChunk = 1024;

// How much of a row that leaves.
constexpr Int64 SelectedLength(const SortParameters& p) {
  const Int64 rest = p.length % kSelectionChunk;
  return p.length / kSelectionChunk * p.kept + (rest < p.kept ? rest : p.kept);
}

// For a Scatter's sorted updates: a stretch of one row's updates is combined by a thread of its
// own.
struct StretchParameters {
  Int64 length;
  Int64 count;  // 0 if there are no such partial results.
};

// The elements of a Compact's mask that one thread reads.
inline constexpr int kCompactChunk = 32;

struct CompactParameters {
  Int64 length;
  Int64 count;
};

struct RandomParameters {
  Int64 count;
};

struct CheckParameters {
  Int64 length;
  Int64 low;
  Int64 high;
  Int64 tag;
  Int64 candidates;  // How many positions an earlier launch has proposed, or 0 to try them all.
};

// A Fault, in pinned host memory.
struct FaultReport {
  Int64 raised;
  Int64 tag;
  Int64 position;
  Int64 value;
};

// One of the three spatial axes of a convolution or a pool. Absent axes have size 1.
struct WindowAxis {
  Int64 input;
  Int64 output;
  Int64 size;
  Int64 stride;
  Int64 dilation;
  Int64 padding;
};

struct WindowParameters {
  Int64 batch;
  WindowAxis axes[3];
  Int64 channels;  // Of x.
};

// A batch of patches, one for each of some consecutive cells of y.
struct PatchParameters {
  WindowParameters window;
  Int64 groups;
  Int64 depth;  // The channels of x in one group.
  Int64 first_output_cell;
  Int64 patches;
  Int64 first_input_cell;  // Of the first image that they touch.
  Int64 threads;
};

}  // namespace berth::cuda
