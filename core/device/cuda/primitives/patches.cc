#include <algorithm>

#include "core/base/units.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/windows.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cuda {
namespace {

// The patches are made in batches of this size, or one at a time if they are larger.
constexpr int64_t kBatchBytes = 32 * kMiB;

Layout Transposed(Layout matrices) {
  std::swap(matrices.shape[1], matrices.shape[2]);
  std::swap(matrices.strides[1], matrices.strides[2]);
  return matrices;
}

// For each group, `count` cells of y are their patches times w.
KernelSpec ProductOf(const Convolution& convolution, const Layout& w, int64_t count) {
  const int64_t groups = convolution.groups;
  const int64_t outputs = w.shape.back();
  const int64_t depth = w.elements() / outputs;
  const Layout patches = {w.dtype, {groups, count, depth}, {depth, groups * depth, 1}};
  const Layout filter = {
      w.dtype, {groups, depth, outputs / groups}, {outputs / groups, outputs, 1}};
  const Layout y = {w.dtype, {groups, count, outputs / groups}, filter.strides};
  switch (convolution.kind) {
    case Convolution::Kind::kForward:
      return {MatMul{}, {patches, filter}, {y}};
    case Convolution::Kind::kInputGradient:
      return {MatMul{}, {y, Transposed(filter)}, {patches}};
    default:
      return {MatMul{.accumulate = true}, {Transposed(patches), y}, {filter}};
  }
}

struct PatchLauncher {
  const Stream& stream;
  Convolution::Kind kind;
  Function copy;  // Unfold or Fold.
  PatchParameters parameters;
  int64_t cells;
  int64_t batch_cells;
  int64_t cell_bytes;  // Of y.
  int64_t result_bytes;
  std::unique_ptr<Kernel> product = nullptr;
  std::unique_ptr<Kernel> last_product = nullptr;  // Of a shorter batch.
  WorkspacePlan::Part patches_part = {};
  WorkspacePlan::Part rest = {};

  absl::Status operator()(const LaunchArguments& launch) {
    if (kind != Convolution::Kind::kForward) {
      BERTH_RETURN_IF_ERROR(stream.Zero(launch.operands[2], result_bytes));
    }
    for (int64_t first = 0; first < cells; first += batch_cells) {
      Select(first, std::min(batch_cells, cells - first));
      BERTH_RETURN_IF_ERROR(RunBatch(launch));
    }
    return absl::OkStatus();
  }

  // Fold visits all of each image that the batch touches.
  void Select(int64_t first, int64_t count) {
    const auto& [a, b, c] = parameters.window.axes;
    const int64_t image_inputs = a.input * b.input * c.input;
    const int64_t image_outputs = a.output * b.output * c.output;
    parameters.first_output_cell = first;
    parameters.patches = count;
    parameters.first_input_cell = first / image_outputs * image_inputs;
    const int64_t rows =
        kind == Convolution::Kind::kInputGradient
            ? CeilDiv(first + count, image_outputs) * image_inputs - parameters.first_input_cell
            : count * a.size * b.size * c.size;
    parameters.threads = rows * parameters.groups * CeilDiv(parameters.depth, kPacketWidth);
  }

  absl::Status RunBatch(const LaunchArguments& launch) {
    const ConvolutionRoles roles = RolesOf(kind);
    void* x = launch.operands[roles.x];
    void* w = launch.operands[roles.w];
    void* y = static_cast<std::byte*>(launch.operands[roles.y]) +
              parameters.first_output_cell * cell_bytes;
    void* patches = patches_part.In(launch);
    Kernel& multiply = parameters.patches == batch_cells ? *product : *last_product;
    const Grid grid = Grid::Of(parameters.threads);
    if (kind == Convolution::Kind::kInputGradient) {
      BERTH_RETURN_IF_ERROR(LaunchOn(multiply, {y, w, patches}, rest.In(launch)));
      return copy.Launch(grid, patches, x, parameters);
    }
    BERTH_RETURN_IF_ERROR(copy.Launch(grid, x, patches, parameters));
    if (kind == Convolution::Kind::kFilterGradient) std::swap(w, y);
    return LaunchOn(multiply, {patches, w, y}, rest.In(launch));
  }
};

}  // namespace

Prepared PrepareByPatches(const Context& context, const Convolution& convolution,
                          const KernelSpec& spec) {
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Layout& w = OperandLayout(spec, roles.w);
  const Shape& y = OperandLayout(spec, roles.y).shape;
  const WindowParameters window =
      ParametersOf(convolution.window, OperandLayout(spec, roles.x).shape, y);
  const int element_bytes = SizeOf(w.dtype);
  const int64_t patch_bytes = w.elements() / y.back() * convolution.groups * element_bytes;
  const int64_t cells = NumElements(y) / y.back();
  const int64_t batch_cells = std::clamp<int64_t>(kBatchBytes / patch_bytes, 1, cells);

  // One patch is no larger than w, so offsets into a batch fit whenever those into w do.
  const auto module = WindowModule(context, "patches.cuh", w.dtype, WindowsFitInt(window, spec));
  PatchLauncher launcher = {
      .stream = context.stream,
      .kind = convolution.kind,
      .copy = {module, convolution.kind == Convolution::Kind::kInputGradient ? "Fold" : "Unfold"},
      .parameters = {window, convolution.groups, window.channels / convolution.groups},
      .cells = cells,
      .batch_cells = batch_cells,
      .cell_bytes = y.back() * element_bytes,
      .result_bytes = spec.outputs[0].elements() * element_bytes};
  const auto prepare_product = [&](int64_t count) {
    KernelSpec product = ProductOf(convolution, w, count);
    product.allow_tf32 = spec.allow_tf32;
    return Prepare(context, product);
  };
  BERTH_ASSIGN_OR_RETURN(launcher.product, prepare_product(batch_cells));
  int64_t rest_bytes = launcher.product->workspace_bytes();
  if (const int64_t last = cells % batch_cells; last > 0) {
    BERTH_ASSIGN_OR_RETURN(launcher.last_product, prepare_product(last));
    rest_bytes = std::max(rest_bytes, launcher.last_product->workspace_bytes());
  }
  WorkspacePlan plan;
  launcher.patches_part = plan.Add(batch_cells * patch_bytes);
  launcher.rest = plan.Add(rest_bytes);
  return MakeKernel(plan.bytes(), std::move(launcher));
}

}  // namespace berth::cuda
