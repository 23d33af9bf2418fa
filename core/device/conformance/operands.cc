#include "core/device/conformance/operands.h"

#include <iterator>
#include <limits>

#include "core/ir/reference/scalar_function.h"

namespace berth::conformance {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kMin32 = std::numeric_limits<int32_t>::min();
constexpr int64_t kMin64 = std::numeric_limits<int64_t>::min();

constexpr double kFloatEdges[] = {
    0,    -0.0,  1,     -1,     0.5,    -0.5,  1.5,    2.5,   -2.5,      2,          -2,    3,
    -3,   0.999, 1.001, 1e-3,   -1e-3,  1e-10, -1e-10, 1e-30, 7.25,      -9.5,       20,    -20,
    80,   -80,   88.5,  100,    -110,   255.5, 705,    -800,  4e4,       65504,      65520, 1e9,
    -1e9, 3e9,   -3e9,  0x1p31, 0x1p63, 1e19,  3e38,   -3e38, kInfinity, -kInfinity, kNan};

constexpr int64_t kIntegerEdges[] = {0,
                                     1,
                                     -1,
                                     2,
                                     -2,
                                     3,
                                     -3,
                                     5,
                                     7,
                                     -7,
                                     10,
                                     30,
                                     31,
                                     32,
                                     33,
                                     63,
                                     64,
                                     65,
                                     100,
                                     -100,
                                     127,
                                     128,
                                     -128,
                                     -129,
                                     255,
                                     256,
                                     2049,
                                     32767,
                                     32768,
                                     -32768,
                                     65535,
                                     65536,
                                     16777217,
                                     -16777217,
                                     123456789,
                                     -kMin32 - 1,
                                     -kMin32,
                                     kMin32,
                                     kMin32 + 1,
                                     kMin32 - 1,
                                     0xffffffff,
                                     0x100000000,
                                     0x20000000000001,
                                     -0x123456789abcdef,
                                     -(kMin64 + 1),
                                     kMin64,
                                     kMin64 + 1};

static_assert(std::size(kFloatEdges) == kEdgeCount && std::size(kIntegerEdges) == kEdgeCount);

uint64_t FromDouble(double value, DType dtype) {
  return CastWord(ToWord(value), DType::kFloat64, dtype);
}

// A value in [0, 1) that looks unrelated to those of other seeds and indices.
double Noise(uint64_t seed, uint64_t index) {
  uint64_t bits = (seed << 32) + index;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U + 1;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

}  // namespace

uint64_t CastWord(uint64_t value, DType from, DType to) {
  return FindScalarFunction(ScalarOp::kCast, from, to)(value, 0, 0);
}

Fill Reals(double low, double high) {
  return [=](DType dtype, uint64_t seed, int64_t index) {
    return FromDouble(low + (high - low) * Noise(seed, index), dtype);
  };
}

Fill Integers(int64_t low, int64_t high) {
  return [=](DType dtype, uint64_t seed, int64_t index) {
    const auto offset = static_cast<int64_t>(Noise(seed, index) * (high - low + 1));
    return CastWord(low + offset, DType::kInt64, dtype);
  };
}

Fill Cycle(std::vector<double> values) {
  return [values = std::move(values)](DType dtype, uint64_t /*seed*/, int64_t index) {
    return FromDouble(values[index % values.size()], dtype);
  };
}

Fill Edges() {
  return [](DType dtype, uint64_t /*seed*/, int64_t index) {
    return IsFloat(dtype) ? FromDouble(kFloatEdges[index % kEdgeCount], dtype)
                          : CastWord(kIntegerEdges[index % kEdgeCount], DType::kInt64, dtype);
  };
}

Layout Permuted(DType dtype, const Shape& shape, const Dims& order) {
  Layout layout = Dense(dtype, shape);
  int64_t stride = 1;
  for (int i = layout.rank() - 1; i >= 0; --i) {
    layout.strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return layout;
}

int32_t ExpressionBuilder::Constant(DType dtype, double value) {
  return expression_.Add({ScalarOp::kConstant, dtype, {}, FromDouble(value, dtype)});
}

int32_t ExpressionBuilder::Apply(ScalarOp op, int32_t x, int32_t y, int32_t z) {
  const DType dtype = expression_.terms[op == ScalarOp::kSelect ? y : x].dtype;
  return expression_.Add({op, IsComparison(op) ? DType::kBool : dtype, {x, y, z}});
}

}  // namespace berth::conformance
