// Convolution through cuDNN. The filter passes through the workspace, transposed. So does x where
// its padding is uneven, since few engines take that.

#include "core/device/cuda/primitives/convolution.h"

#include <algorithm>
#include <optional>

#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/windows.h"
#include "core/device/widened.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cuda {
namespace {

// An operand that cuDNN needs in another form. Parts of either form that the other lacks are zero.
struct Restaging {
  Layout ours;  // The elements that both forms have, where each holds them.
  Layout theirs;
  int64_t their_offset = 0;  // Of the first such element.
  int64_t our_elements = 0;  // Of the whole forms.
  int64_t their_elements = 0;
  int64_t our_offset = 0;  // Only for an input.
};

struct Translation {
  ConvolutionProblem problem;
  Restaging filter;
  std::optional<Restaging> image;
};

// One spatial axis of x, with padding made even by adding zeros to x or cutting what no window
// sees.
struct EvenAxis {
  int64_t size;
  int64_t padding;
  int64_t zeros_before;
};

EvenAxis MakeEven(const Window& window, size_t axis, int64_t input, int64_t output) {
  const int64_t stride = window.strides[axis];
  const int64_t before = window.padding_before[axis];
  const int64_t span = (output - 1) * stride + (window.size[axis] - 1) * window.dilations[axis] + 1;
  const int64_t after = span - input - before;
  // Padding that is too short for one more window changes nothing.
  if (before >= after && before < after + stride) return {input, before, 0};
  const int64_t padding = std::clamp<int64_t>(after, 0, before);
  return {span - 2 * padding, padding, before - padding};
}

Restaging TransposedFilter(const Layout& w) {
  const int64_t outputs = w.shape.back();
  const Layout theirs = Layout::Dense(w.dtype, {outputs, w.elements() / outputs});
  return {{w.dtype, theirs.shape, {1, outputs}}, theirs, 0, w.elements(), w.elements()};
}

// cuDNN has no convolution along one axis.
void AddUnitAxis(ConvolutionProblem& problem) {
  for (Shape* shape : {&problem.x, &problem.w, &problem.y}) shape->insert(shape->begin() + 1, 1);
  problem.strides.insert(problem.strides.begin(), 1);
  problem.dilations.insert(problem.dilations.begin(), 1);
  problem.padding.insert(problem.padding.begin(), 0);
}

// Nothing if the windows see only padding, or so much that a padded copy would be a waste.
std::optional<Translation> TranslateAsIs(const Convolution& convolution, const KernelSpec& spec) {
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Layout& x = OperandLayout(spec, roles.x);
  const Layout& w = OperandLayout(spec, roles.w);
  const Window& window = convolution.window;
  ConvolutionProblem problem = {
      convolution.kind, x.dtype,         x.shape, w.shape, OperandLayout(spec, roles.y).shape,
      window.strides,   window.dilations};
  std::rotate(problem.w.begin(), problem.w.end() - 1, problem.w.end());

  Shape shared = x.shape;
  Dims zeros_before(shared.size());
  for (size_t i = 0; i < window.size.size(); ++i) {
    const EvenAxis axis = MakeEven(window, i, x.shape[i + 1], problem.y[i + 1]);
    problem.x[i + 1] = axis.size;
    problem.padding.push_back(axis.padding);
    zeros_before[i + 1] = axis.zeros_before;
    shared[i + 1] = std::min(x.shape[i + 1], axis.size - axis.zeros_before);
    if (shared[i + 1] <= 0 || axis.size / 4 > x.shape[i + 1]) return std::nullopt;
  }

  std::optional<Restaging> image;
  if (problem.x != x.shape || shared != x.shape) {
    const Layout padded = Layout::Dense(x.dtype, problem.x);
    image = {{x.dtype, shared, Layout::Dense(x.dtype, x.shape).strides},
             {x.dtype, shared, padded.strides},
             0,
             x.elements(),
             padded.elements()};
    for (int i = 0; i < padded.rank(); ++i)
      image->their_offset += zeros_before[i] * padded.strides[i];
  }
  if (window.size.size() == 1) AddUnitAxis(problem);
  problem.allow_tf32 = spec.allow_tf32;
  if (!problem.IsWithinLimits()) return std::nullopt;
  return Translation{problem, TransposedFilter(w), image};
}

// Without strides, an input gradient is a convolution of dy with the mirrored filter. For float32,
// cuDNN's engines for that need no workspace, and those for the gradient copy all operands.
std::optional<Translation> TranslateAsForward(Convolution convolution, KernelSpec spec) {
  Window& window = convolution.window;
  const Layout w = spec.inputs[1];
  const int axes = w.rank() - 2;
  for (int i = 0; i < axes; ++i) {
    window.padding_before[i] =
        (window.size[i] - 1) * window.dilations[i] - window.padding_before[i];
    if (window.strides[i] != 1 || window.padding_before[i] < 0) return std::nullopt;
  }
  const int64_t inputs = w.shape[axes];
  const int64_t outputs = w.shape[axes + 1];
  const int64_t cells = w.elements() / (inputs * outputs);
  convolution.kind = Convolution::Kind::kForward;
  std::swap(spec.inputs[1].shape[axes], spec.inputs[1].shape[axes + 1]);
  std::optional<Translation> translation = TranslateAsIs(convolution, spec);
  if (!translation) return std::nullopt;
  Restaging& filter = translation->filter;
  filter.theirs = Layout::Dense(w.dtype, {inputs, cells, outputs});
  filter.ours = {w.dtype, filter.theirs.shape, {outputs, -inputs * outputs, 1}};
  filter.our_offset = (cells - 1) * inputs * outputs;
  return translation;
}

std::optional<Translation> Translate(const Convolution& convolution, const KernelSpec& spec) {
  std::optional<Translation> translation;
  if (convolution.kind == Convolution::Kind::kInputGradient && convolution.groups == 1 &&
      spec.outputs[0].dtype == DType::kFloat32 && !spec.allow_tf32) {
    translation = TranslateAsForward(convolution, spec);
  }
  return translation ? translation : TranslateAsIs(convolution, spec);
}

// Moves an operand between its two forms. Without a Restaging, the two are one.
class Stage {
 public:
  absl::Status Plan(const Context& context, const Restaging& restaging, bool is_result,
                    WorkspacePlan& plan) {
    const auto& [ours, theirs, offset, our_elements, their_elements, our_offset] = restaging;
    const int element_bytes = SizeOf(ours.dtype);
    stream_ = &context.stream;
    is_result_ = is_result;
    our_offset_bytes_ = our_offset * element_bytes;
    part_ = plan.Add(their_elements * element_bytes);
    shared_part_ = {part_.offset + offset * element_bytes};
    const int64_t written = is_result ? our_elements : their_elements;
    zeroed_bytes_ = written > ours.elements() ? written * element_bytes : 0;
    BERTH_ASSIGN_OR_RETURN(
        copy_, is_result ? PrepareCopy(context, theirs, ours) : PrepareCopy(context, ours, theirs));
    return absl::OkStatus();
  }

  // Returns the address for cuDNN.
  absl::StatusOr<void*> Enter(const LaunchArguments& launch, void* operand) const {
    if (copy_ == nullptr) return operand;
    if (!is_result_) {
      BERTH_RETURN_IF_ERROR(stream_->Zero(part_.In(launch), zeroed_bytes_));
      BERTH_RETURN_IF_ERROR(LaunchOn(
          *copy_, {static_cast<std::byte*>(operand) + our_offset_bytes_, shared_part_.In(launch)}));
    }
    return part_.In(launch);
  }

  absl::Status Leave(const LaunchArguments& launch, void* operand) const {
    if (!is_result_) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(stream_->Zero(operand, zeroed_bytes_));
    return LaunchOn(*copy_, {shared_part_.In(launch), operand});
  }

 private:
  const Stream* stream_ = nullptr;
  bool is_result_ = false;
  WorkspacePlan::Part part_;
  WorkspacePlan::Part shared_part_;
  int64_t our_offset_bytes_ = 0;
  int64_t zeroed_bytes_ = 0;
  std::unique_ptr<Kernel> copy_;
};

struct ConvolutionLauncher {
  Dnn& dnn;
  ConvolutionRoles roles;
  std::unique_ptr<ConvolutionPlan> plan;
  Stage image = {};
  Stage filter = {};
  WorkspacePlan::Part scratch = {};

  absl::Status operator()(const LaunchArguments& launch) const {
    void* const* operands = launch.operands;
    BERTH_ASSIGN_OR_RETURN(void* x, image.Enter(launch, operands[roles.x]));
    BERTH_ASSIGN_OR_RETURN(void* w, filter.Enter(launch, operands[roles.w]));
    BERTH_RETURN_IF_ERROR(dnn.Run(*plan, x, w, operands[roles.y], scratch.In(launch)));
    BERTH_RETURN_IF_ERROR(image.Leave(launch, operands[roles.x]));
    return filter.Leave(launch, operands[roles.w]);
  }
};

Prepared PrepareTranslated(const Context& context, const Translation& translation, int alignment) {
  constexpr int kResult = 2;
  const ConvolutionRoles roles = RolesOf(translation.problem.kind);
  BERTH_ASSIGN_OR_RETURN(auto plan, context.dnn.Plan(translation.problem, alignment));
  if (plan == nullptr) return nullptr;
  ConvolutionLauncher launcher = {context.dnn, roles, std::move(plan)};
  WorkspacePlan workspace;
  launcher.scratch = workspace.Add(launcher.plan->workspace_bytes);
  BERTH_RETURN_IF_ERROR(
      launcher.filter.Plan(context, translation.filter, roles.w == kResult, workspace));
  if (translation.image) {
    BERTH_RETURN_IF_ERROR(
        launcher.image.Plan(context, *translation.image, roles.x == kResult, workspace));
  }
  return MakeKernel(workspace.bytes(), std::move(launcher));
}

}  // namespace

std::optional<ConvolutionProblem> ProblemOf(const Convolution& convolution,
                                            const KernelSpec& spec) {
  const std::optional<Translation> translation = Translate(convolution, spec);
  return translation ? std::optional(translation->problem) : std::nullopt;
}

Prepared Prepare(const Context& context, const Convolution& convolution, const KernelSpec& spec) {
  const std::optional<Translation> translation = Translate(convolution, spec);
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Layout& y = OperandLayout(spec, roles.y);
  const auto by_patches = [&]() -> Prepared {
    if (!IsHalf(y.dtype)) return PrepareByPatches(context, convolution, spec);
    return PrepareWidened(spec, [&](const KernelSpec& part) {
      return std::holds_alternative<Map>(part.primitive)
                 ? Prepare(context, part)
                 : PrepareByPatches(context, convolution, part);
    });
  };
  return PrepareFromLibrary(
      context, spec,
      {.library = Facility::kCudnn,
       .is_suited = translation.has_value(),
       .multiplies = 1.0 * y.elements() * OperandLayout(spec, roles.w).elements() / y.shape.back(),
       .prepare =
           [&](int alignment) { return PrepareTranslated(context, *translation, alignment); },
       .fall_back = by_patches});
}

}  // namespace berth::cuda
