#include <cmath>

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum DType;

struct Sizes {
  int64_t m;
  int64_t k;
  int64_t n;
};

// A matrix with `gap` unused elements after each row, or each column if it is column-major.
Layout Matrix(DType dtype, int64_t rows, int64_t columns, bool column_major, int64_t gap) {
  return {dtype, {rows, columns}, column_major ? Dims{1, rows + gap} : Dims{columns + gap, 1}};
}

// Whole numbers keep every order of summation exact.
absl::Status CheckExact(Device& device, const Layout& a, const Layout& b, const Layout& c,
                        bool accumulate) {
  Trial trial{{MatMul{accumulate}, {a, b}, {c}}, {Integers(-3, 3), Integers(-3, 3)}};
  if (accumulate) trial.fills.push_back(Integers(-9, 9));
  return Check(device, trial);
}

// Every pair of orders, half of them accumulating and half with gaps.
absl::Status CheckOrders(Device& device, DType dtype, Sizes sizes, int turn) {
  const auto [m, k, n] = sizes;
  for (int orders = 0; orders < 4; ++orders) {
    const int variant = (orders + turn) % 4;
    const int64_t gap = variant / 2 * 3;
    BERTH_RETURN_IF_ERROR(CheckExact(device, Matrix(dtype, m, k, orders / 2 != 0, gap),
                                     Matrix(dtype, k, n, orders % 2 != 0, gap),
                                     Matrix(dtype, m, n, false, gap), variant % 2 != 0));
  }
  return absl::OkStatus();
}

absl::Status Shapes(Device& device) {
  constexpr Sizes kSizes[] = {{1, 1, 1},      {1, 300, 1},    {1, 70, 130},  {130, 70, 1},
                              {9, 1, 21},     {2, 3, 5},      {3, 17, 47},   {4, 128, 64},
                              {5, 33, 100},   {7, 64, 10},    {16, 344, 96}, {33, 600, 35},
                              {530, 4, 400},  {4, 700, 1100}, {13, 2100, 9}, {131, 290, 150},
                              {1, 1030, 270}, {20, 3000, 24}};
  int turn = 0;
  for (const Sizes& sizes : kSizes) {
    BERTH_RETURN_IF_ERROR(CheckOrders(device, kFloat32, sizes, turn++));
  }
  return absl::OkStatus();
}

absl::Status Types(Device& device) {
  int turn = 0;
  for (const DType dtype : {kFloat64, kFloat16, kBfloat16}) {
    for (const Sizes& sizes : {Sizes{1, 5, 1}, Sizes{5, 70, 33}, Sizes{50, 300, 41}}) {
      BERTH_RETURN_IF_ERROR(CheckOrders(device, dtype, sizes, turn++));
    }
  }
  return absl::OkStatus();
}

absl::Status Batches(Device& device) {
  for (const DType dtype : {kFloat32, kFloat16}) {
    const Layout a = Dense(dtype, {3, 4, 20, 16});
    const Layout b = Dense(dtype, {3, 4, 16, 24});
    const Layout c = Dense(dtype, {3, 4, 20, 24});
    const Layout operands[][3] = {
        {a, b, c},
        {a, {dtype, b.shape, {0, 0, 24, 1}}, c},
        {{dtype, a.shape, {320, 0, 1, 20}}, {dtype, b.shape, {0, -384, 24, 1}}, c},
        {Permuted(dtype, a.shape, {0, 2, 1, 3}), Permuted(dtype, b.shape, {0, 3, 1, 2}),
         Permuted(dtype, c.shape, {0, 2, 1, 3})},
        {Dense(dtype, {5, 70, 64}), Dense(dtype, {5, 64, 80}), Dense(dtype, {5, 70, 80})}};
    for (const auto& [left, right, product] : operands) {
      BERTH_RETURN_IF_ERROR(CheckExact(device, left, right, product, false));
      BERTH_RETURN_IF_ERROR(CheckExact(device, left, right, product, true));
    }
  }
  return absl::OkStatus();
}

absl::Status Epilogues(Device& device) {
  for (const auto epilogue : {MatMul::Epilogue::kBias, MatMul::Epilogue::kBiasRelu}) {
    const auto check = [&](const Layout& a, const Layout& b, const Layout& c) {
      const Layout bias = Dense(c.dtype, {c.shape.back()});
      return Check(device, {{MatMul{.epilogue = epilogue}, {a, b, bias}, {c}},
                            {Integers(-3, 3), Integers(-3, 3), Integers(-9, 9)}});
    };
    for (const DType dtype : {kFloat32, kFloat64}) {
      for (const auto& [m, k, n] : {Sizes{1, 5, 1}, Sizes{5, 70, 33}, Sizes{40, 64, 600}}) {
        BERTH_RETURN_IF_ERROR(check(Matrix(dtype, m, k, false, 0), Matrix(dtype, k, n, m == 5, 0),
                                    Matrix(dtype, m, n, false, 3)));
      }
      const Layout square = Dense(dtype, {32, 32});
      BERTH_RETURN_IF_ERROR(Check(
          device, {{MatMul{.epilogue = epilogue}, {square, square, Dense(dtype, {32})}, {square}},
                   {Integers(-3, 3), Integers(-3, 3), Cycle({NAN, -INFINITY, 1})}}));
      BERTH_RETURN_IF_ERROR(check(Dense(dtype, {3, 2, 9, 16}),
                                  {dtype, {3, 2, 16, 24}, {384, 0, 24, 1}},
                                  Dense(dtype, {3, 2, 9, 24})));
    }
  }
  return absl::OkStatus();
}

// Fails a device that multiplies in less than the operands' precision, or that skips zeros.
absl::Status Precision(Device& device) {
  for (const DType dtype : kFloatTypes) {
    const KernelSpec spec{
        MatMul{}, {Dense(dtype, {40, 256}), Dense(dtype, {256, 48})}, {Dense(dtype, {40, 48})}};
    BERTH_RETURN_IF_ERROR(
        Check(device, {spec, {Reals(-1, 1), Reals(-1, 1)}, {.epsilons = 16, .magnitude = 8}}));
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {Cycle({0}), Cycle({1, 2, INFINITY, NAN})}}));
  }
  return absl::OkStatus();
}

// A triangle of zeros, which a device may skip, but not where it meets an infinity.
absl::Status Triangles(Device& device) {
  constexpr int64_t kSide = 300;
  for (int variant = 0; variant < 8; ++variant) {
    const Fill triangle = [variant](DType dtype, uint64_t seed, int64_t index) -> uint64_t {
      const bool is_zero = (index / kSide < index % kSide) == (variant % 2 == 0);
      return is_zero ? 0 : Integers(-3, 3)(dtype, seed, index);
    };
    const Fill factors = [variant](DType dtype, uint64_t seed, int64_t index) {
      const bool is_infinite = variant >= 4 && index % 9001 == 200;
      return (is_infinite ? Cycle({INFINITY}) : Integers(-3, 3))(dtype, seed, index);
    };
    const Layout a = Matrix(kFloat32, kSide, kSide, variant / 2 % 2 != 0, 0);
    const KernelSpec spec{
        MatMul{}, {a, Dense(kFloat32, {kSide, 40})}, {Dense(kFloat32, {kSide, 40})}};
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {triangle, factors}}));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> MatMulCases() {
  return {{"MatMulShapes", Shapes},       {"MatMulTypes", Types},
          {"MatMulBatches", Batches},     {"MatMulEpilogues", Epilogues},
          {"MatMulTriangles", Triangles}, {"MatMulPrecision", Precision}};
}

}  // namespace berth::conformance
