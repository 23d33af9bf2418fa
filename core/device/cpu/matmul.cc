#include <algorithm>
#include <array>
#include <cstddef>

#include "core/base/status.h"
#include "core/device/cpu/gemm.h"
#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/fold.h"

namespace berth::cpu {
namespace {

// Cutting a product costs a few parts in a hundred while its parts stay this long. The rows pay for
// packing b, the columns for reading a, and the depth for one more sum.
constexpr int64_t kCheapLength = 512;
constexpr int64_t kFreeColumns = 176;  // Gemm cuts as narrow as this anyway.

// The sums of the parts of the depth take at most this much.
constexpr int64_t kMostSumElements = 1 << 20;

// Parts for each thread, so that one which loses its core does not hold up the rest for long.
constexpr int64_t kPartsPerThread = 4;

// The last two axes, with a stride of 1 along an axis that has one element.
template <typename T>
Matrix<T> MatrixOf(const Layout& layout) {
  const int rows = layout.rank() - 2;
  return {nullptr, layout.shape[rows] == 1 ? 1 : layout.strides[rows],
          layout.shape[rows + 1] == 1 ? 1 : layout.strides[rows + 1]};
}

// Splits each product of a batch into a grid of parts, which threads multiply on their own.
template <typename T>
class MatMulKernel : public CpuKernel {
 public:
  MatMulKernel(const MatMul& matmul, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        batches_{spec.inputs[0], spec.inputs[1], spec.outputs[0]},
        product_{MatrixOf<const T>(batches_[0]),
                 MatrixOf<const T>(batches_[1]),
                 MatrixOf<T>(batches_[2]),
                 batches_[2].shape.rbegin()[1],
                 batches_[0].shape.back(),
                 batches_[2].shape.back(),
                 matmul.accumulate,
                 nullptr,
                 matmul.epilogue == MatMul::Epilogue::kBiasRelu},
        has_bias_(matmul.epilogue != MatMul::Epilogue::kNone) {
    for (Layout& layout : batches_) {
      layout.shape.resize(layout.rank() - 2);
      layout.strides.resize(layout.rank());
    }
    CoalesceAxes(absl::MakeSpan(batches_));
    Split(context);
  }

  int64_t workspace_bytes() const override {
    return (depth_parts_ - 1) * product_.m * product_.n * sizeof(T);
  }

 private:
  // Halves the parts along the axis where that costs least, until all threads have work, and
  // beyond that while it is cheap.
  void Split(Context& context) {
    const auto& [a, b, c, m, k, n, accumulate, bias, relu] = product_;
    const int64_t batch = batches_[0].elements();
    const int64_t threads = context.pool().threads();
    const double work = static_cast<double>(batch) * (std::max<double>(m, 4) * k + m * 8.0) * n;
    const int64_t wanted =
        context.TaskCount(threads * kPartsPerThread, static_cast<int64_t>(std::min(work, 1e18)));
    const bool streams_b = m == 1 && b.column_stride == 1;  // Then long rows matter most.
    for (parts_ = batch; parts_ < wanted; parts_ *= 2) {
      const int64_t columns = n / column_parts_ / 2;
      const int64_t depth = k / depth_parts_ / 2;
      const bool cuts_depth = batch == 1 && 2 * depth_parts_ * m * n <= kMostSumElements;
      const std::pair<int64_t, int64_t*> cuts[] = {
          {columns >= kFreeColumns && !streams_b ? INT64_MAX
           : columns >= gemm_.column_multiple()  ? columns
                                                 : 0,
           &column_parts_},
          {m / row_parts_ / 2 >= 4 * Gemm<T>::kRowMultiple ? m / row_parts_ / 2 : 0, &row_parts_},
          {!cuts_depth || depth < 32 ? 0
           : streams_b               ? 4 * depth
                                     : depth / 4,
           &depth_parts_}};
      const auto& [length, parts] =
          *std::ranges::max_element(cuts, {}, [](const auto& cut) { return cut.first; });
      if (length == 0 || (parts_ % threads == 0 && (length < kCheapLength || streams_b))) break;
      *parts *= 2;
    }
    tasks_ = std::min(parts_, wanted == 1 ? 1 : wanted * 4);
  }

  absl::Status Run(const LaunchArguments& arguments) override {
    Product<T> whole = product_;
    whole.a.data = static_cast<const T*>(arguments.operands[0]);
    whole.b.data = static_cast<const T*>(arguments.operands[1]);
    if (has_bias_) whole.bias = static_cast<const T*>(arguments.operands[2]);
    whole.c.data = static_cast<T*>(arguments.operands[has_bias_ ? 3 : 2]);
    if (parts_ == 1) {
      gemm_.Multiply(whole, context().scratch(0));
      return absl::OkStatus();
    }
    T* const sums = static_cast<T*>(arguments.workspace);
    context().pool().Run(tasks_, [&](int64_t task, int thread) {
      for (int64_t part = parts_ * task / tasks_; part < parts_ * (task + 1) / tasks_; ++part) {
        gemm_.Multiply(PartOf(whole, sums, part), context().scratch(thread));
      }
    });
    if (depth_parts_ > 1) AddUp(whole, sums);
    return absl::OkStatus();
  }

  void AddUp(const Product<T>& whole, const T* sums) const {
    const int64_t size = whole.m * whole.n;
    context().ForEachRange(whole.m, context().TaskCount(whole.m, size * depth_parts_ * 8),
                           [&](int64_t first, int64_t last) {
                             for (int64_t row = first; row < last; ++row) {
                               sum_.each_column(sums + row * whole.n, size, depth_parts_ - 1,
                                                whole.n, whole.c.At(row, 0), true);
                             }
                           });
    gemm_.Finish(whole);
  }

  // Where part `index` of `parts` starts and how long it is, in multiples of `multiple`.
  static std::pair<int64_t, int64_t> Cut(int64_t size, int64_t multiple, int64_t parts,
                                         int64_t index) {
    const int64_t pieces = CeilDiv(size, multiple);
    const int64_t first = pieces * index / parts * multiple;
    return {first, std::min(size, pieces * (index + 1) / parts * multiple) - first};
  }

  // The first part of the depth goes to c, and each other to its own matrix among `sums`.
  Product<T> PartOf(Product<T> product, T* sums, int64_t part) const {
    if (depth_parts_ > 1) {
      const int64_t layer = part / (row_parts_ * column_parts_);
      const auto [first, k] = Cut(product.k, 1, depth_parts_, layer);
      product.k = k;
      product.a = product.a.From(0, first);
      product.b = product.b.From(first, 0);
      product.bias = nullptr;
      product.accumulate &= layer == 0;
      if (layer > 0) product.c = {sums + (layer - 1) * product.m * product.n, product.n};
      part %= row_parts_ * column_parts_;
    }
    const auto [column, n] =
        Cut(product.n, gemm_.column_multiple(), column_parts_, part % column_parts_);
    part /= column_parts_;
    const auto [row, m] = Cut(product.m, Gemm<T>::kRowMultiple, row_parts_, part % row_parts_);
    part /= row_parts_;
    product.m = m;
    product.n = n;
    product.a = product.a.From(row, 0);
    product.b = product.b.From(0, column);
    product.c = product.c.From(row, column);
    if (product.bias != nullptr) product.bias += column;
    for (int axis = batches_[0].rank() - 1; axis >= 0; --axis) {
      const int64_t index = part % batches_[0].shape[axis];
      part /= batches_[0].shape[axis];
      product.a.data += index * batches_[0].strides[axis];
      product.b.data += index * batches_[1].strides[axis];
      product.c.data += index * batches_[2].strides[axis];
    }
    return product;
  }

  Gemm<T> gemm_;
  Fold sum_ = FindFold(Combiner::kSum, kDTypeOf<T>);
  std::array<Layout, 3> batches_;  // The batch axes of a, b and c.
  Product<T> product_;
  bool has_bias_;
  int64_t row_parts_ = 1;
  int64_t column_parts_ = 1;
  int64_t depth_parts_ = 1;
  int64_t parts_ = 1;
  int64_t tasks_ = 1;
};

KernelPtr MakeCast(const Layout& from, const Layout& to, Context& context) {
  const Map map{{{{ScalarOp::kInput, from.dtype}, {ScalarOp::kCast, to.dtype}}, {1}}};
  return MakeKernel(map, {map, {from}, {to}}, context);
}

// Multiplies float32 copies of the operands, which lie in the workspace.
class HalfMatMulKernel : public CpuKernel {
 public:
  HalfMatMulKernel(const MatMul& matmul, const KernelSpec& spec, Context& context)
      : CpuKernel(context) {
    KernelSpec wide = spec;
    const std::array operands = {&wide.inputs[0], &wide.inputs[1], &wide.outputs[0]};
    for (size_t i = 0; i < operands.size(); ++i) {
      const Layout stored = WithoutBroadcasts(*operands[i]);
      const Layout copy = Layout::Dense(DType::kFloat32, stored.shape);
      if (i < 2 || matmul.accumulate) widen_[i] = MakeCast(stored, copy, context);
      if (i == 2) narrow_ = MakeCast(copy, stored, context);
      operands[i]->dtype = DType::kFloat32;
      for (int axis = 0; axis < copy.rank(); ++axis) {
        operands[i]->strides[axis] = copy.shape[axis] == 1 ? 0 : copy.strides[axis];
      }
      offsets_[i + 1] = offsets_[i] + RoundUp(copy.elements() * SizeOf(copy.dtype), 256);
    }
    multiply_ = std::make_unique<MatMulKernel<float>>(matmul, wide, context);
  }

  int64_t workspace_bytes() const override {
    return offsets_.back() + multiply_->workspace_bytes();
  }

 private:
  static Layout WithoutBroadcasts(Layout layout) {
    for (int axis = 0; axis < layout.rank() - 2; ++axis) {
      if (layout.strides[axis] == 0) layout.shape[axis] = 1;
    }
    return layout;
  }

  absl::Status Run(const LaunchArguments& arguments) override {
    std::array<void*, 3> copies{};
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i] = static_cast<std::byte*>(arguments.workspace) + offsets_[i];
      void* const pair[] = {arguments.operands[i], copies[i]};
      if (widen_[i] != nullptr) BERTH_RETURN_IF_ERROR(widen_[i]->Launch({pair}));
    }
    BERTH_RETURN_IF_ERROR(multiply_->Launch(
        {copies.data(), static_cast<std::byte*>(arguments.workspace) + offsets_.back()}));
    void* const pair[] = {copies[2], arguments.operands[2]};
    return narrow_->Launch({pair});
  }

  std::array<KernelPtr, 3> widen_;
  KernelPtr multiply_;
  KernelPtr narrow_;
  std::array<int64_t, 4> offsets_{};
};

}  // namespace

KernelPtr MakeKernel(const MatMul& matmul, const KernelSpec& spec, Context& context) {
  const DType dtype = spec.outputs[0].dtype;
  if (IsHalf(dtype)) return std::make_unique<HalfMatMulKernel>(matmul, spec, context);
  if (dtype == DType::kFloat64)
    return std::make_unique<MatMulKernel<double>>(matmul, spec, context);
  return std::make_unique<MatMulKernel<float>>(matmul, spec, context);
}

}  // namespace berth::cpu
