// Ops that give each spatial axis in turn a new size: upsampling and adaptive averages.

#include <algorithm>
#include <cmath>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

constexpr int64_t kMostTaps = 1 << 22;

// The cells that a new cell is made of, with their weights.
using CellTaps = std::vector<std::pair<int64_t, double>>;

struct Stretch {
  int64_t from = 0;
  int64_t to = 0;
  float step = 0;  // Old cells for each new one. PyTorch picks cells with a float.
  double exact_step = 0;
  bool aligns_corners = false;

  int64_t Clamped(double cell) const {
    return static_cast<int64_t>(std::clamp(cell, 0.0, static_cast<double>(from - 1)));
  }
  double CenterOf(double cell) const {
    return aligns_corners ? cell * exact_step : (cell + 0.5) * exact_step - 0.5;
  }
};

using TapRule = CellTaps (*)(const Stretch& axis, int64_t cell);

CellTaps Nearest(const Stretch& axis, int64_t cell) {
  return {{axis.Clamped(std::floor(static_cast<float>(cell) * axis.step)), 1}};
}

CellTaps NearestExact(const Stretch& axis, int64_t cell) {
  return {{axis.Clamped(std::floor((static_cast<float>(cell) + 0.5F) * axis.step)), 1}};
}

CellTaps Linear(const Stretch& axis, int64_t cell) {
  if (axis.from == axis.to) return {{cell, 1}};
  const double center = std::max(axis.CenterOf(static_cast<double>(cell)), 0.0);
  const double low = std::floor(center);
  return {{axis.Clamped(low), 1 - (center - low)}, {axis.Clamped(low + 1), center - low}};
}

CellTaps Cubic(const Stretch& axis, int64_t cell) {
  constexpr double kA = -0.75;
  const double center = axis.CenterOf(static_cast<double>(cell));
  CellTaps taps;
  for (const double offset : {-1, 0, 1, 2}) {
    const double place = std::floor(center) + offset;
    const double d = std::abs(center - place);
    taps.emplace_back(axis.Clamped(place), d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1
                                                  : kA * (((d - 5) * d + 8) * d - 4));
  }
  return taps;
}

CellTaps Area(const Stretch& axis, int64_t cell) {
  const int64_t start = cell * axis.from / axis.to;
  const int64_t end = ((cell + 1) * axis.from + axis.to - 1) / axis.to;
  CellTaps taps;
  for (int64_t old = start; old < end; ++old)
    taps.emplace_back(old, 1 / static_cast<double>(end - start));
  return taps;
}

Value WeighCells(AtenOp& op, const Value& x, int64_t axis, const std::vector<CellTaps>& cells) {
  const int64_t width = std::ssize(std::ranges::max(cells, {}, &CellTaps::size));
  const Shape shape = {std::ssize(cells), width};
  if (!op.Require(NumElements(shape) <= 4 * kMostTaps, "the sizes differ too much")) return x;
  const HostTensor indices(DType::kInt64, shape);
  const HostTensor weights(x.dtype(), shape);
  std::ranges::fill(indices.values<int64_t>(), -1);
  for (int64_t cell = 0; cell < shape[0]; ++cell) {
    for (int64_t at = cell * width; const auto& [index, weight] : cells[cell]) {
      indices.values<int64_t>()[at] = index;
      weights.SetDouble(at++, weight);
    }
  }
  Builder& builder = op.builder();
  if (x.dtype() == DType::kFloat32) {
    return TakeWeighted(x, builder.Constant(indices), builder.Constant(weights), axis);
  }
  Shape spread = shape;
  spread.resize(x.rank() + 1 - axis, 1);
  return Sum(Take(x, builder.Constant(indices), axis) * Reshape(builder.Constant(weights), spread),
             {axis + 1});
}

Stretch StretchOf(AtenOp& op, int64_t from, int64_t to, int axes, int i) {
  const std::string name =
      axes == 1 ? "scales" : absl::StrCat("scales_", std::string(1, "dhw"[3 - axes + i]));
  const double scale = op.Constant(name).value_or(0);
  const bool aligns_corners = op.Bool("align_corners");
  double step = scale > 1e-9 ? 1 / scale : static_cast<double>(from) / static_cast<double>(to);
  if (aligns_corners)
    step = to > 1 ? static_cast<double>(from - 1) / static_cast<double>(to - 1) : 0;
  return {from, to, static_cast<float>(step), step, aligns_corners};
}

// The gradient goes the other way with the same weights.
Value Resample(AtenOp& op, int axes, TapRule rule, bool is_gradient) {
  const Value given = op.Tensor(is_gradient ? "grad_output" : "self");
  const Shape& shape = op.result().shape;
  const int rank = given.rank();
  if (!op.Require(rank > axes && rank == std::ssize(shape), "the dimensions do not match"))
    return given;
  const int first = rank - axes - 1;  // Once the channels are last.
  Value x =
      Cast(MoveAxis(given, first, rank - 1), IsFloat(op.wide()) ? op.wide() : DType::kFloat32);
  for (int i = 0; i < axes && op.ok(); ++i) {
    const int64_t has = x.dim(first + i);
    const int64_t wants = shape[first + 1 + i];
    if (!op.Require(std::min(has, wants) > 0 && has + wants <= kMostTaps,
                    "a spatial size must be from 1 to 2^21")) {
      break;
    }
    const Stretch axis =
        is_gradient ? StretchOf(op, wants, has, axes, i) : StretchOf(op, has, wants, axes, i);
    std::vector<CellTaps> cells(wants);
    for (int64_t cell = 0; cell < axis.to; ++cell) {
      for (const auto& [old, weight] : rule(axis, cell)) {
        cells[is_gradient ? old : cell].emplace_back(is_gradient ? cell : old, weight);
      }
    }
    x = WeighCells(op, x, first + i, cells);
  }
  return MoveAxis(IsFloat(op.wide()) ? x : Unary(ScalarOp::kRint, x), rank - 1, first);
}

}  // namespace

void AddAtenResampling(AtenTable& ops) {
  const auto add = [&](std::string_view family, int axes, TapRule rule) {
    const std::string name = absl::StrCat(family, axes, "d");
    ops.Add(name, [=](AtenOp& op) { return Resample(op, axes, rule, false); });
    ops.Add(name + "_backward", [=](AtenOp& op) { return Resample(op, axes, rule, true); });
  };
  for (const int axes : {1, 2, 3}) {
    add("upsample_nearest", axes, Nearest);
    add("_upsample_nearest_exact", axes, NearestExact);
  }
  add("upsample_linear", 1, Linear);
  add("upsample_bilinear", 2, Linear);
  add("upsample_trilinear", 3, Linear);
  add("upsample_bicubic", 2, Cubic);
  add("_adaptive_avg_pool", 2, Area);
  add("_adaptive_avg_pool", 3, Area);
}

}  // namespace berth
