// A MatMul as calls of cuBLASLt, each of which takes one batch axis.

#include <algorithm>
#include <array>

#include "core/device/cuda/driver/blas.h"
#include "core/device/cuda/primitives/products.h"

namespace berth::cuda {
namespace {

// The distance of a, b and c in one call from those of the first, in bytes.
using Offsets = std::array<int64_t, 3>;

std::optional<MatrixStorage> StorageOf(const Layout& layout) {
  const int64_t rows = layout.shape[layout.rank() - 2];
  const int64_t columns = layout.shape.back();
  const int64_t down = layout.strides[layout.rank() - 2];
  const int64_t right = layout.strides.back();
  if ((columns == 1 || right == 1) && (rows == 1 || down >= columns)) {
    return MatrixStorage{.column_major = false, .leading = rows == 1 ? columns : down};
  }
  if ((rows == 1 || down == 1) && (columns == 1 || right >= rows)) {
    return MatrixStorage{.column_major = true, .leading = columns == 1 ? rows : right};
  }
  return std::nullopt;
}

// Moves the longest batch axis into the problem. Its size in `batches` becomes 1.
void TakeLongestAxis(std::array<Layout, 3>& batches, GemmProblem& problem) {
  Shape& shape = batches[0].shape;
  if (shape.empty()) return;
  const size_t axis = std::ranges::max_element(shape) - shape.begin();
  problem.batch = std::exchange(shape[axis], 1);
  problem.a.batch_stride = batches[0].strides[axis];
  problem.b.batch_stride = batches[1].strides[axis];
  problem.c.batch_stride = batches[2].strides[axis];
}

std::vector<Offsets> ListOffsets(const std::array<Layout, 3>& batches) {
  std::vector<Offsets> offsets(batches[0].elements());
  for (size_t call = 0; call < offsets.size(); ++call) {
    int64_t rest = static_cast<int64_t>(call);
    for (int axis = 0; axis < batches[0].rank(); ++axis) {
      const int64_t coordinate = rest % batches[0].shape[axis];
      rest /= batches[0].shape[axis];
      for (int i = 0; i < 3; ++i) {
        offsets[call][i] += coordinate * batches[i].strides[axis] * SizeOf(batches[i].dtype);
      }
    }
  }
  return offsets;
}

// The whole of the longest batch axis, and the other batch axes of a, b and c.
struct Batches {
  GemmProblem problem;
  std::array<Layout, 3> others;
};

std::optional<Batches> BatchesOf(const KernelSpec& spec) {
  std::array<Layout, 3> batches = {spec.inputs[0], spec.inputs[1], spec.outputs[0]};
  const auto a = StorageOf(batches[0]);
  const auto b = StorageOf(batches[1]);
  const auto c = StorageOf(batches[2]);
  if (!a || !b || !c || c->column_major) return std::nullopt;
  const int batch_rank = batches[2].rank() - 2;
  const auto& matmul = std::get<MatMul>(spec.primitive);
  GemmProblem problem = {.dtype = batches[2].dtype,
                         .m = batches[2].shape[batch_rank],
                         .n = batches[2].shape.back(),
                         .k = batches[0].shape.back(),
                         .a = *a,
                         .b = *b,
                         .c = *c,
                         .accumulate = matmul.accumulate,
                         .adds_bias = matmul.epilogue != MatMul::Epilogue::kNone,
                         .allow_tf32 = spec.allow_tf32};
  for (Layout& batch : batches) {
    batch.shape.resize(batch_rank);
    batch.strides.resize(batch_rank);
  }
  CoalesceAxes(absl::MakeSpan(batches));
  TakeLongestAxis(batches, problem);
  return Batches{problem, batches};
}

// A multiple of 16, so that every part of a longer batch is aligned as the first is.
constexpr int64_t kLongestPart = GemmProblem::kMaxBatch / 16 * 16;

// Calls that share a plan.
class CallGroup {
 public:
  CallGroup(const Context& context, const GemmProblem& problem, std::unique_ptr<GemmPlan> plan)
      : context_(context), problem_(problem), plan_(std::move(plan)) {}

  int64_t workspace_bytes() const { return plan_->workspace_bytes(); }
  void Add(const Offsets& offsets) { offsets_.push_back(offsets); }

  absl::Status Launch(const LaunchArguments& launch) {
    const auto at = [&](int operand, int64_t offset) {
      return static_cast<std::byte*>(launch.operands[operand]) + offset;
    };
    void* const bias = problem_.adds_bias ? launch.operands[2] : nullptr;
    for (const auto& [a, b, c] : offsets_) {
      void* const sums = at(problem_.adds_bias ? 3 : 2, c);
      BERTH_ASSIGN_OR_RETURN(const bool is_done, context_.blas.Run(*plan_, at(0, a), at(1, b), bias,
                                                                   sums, launch.workspace));
      if (!is_done) BERTH_RETURN_IF_ERROR(Retry(at(0, a), at(1, b), bias, sums));
    }
    return absl::OkStatus();
  }

 private:
  // Without the bias, and with whatever algorithm the library then finds.
  absl::Status Retry(const void* a, const void* b, void* bias, void* sums) {
    if (plain_ == nullptr) BERTH_RETURN_IF_ERROR(PrepareRetries());
    BERTH_RETURN_IF_ERROR(context_.blas.Run(*plain_, a, b, nullptr, sums, nullptr).status());
    return bias == nullptr ? absl::OkStatus() : LaunchOn(*add_bias_, {sums, bias, sums});
  }

  absl::Status PrepareRetries() {
    const Layout sums = {problem_.dtype,
                         {problem_.batch, problem_.m, problem_.n},
                         {problem_.c.batch_stride, problem_.c.leading, 1}};
    context_.fallbacks.Note(
        Facility::kCublasLt, Cause::kRefused,
        absl::StrCat("a product that gives ", sums.dtype, ShapeString(sums.shape)));
    GemmProblem plain = problem_;
    if (std::exchange(plain.adds_bias, false)) {
      BERTH_ASSIGN_OR_RETURN(add_bias_,
                             Prepare(context_, EpilogueOf(MatMul::Epilogue::kBias, sums)));
    }
    BERTH_ASSIGN_OR_RETURN(plain_, GemmPlan::Describe(plain));
    return absl::OkStatus();
  }

  Context context_;
  GemmProblem problem_;
  std::unique_ptr<GemmPlan> plan_;
  std::vector<Offsets> offsets_;
  std::unique_ptr<GemmPlan> plain_;
  std::unique_ptr<Kernel> add_bias_;
};

}  // namespace

std::optional<int64_t> CountLibraryCalls(const KernelSpec& spec) {
  std::optional<Batches> batches = BatchesOf(spec);
  if (!batches) return std::nullopt;
  batches->problem.batch = std::min(batches->problem.batch, kLongestPart);
  if (!batches->problem.IsWithinLimits()) return std::nullopt;
  return batches->others[0].elements();
}

Prepared PrepareLibraryCalls(const Context& context, const KernelSpec& spec, int alignment) {
  const auto [whole, others] = *BatchesOf(spec);
  const std::vector<Offsets> starts = ListOffsets(others);
  for (const auto& [a, b, c] : starts) {
    if ((a | b | c) % alignment != 0) return nullptr;
  }
  std::vector<CallGroup> groups;
  int64_t workspace_bytes = 0;
  for (int64_t first = 0; first < whole.batch; first += kLongestPart) {
    GemmProblem part = whole;
    part.batch = std::min(kLongestPart, whole.batch - first);
    if (first == 0 || part.batch < kLongestPart) {
      BERTH_ASSIGN_OR_RETURN(auto plan, context.blas.Plan(part, alignment));
      if (plan == nullptr) return nullptr;
      groups.emplace_back(context, part, std::move(plan));
      workspace_bytes = std::max(workspace_bytes, groups.back().workspace_bytes());
    }
    const int64_t skipped = first * SizeOf(whole.dtype);
    for (const auto& [a, b, c] : starts) {
      groups.back().Add({a + skipped * whole.a.batch_stride, b + skipped * whole.b.batch_stride,
                         c + skipped * whole.c.batch_stride});
    }
  }
  return MakeKernel(workspace_bytes,
                    [groups = std::move(groups)](const LaunchArguments& launch) mutable {
                      for (CallGroup& group : groups) BERTH_RETURN_IF_ERROR(group.Launch(launch));
                      return absl::OkStatus();
                    });
}

}  // namespace berth::cuda
