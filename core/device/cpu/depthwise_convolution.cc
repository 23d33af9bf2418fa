// Convolutions in which each channel has a filter of its own, computed directly along the channels.

#include <algorithm>
#include <vector>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/depthwise_runs.h"
#include "core/device/cpu/simd/fold.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cpu {
namespace {

using Kind = Convolution::Kind;
using Tap = DepthwiseRun::Tap;

constexpr int64_t kLeastChannels = 8;  // Fewer fill no vector.

// The kernel lists the taps of each position of each axis, so it leaves more than this to others.
constexpr int64_t kMostListedTaps = 1 << 16;

// Cells along one axis whose windows have the same taps.
struct Stretch {
  int64_t first;
  int64_t cells;
  std::vector<Tap> taps;  // Of the first, by rising source.
};

// A *cell* is one of y and a *source* one of x, but the other way round for the input's gradient.
class DepthwiseKernel : public CpuKernel {
 public:
  DepthwiseKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        kind_(convolution.kind),
        roles_(RolesOf(kind_)),
        channels_(convolution.groups),
        filter_elements_(OperandLayout(spec, roles_.w).elements()) {
    const bool is_turned = kind_ == Kind::kInputGradient;
    if (is_turned) std::swap(roles_.x, roles_.y);
    const Layout sources = Layout::Dense(DType::kFloat32, OperandLayout(spec, roles_.x).shape);
    const Layout cells = Layout::Dense(DType::kFloat32, OperandLayout(spec, roles_.y).shape);
    const Layout filter = Layout::Dense(DType::kFloat32, OperandLayout(spec, roles_.w).shape);
    const Window& window = convolution.window;
    for (int axis = 0; axis < std::ssize(window.size); ++axis) {
      std::vector<std::vector<Tap>>& positions = outer_axes_.emplace_back(cells.shape[axis + 1]);
      const int64_t ys = (is_turned ? sources : cells).shape[axis + 1];
      const int64_t xs = (is_turned ? cells : sources).shape[axis + 1];
      for (int64_t y = 0; y < ys; ++y) {
        for (int64_t tap = 0; tap < window.size[axis]; ++tap) {
          const int64_t x =
              y * window.strides[axis] + tap * window.dilations[axis] - window.padding_before[axis];
          if (x < 0 || x >= xs) continue;
          positions[is_turned ? x : y].push_back(
              {tap * filter.strides[axis], (is_turned ? y : x) * sources.strides[axis + 1]});
        }
      }
    }
    // Cells of x that are a stride apart have the same taps, at neighbouring cells of y.
    const int64_t period = is_turned ? window.strides.back() : 1;
    FindStretches(outer_axes_.back(), period);
    outer_axes_.pop_back();
    cell_step_ = period * channels_;
    source_step_ = (is_turned ? 1 : window.strides.back()) * channels_;
    image_elements_ = sources.strides[0];
    row_elements_ = cells.shape.rbegin()[1] * channels_;
    rows_ = cells.elements() / row_elements_;
    tasks_ = context.TaskCount(rows_, cells.elements() * (filter_elements_ / channels_ + 8));
    if (kind_ == Kind::kFilterGradient) {
      // Each task has sums of its own, which should be far fewer than its cells.
      tasks_ = std::clamp<int64_t>(cells.elements() / filter_elements_ / 16, 1, tasks_);
    }
  }

  int64_t workspace_bytes() const override {
    return kind_ == Kind::kFilterGradient ? tasks_ * filter_elements_ * int64_t{sizeof(float)} : 0;
  }

 private:
  void FindStretches(const std::vector<std::vector<Tap>>& positions, int64_t period) {
    for (int64_t phase = 0; phase < std::min<int64_t>(period, std::ssize(positions)); ++phase) {
      for (int64_t i = phase; i < std::ssize(positions); i += period) {
        if (i > phase && std::ranges::equal(positions[i], stretches_.back().taps, {}, &Tap::weight,
                                            &Tap::weight)) {
          ++stretches_.back().cells;
        } else {
          stretches_.push_back({i, 1, positions[i]});
        }
      }
    }
  }

  absl::Status Run(const LaunchArguments& arguments) override {
    const auto operand = [&](int i) { return static_cast<float*>(arguments.operands[i]); };
    const float* const source = operand(roles_.x);
    float* const sums = static_cast<float*>(arguments.workspace);
    context().pool().Run(tasks_, [&](int64_t task, int /*thread*/) {
      float* const own = kind_ == Kind::kFilterGradient ? sums + task * filter_elements_ : nullptr;
      if (own != nullptr) std::fill_n(own, filter_elements_, 0.0F);
      for (int64_t row = rows_ * task / tasks_; row < rows_ * (task + 1) / tasks_; ++row) {
        ForEachRun(row, [&](const DepthwiseRun& run, int64_t first) {
          float* const cells = operand(roles_.y) + row * row_elements_ + first * channels_;
          own != nullptr ? loops_.correlate(run, source, cells, own)
                         : loops_.convolve(run, source, operand(roles_.w), cells);
        });
      }
    });
    if (kind_ == Kind::kFilterGradient) {
      sum_.each_column(sums, filter_elements_, tasks_, filter_elements_, operand(roles_.w), false);
    }
    return absl::OkStatus();
  }

  using Taps = absl::InlinedVector<Tap, 64>;

  // Each of the `outer` taps with each of the `inner` ones.
  static Taps Combine(absl::Span<const Tap> outer, absl::Span<const Tap> inner) {
    Taps taps;
    for (const Tap& a : outer) {
      for (const Tap& b : inner) taps.push_back({a.weight + b.weight, a.source + b.source});
    }
    return taps;
  }

  // Calls `visit(run, first_cell)` for the runs of a row, which is a line along the last axis.
  template <typename Visitor>
  void ForEachRun(int64_t row, const Visitor& visit) const {
    Taps lines = {{0, 0}};
    for (auto axis = outer_axes_.rbegin(); axis != outer_axes_.rend(); ++axis) {
      lines = Combine((*axis)[row % axis->size()], lines);
      row /= std::ssize(*axis);
    }
    for (Tap& line : lines) line.source += row * image_elements_;
    for (const Stretch& stretch : stretches_) {
      const Taps taps = Combine(lines, stretch.taps);
      visit({taps, stretch.cells, channels_, source_step_, cell_step_}, stretch.first);
    }
  }

  DepthwiseLoops loops_ = FindDepthwiseLoops();
  Fold sum_ = FindFold(Combiner::kSum, DType::kFloat32);
  Kind kind_;
  ConvolutionRoles roles_;  // With the sources as x, and the cells as y.
  int64_t channels_;
  int64_t filter_elements_;
  std::vector<std::vector<std::vector<Tap>>> outer_axes_;  // The taps of each position of each.
  std::vector<Stretch> stretches_;                         // Of the last axis.
  int64_t cell_step_;
  int64_t source_step_;
  int64_t image_elements_;  // Of the sources.
  int64_t row_elements_;
  int64_t rows_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeDepthwiseKernel(const Convolution& convolution, const KernelSpec& spec,
                              Context& context) {
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Shape& x = OperandLayout(spec, roles.x).shape;
  const Shape& y = OperandLayout(spec, roles.y).shape;
  if (convolution.groups < kLeastChannels || x.back() != convolution.groups ||
      y.back() != x.back()) {
    return nullptr;
  }
  const Dims& size = convolution.window.size;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    if (std::max(x[axis + 1], y[axis + 1]) > kMostListedTaps / size[axis]) return nullptr;
  }
  return std::make_unique<DepthwiseKernel>(convolution, spec, context);
}

}  // namespace berth::cpu
