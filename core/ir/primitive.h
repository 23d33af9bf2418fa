#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/expression.h"
#include "core/tensor/layout.h"

// The operations that have device code. Every TensorFlow op is lowered to these and to views.
//
// Unless a primitive says otherwise:
//  - Operands are dense, aligned to their element size only, and never empty.
//  - Outputs are written whole, and overlap nothing else.
//  - Types are numeric or bool. Strings, which programs hold as ids, appear as int64.
//    Complex numbers appear only in a Map that copies, and as their parts by the time it is run.
//  - Equal operands give equal bits on one device, whatever their addresses.

namespace berth {

// Fusion keeps a primitive with a formula within these, so that kernel parameters stay under 4 KiB.
inline constexpr int kMaxMapOperands = 24;
inline constexpr int kMaxMapTerms = 192;

// Evaluates `expression` at every position. All operands have one shape, of any rank, and any
// strides; there may be no inputs. An output may have the address and layout of inputs: all inputs
// of a position are read before its outputs are written.
struct Map {
  Expression expression;
};

enum class Combiner : uint8_t {
  kSum,
  kProduct,
  kMin,      // NaN if any element is. On bools, "all".
  kMax,      // On bools, "any".
  kArgMin,   // Reduce only: the int64 row-major position of the first least element. NaN loses.
  kArgMax,   // Reduce only.
  kReplace,  // Scatter only: the last update wins.
};

// Evaluates `expression`, which has one result of a ComputeType, as Map does, and combines the
// values over the last `axes` axes. There is at least one input. The output has the leading axes.
// Float sums keep their precision over millions of elements (pairwise or blocked).
struct Reduce {
  Expression expression;
  Combiner combiner = Combiner::kSum;
  int axes = 1;
};

// Maps and Reduces over one shape as one launch, which reads each row from memory once. A *row* is
// the last `axes` axes, and has more than one element.
//
// The first results of `expression`, one for each combiner, are float32 and are combined over each
// row into *totals*. The expression reads total i as input number `inputs + i`, in terms after the
// result that makes it. Its other results go to the outputs. An output has the inputs' shape, and
// may then coincide with inputs as a Map's does. Or it is dense with the leading axes, and its
// result is the same all along a row. Each total counts as two of the kMaxMapOperands.
struct MapRows {
  Expression expression;
  std::vector<Combiner> combiners;  // kSum, kMin or kMax.
  int axes = 1;
};

// Inclusive running combination along the middle axis: [outer, n, inner] to the same shape, in a
// numeric ComputeType.
struct Scan {
  Combiner combiner = Combiner::kSum;
};

// a [batch..., m, k] times b [batch..., k, n] gives [batch..., m, n], all of one float type; halves
// accumulate in float32. The output's last axis has stride 1. Each of a and b is row-major or
// column-major in its last two axes, and the other stride of every matrix is at least its row or
// column length. Batch strides are arbitrary, and 0 for a broadcast input.
struct MatMul {
  // What then happens to each row of a float32 or float64 product that does not accumulate.
  enum class Epilogue : uint8_t {
    kNone,
    kBias,      // A third input [n] is added.
    kBiasRelu,  // The same, and negative sums become 0.
  };
  bool accumulate = false;  // Adds to the output instead of replacing it.
  Epilogue epilogue = Epilogue::kNone;
};

// How a window slides over 1 to 3 spatial axes. The sizes of the operands imply the padding after.
struct Window {
  Dims size;
  Dims strides;
  Dims dilations;
  Dims padding_before;  // Not negative.

  bool operator==(const Window&) const = default;
};

// Cross-correlation with zero padding, or one of its gradients, in one float type, over
//   x [batch, spatial..., in], w [window..., in / groups, out] and y [batch, spatial..., out].
// Output channel c belongs to group c / (out / groups). Halves accumulate in float32.
struct Convolution {
  enum class Kind : uint8_t {
    kForward,         // (x, w) gives y.
    kInputGradient,   // (dy, w) gives dx.
    kFilterGradient,  // (x, dy) gives dw.
  };
  Kind kind = Kind::kForward;
  Window window;
  int64_t groups = 1;
};

// Reduces windows of x [batch, spatial..., channels] to y, in float32 or float64. Padding is
// ignored, an average does not count it, and every window holds a real cell. Dilations are 1.
struct Pool {
  enum class Kind : uint8_t {
    kMax,              // x gives y.
    kAverage,          // x gives y.
    kMaxGradient,      // (x, dy) gives dx: each dy goes to the first greatest cell of its window.
    kAverageGradient,  // dy gives dx.
  };
  Kind kind = Kind::kMax;
  Window window;
};

// (source [outer, n, inner], int32 or int64 indices [m]) gives [outer, m, inner]. An index outside
// [0, n) gives zeros.
//
// With a third operand, weights [m, taps], there are m * taps indices, and each output row is the
// weighted sum of its taps' rows, in their order. All is then float32, and a tap outside is
// skipped.
struct Gather {};

// Combines (int32 or int64 indices [m], updates [m, inner]) into the rows of the output [n, inner],
// which keeps its other contents. Updates to one row apply in their order, though more than 255
// may be combined in fixed groups first. An index outside [0, n) is skipped. kReplace takes every
// type, the others a numeric ComputeType.
//
// A float32 sum may instead take (indices [m], source [k, inner], picks [m], weights [m]), which is
// a sparse matrix product: update i is row picks[i] of the source times weights[i], and adds
// nothing if there is no such row. Picks have the type of the indices.
struct Scatter {
  Combiner combiner = Combiner::kReplace;
};

// Stably sorts each row of [rows, n], a numeric ComputeType, and gives the first k <= n of each:
// (values [rows, k], their int64 positions [rows, k]). NaN is greatest, and -0 equals 0.
struct Sort {
  bool descending = false;
};

// The int64 positions [count] of the true elements of a bool [n], in order. The count is exact.
struct Compact {};

// TensorFlow's Philox streams. The input is a host uint64 [3]: the key, then the low and high
// halves of the counter. The output is [n].
struct Random {
  enum class Distribution : uint8_t {
    kUniform,          // Any float type, in [0, 1).
    kNormal,           // Any float type.
    kTruncatedNormal,  // Any float type.
    kBits,             // uint32 or uint64.
  };
  Distribution distribution = Distribution::kUniform;
};

// Reports a Fault (see device.h) at the first element of an int32 or int64 [n] that is outside
// [low, high). It has no output.
struct CheckRange {
  int64_t low = 0;
  int64_t high = 0;
};

using Primitive = std::variant<Map, Reduce, Scan, MatMul, Convolution, Pool, Gather, Scatter, Sort,
                               Compact, Random, CheckRange, MapRows>;

// The expression of a Map, Reduce or MapRows, else null.
const Expression* FormulaOf(const Primitive& primitive);
Expression* FormulaOf(Primitive& primitive);

// A primitive with the layouts of its operands: all that a device needs in order to make a kernel.
struct KernelSpec {
  Primitive primitive;
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;

  // Bit i is set if input i is in host memory, to be read during the launch and passed by value.
  // That holds for Random's input, and may hold for a uniform input of a formula.
  uint32_t host_inputs = 0;

  // Lets a float32 MatMul or Convolution round its inputs to 10 bits of mantissa.
  bool allow_tf32 = false;
};

// "matmul", "reduce sum of Mul(in0, in1)".
std::string PrimitiveString(const Primitive& primitive);

// "matmul from float32[2,3] float32[3,4] to float32[2,4]", with strides where they are not dense.
std::string SpecString(const KernelSpec& spec);

// Bytes that are equal exactly when the specs are, for use as a cache key.
std::string Fingerprint(const KernelSpec& spec);

}  // namespace berth
