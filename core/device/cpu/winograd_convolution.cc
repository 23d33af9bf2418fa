// Convolutions with 3 by 3 filters that move by one cell, as 16 matrix products over tiles of 2 by
// 2 results. Each result still depends on its own window alone.

#include <algorithm>
#include <array>

#include "core/device/cpu/gemm.h"
#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/fold.h"
#include "core/device/cpu/simd/winograd_transforms.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cpu {
namespace {

constexpr int kPlanes = 16;

// Fewer tiles do not pay for transforming the filter, and larger filters take too much workspace.
constexpr int64_t kLeastTiles = 32;
constexpr int64_t kMostFilterPlane = 512 * 1024;

// Tiles are transformed this many at a time. A thread works alone on no fewer than half.
constexpr int64_t kChunkTiles = 192;

// Each part of a filter's gradient has sums of its own only if a plane of those is this small.
constexpr int64_t kMostOwnSums = 128 * 128;

// An image [batch, rows, columns, channels] as squares that start at every other cell.
struct TiledImage {
  // The cells of a square, with `outside` for those that the image lacks.
  template <int kSide>
  std::array<float*, size_t{kSide} * kSide> CellsOf(int64_t tile, float* outside) const {
    const int64_t left = tile % tile_columns * 2 - padding[1];
    const int64_t top = tile / tile_columns % tile_rows * 2 - padding[0];
    float* const image = data + tile / tile_columns / tile_rows * shape[1] * shape[2] * shape[3];
    std::array<float*, size_t{kSide} * kSide> cells{};
    auto cell = cells.begin();
    for (int64_t row = top; row < top + kSide; ++row) {
      for (int64_t column = left; column < left + kSide; ++column) {
        const bool is_inside = row >= 0 && row < shape[1] && column >= 0 && column < shape[2];
        *cell++ = is_inside ? image + (row * shape[2] + column) * shape[3] : outside;
      }
    }
    return cells;
  }

  int64_t channels() const { return shape[3]; }

  Shape shape;
  std::array<int64_t, 2> padding;
  int64_t tile_rows;
  int64_t tile_columns;
  float* data = nullptr;
};

// One cache line more keeps the planes in different cache sets.
int64_t PlaneStride(int64_t elements) { return RoundUp(elements, 32) + 16; }

// The input's gradient is a convolution too, from dy with the filter turned about. So `wide_` is
// the image of 4 by 4 squares, and `narrow_` that of 2 by 2.
//
// With enough tiles, each thread takes a part of them. Otherwise all share each stage of one part.
class WinogradKernel : public CpuKernel {
 public:
  WinogradKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context), kind_(convolution.kind), roles_(RolesOf(kind_)) {
    const bool is_turned = kind_ == Kind::kInputGradient;
    const Shape& result = OperandLayout(spec, is_turned ? roles_.x : roles_.y).shape;
    const Dims& padding = convolution.window.padding_before;
    wide_ = narrow_ = {result, {0, 0}, CeilDiv(result[1], 2), CeilDiv(result[2], 2)};
    wide_.shape = OperandLayout(spec, is_turned ? roles_.y : roles_.x).shape;
    for (int i = 0; i < 2; ++i) wide_.padding[i] = is_turned ? 2 - padding[i] : padding[i];
    tiles_ = result[0] * wide_.tile_rows * wide_.tile_columns;
    filter_plane_ = wide_.channels() * narrow_.channels();

    const int threads = context.pool().threads();
    const bool has_large_sums = kind_ == Kind::kFilterGradient && filter_plane_ > kMostOwnSums;
    parts_ = tiles_ < threads * kChunkTiles / 2 || has_large_sums ? 1 : threads;
    const int64_t part_tiles = CeilDiv(tiles_, parts_);
    chunk_ =
        CeilDiv(part_tiles, std::max<int64_t>((part_tiles + kChunkTiles / 2) / kChunkTiles, 1));
    filter_stride_ = PlaneStride(filter_plane_);
    wide_stride_ = PlaneStride(chunk_ * wide_.channels());
    narrow_stride_ = PlaneStride(chunk_ * narrow_.channels());
  }

  // The transforms take time by the channel, and the products by the pair of channels.
  bool Pays() const {
    return tiles_ >= kLeastTiles && filter_plane_ <= kMostFilterPlane &&
           filter_plane_ >= gemm_.column_multiple() * (wide_.channels() + narrow_.channels()) &&
           std::min(narrow_.shape[1], narrow_.shape[2]) >= 4;
  }

  int64_t workspace_bytes() const override {
    return (zeros_elements() + filters_elements() + parts_ * chunk_elements()) * sizeof(float);
  }

 private:
  using Kind = Convolution::Kind;

  // What one part works with.
  struct Stage {
    const TiledImage& wide;
    const TiledImage& narrow;
    float* zeros;
    float* filters;  // The transformed filter, or the sums of its gradient.
    float* wide_planes;
    float* narrow_planes;
    int thread;
  };

  int64_t zeros_elements() const {
    return RoundUp(std::max(wide_.channels(), narrow_.channels()), 16);
  }
  int64_t filters_elements() const {
    return (kind_ == Kind::kFilterGradient ? parts_ : 1) * kPlanes * filter_stride_;
  }
  int64_t chunk_elements() const { return kPlanes * (wide_stride_ + narrow_stride_); }

  absl::Status Run(const LaunchArguments& arguments) override {
    const auto operand = [&](int i) { return static_cast<float*>(arguments.operands[i]); };
    const bool is_turned = kind_ == Kind::kInputGradient;
    TiledImage wide = wide_;
    TiledImage narrow = narrow_;
    wide.data = operand(is_turned ? roles_.y : roles_.x);
    narrow.data = operand(is_turned ? roles_.x : roles_.y);
    float* const zeros = static_cast<float*>(arguments.workspace);
    float* const filters = std::fill_n(zeros, zeros_elements(), 0.0F);

    if (kind_ != Kind::kFilterGradient) {
      ForEachFilterRange(operand(roles_.w), [&](float* const* taps, int64_t first, int64_t count) {
        transforms_.filter(taps, count, filters + first, filter_stride_);
      });
    }
    const auto run_part = [&](int64_t part, int thread) {
      float* const planes = filters + filters_elements() + part * chunk_elements();
      const int64_t own_sums = kind_ == Kind::kFilterGradient ? part * kPlanes * filter_stride_ : 0;
      const Stage stage = {
          wide, narrow, zeros, filters + own_sums, planes, planes + kPlanes * wide_stride_, thread};
      const int64_t start = tiles_ * part / parts_;
      const int64_t end = tiles_ * (part + 1) / parts_;
      for (int64_t first = start; first < end; first += chunk_) {
        RunChunk(stage, first, std::min(chunk_, end - first), first > start);
      }
    };
    parts_ == 1 ? run_part(0, 0) : context().pool().Run(parts_, run_part);
    if (kind_ == Kind::kFilterGradient) {
      ForEachFilterRange(operand(roles_.w), [&](float* const* taps, int64_t first, int64_t count) {
        for (int64_t plane = kPlanes; plane < parts_ * kPlanes; ++plane) {
          sum_.Merge(filters + plane * filter_stride_ + first, count,
                     filters + plane % kPlanes * filter_stride_ + first);
        }
        transforms_.filter_gradient(filters + first, filter_stride_, count, taps);
      });
    }
    return absl::OkStatus();
  }

  // Calls `body(taps, first, count)` for ranges of a plane, on all threads.
  template <typename Body>
  void ForEachFilterRange(float* w, const Body& body) const {
    const int64_t lines = CeilDiv(filter_plane_, 16);
    context().ForEachRange(
        lines, context().TaskCount(lines, filter_plane_ * 25 * sizeof(float) * kByteWork),
        [&](int64_t first, int64_t last) {
          std::array<float*, 9> taps{};
          for (int i = 0; i < 9; ++i) taps[i] = w + i * filter_plane_ + first * 16;
          if (kind_ == Kind::kInputGradient) std::ranges::reverse(taps);
          body(taps.data(), first * 16, std::min(last * 16, filter_plane_) - first * 16);
        });
  }

  // Calls `body(i, thread)` for each i below `count`, on the threads that the part has.
  template <typename Body>
  void ForEach(const Stage& stage, int64_t count, const Body& body) const {
    if (parts_ == 1) return context().pool().Run(count, body);
    for (int64_t i = 0; i < count; ++i) body(i, stage.thread);
  }

  void RunChunk(const Stage& stage, int64_t first, int64_t tiles, bool is_later) const {
    const int64_t in = wide_.channels();
    const int64_t out = narrow_.channels();
    ForEach(stage, tiles, [&](int64_t i, int /*thread*/) {
      transforms_.image(stage.wide.CellsOf<4>(first + i, stage.zeros).data(), in,
                        stage.wide_planes + i * in, wide_stride_);
      if (kind_ != Kind::kFilterGradient) return;
      transforms_.result_gradient(stage.narrow.CellsOf<2>(first + i, stage.zeros).data(), out,
                                  stage.narrow_planes + i * out, narrow_stride_);
    });
    ForEach(stage, kPlanes, [&](int64_t plane, int thread) {
      float* const wide = stage.wide_planes + plane * wide_stride_;
      float* const narrow = stage.narrow_planes + plane * narrow_stride_;
      float* const filter = stage.filters + plane * filter_stride_;
      Product<float> product = {{wide, in}, {filter, out}, {narrow, out}, tiles, in, out};
      if (kind_ == Kind::kInputGradient) product.b = {filter, 1, in};
      if (kind_ == Kind::kFilterGradient) {
        product = {{wide, 1, in}, {narrow, out}, {filter, out}, in, tiles, out, is_later};
      }
      gemm_.Multiply(product, context().scratch(thread));
    });
    if (kind_ == Kind::kFilterGradient) return;
    ForEach(stage, tiles, [&](int64_t i, int /*thread*/) {
      // What falls outside the image replaces the tile's own first plane, which has been read.
      float* const planes = stage.narrow_planes + i * out;
      transforms_.result(planes, narrow_stride_, out,
                         stage.narrow.CellsOf<2>(first + i, planes).data());
    });
  }

  Gemm<float> gemm_;
  Fold sum_ = FindFold(Combiner::kSum, DType::kFloat32);
  WinogradTransforms transforms_ = FindWinogradTransforms();
  Kind kind_;
  ConvolutionRoles roles_;
  TiledImage wide_;
  TiledImage narrow_;
  int64_t tiles_;
  int64_t filter_plane_;  // The elements of one tap.
  int64_t parts_;
  int64_t chunk_;
  int64_t filter_stride_;
  int64_t wide_stride_;
  int64_t narrow_stride_;
};

}  // namespace

KernelPtr MakeWinogradKernel(const Convolution& convolution, const KernelSpec& spec,
                             Context& context) {
  const auto& [size, strides, dilations, padding] = convolution.window;
  if (size != Dims{3, 3} || strides != Dims{1, 1} || dilations != strides || convolution.groups > 1)
    return nullptr;
  auto kernel = std::make_unique<WinogradKernel>(convolution, spec, context);
  return kernel->Pays() ? std::move(kernel) : nullptr;
}

}  // namespace berth::cpu
