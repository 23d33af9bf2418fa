// Our own kernels over sliding windows: Pool, and the convolutions that cuDNN does not take.

#include "core/device/cuda/primitives/windows.h"

#include <algorithm>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/program/reference/window_geometry.h"

namespace berth::cuda {
namespace {

WindowParameters ParametersOf(const Window& window, const Shape& x, const Shape& y) {
  WindowParameters parameters = {
      .batch = x[0], .input_channels = x.back(), .output_channels = y.back(), .groups = 1};
  std::ranges::fill(parameters.axes, WindowAxis{1, 1, 1, 1, 1, 0});
  const size_t rank = window.size.size();
  for (size_t i = 0; i < rank; ++i) {
    parameters.axes[3 - rank + i] = {.input = x[i + 1],
                                     .output = y[i + 1],
                                     .size = window.size[i],
                                     .stride = window.strides[i],
                                     .dilation = window.dilations.empty() ? 1 : window.dilations[i],
                                     .padding = window.padding_before[i]};
  }
  return parameters;
}

// Whether int can hold every offset, coordinate and tap.
bool WindowsFitInt(const WindowParameters& parameters, const KernelSpec& spec) {
  double greatest = spec.outputs[0].elements();  // The products could overflow an integer.
  for (const Layout& input : spec.inputs) greatest = std::max<double>(greatest, input.elements());
  double taps = 1;
  for (const WindowAxis& axis : parameters.axes) {
    taps *= axis.size;
    greatest =
        std::max(greatest, 1.0 * axis.input + axis.padding + 1.0 * axis.output * axis.stride +
                               1.0 * axis.size * axis.dilation);
  }
  return FitsInt(static_cast<int64_t>(std::min<double>(std::max(greatest, taps), kMaxElements)));
}

std::shared_ptr<Module> ModuleFor(const Context& context, std::string_view file, DType dtype,
                                  bool fits_int) {
  return context.modules.Get(
      ModuleSource(file, Alias("T", TypeName(dtype)) + Alias("Index", IndexName(fits_int))));
}

Grid PacketGrid(const Shape& image) {
  return Grid::Of(NumElements(image) / image.back() * CeilDiv(image.back(), kPacketWidth));
}

Prepared PrepareFilterGradient(const Context& context, Function function,
                               WindowParameters parameters, const Layout& w, int64_t cells) {
  // Enough splits to fill the card and to keep the sums precise, but none of under 16 cells.
  const int64_t wanted = std::max(context.card.resident_threads / w.elements(),
                                  std::min<int64_t>(CeilDiv(cells, 1024), 64));
  parameters.splits = std::min(wanted, CeilDiv(cells, 16));
  const Layout partials = {w.dtype, {w.elements(), parameters.splits}, {1, w.elements()}};
  BERTH_ASSIGN_OR_RETURN(auto sum, Prepare(context, {Reduce{Expression::Identity(w.dtype)},
                                                     {partials},
                                                     {Layout::Dense(w.dtype, {w.elements()})}}));
  WorkspacePlan plan;
  const auto partials_part = plan.Add(partials.elements() * SizeOf(w.dtype));
  const auto rest = plan.Add(sum->workspace_bytes());
  return MakeKernel(plan.bytes(), [=, grid = Grid::Of(partials.elements()),
                                   sum = std::move(sum)](const LaunchArguments& launch) mutable {
    BERTH_RETURN_IF_ERROR(function.Launch(grid, launch.operands[0], launch.operands[1],
                                          partials_part.In(launch), parameters));
    return LaunchOn(*sum, {partials_part.In(launch), launch.operands[2]}, rest.In(launch));
  });
}

}  // namespace

Prepared PrepareDirectConvolution(const Context& context, const Convolution& convolution,
                                  const KernelSpec& spec) {
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Shape& y = OperandLayout(spec, roles.y).shape;
  const Layout& output = spec.outputs[0];
  WindowParameters parameters =
      ParametersOf(convolution.window, OperandLayout(spec, roles.x).shape, y);
  parameters.groups = convolution.groups;
  const auto module =
      ModuleFor(context, "convolution.cuh", output.dtype, WindowsFitInt(parameters, spec));
  if (convolution.kind == Convolution::Kind::kFilterGradient) {
    return PrepareFilterGradient(context, Function(module, "FilterGradient"), parameters, output,
                                 NumElements(y) / y.back());
  }
  const bool forward = convolution.kind == Convolution::Kind::kForward;
  return MakeKernel(0, [parameters, grid = Grid::Of(output.elements()),
                        function = Function(module, forward ? "Convolve" : "InputGradient")](
                           const LaunchArguments& launch) mutable {
    return function.Launch(grid, launch.operands[0], launch.operands[1], launch.operands[2],
                           parameters);
  });
}

Prepared Prepare(const Context& context, const Pool& pool, const KernelSpec& spec) {
  const bool forward = pool.kind == Pool::Kind::kMax || pool.kind == Pool::Kind::kAverage;
  const Layout& output = spec.outputs[0];
  const Shape& x = forward ? spec.inputs[0].shape : output.shape;
  const Shape& y = forward ? output.shape : spec.inputs.back().shape;
  const WindowParameters parameters = ParametersOf(pool.window, x, y);
  const bool fits_int = WindowsFitInt(parameters, spec);
  const auto module = ModuleFor(context, "pool.cuh", output.dtype, fits_int);
  const Grid grid = PacketGrid(output.shape);

  if (pool.kind == Pool::Kind::kMaxGradient) {
    return MakeKernel(
        NumElements(y) * (fits_int ? sizeof(int) : sizeof(Int64)),
        [=, find_grid = PacketGrid(y), find = Function(module, "FindWinners"),
         spread = Function(module, "MaxPoolGradient")](const LaunchArguments& launch) mutable {
          BERTH_RETURN_IF_ERROR(
              find.Launch(find_grid, launch.operands[0], launch.workspace, parameters));
          return spread.Launch(grid, launch.workspace, launch.operands[1], launch.operands[2],
                               parameters);
        });
  }
  const char* average = forward ? "AveragePool" : "AveragePoolGradient";
  Function function(module, pool.kind == Pool::Kind::kMax ? "MaxPool" : average);
  return MakeKernel(0, [=](const LaunchArguments& launch) mutable {
    return function.Launch(grid, launch.operands[0], launch.operands[1], parameters);
  });
}

}  // namespace berth::cuda
