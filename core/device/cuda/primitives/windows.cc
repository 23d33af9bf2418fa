#include "core/device/cuda/primitives/windows.h"

#include <algorithm>

#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {
namespace {

Grid PacketGrid(const Shape& image) {
  return Grid::Of(NumElements(image) / image.back() * CeilDiv(image.back(), kPacketWidth));
}

}  // namespace

WindowParameters ParametersOf(const Window& window, const Shape& x, const Shape& y) {
  WindowParameters parameters = {.batch = x[0], .channels = x.back()};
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

std::shared_ptr<Module> WindowModule(const Context& context, std::string_view file, DType dtype,
                                     bool fits_int) {
  return context.modules.Get(
      ModuleSource(file, Alias("T", TypeName(dtype)) + Alias("Index", IndexName(fits_int))));
}

Prepared Prepare(const Context& context, const Pool& pool, const KernelSpec& spec) {
  const bool forward = pool.kind == Pool::Kind::kMax || pool.kind == Pool::Kind::kAverage;
  const Layout& output = spec.outputs[0];
  const Shape& x = forward ? spec.inputs[0].shape : output.shape;
  const Shape& y = forward ? output.shape : spec.inputs.back().shape;
  const WindowParameters parameters = ParametersOf(pool.window, x, y);
  const bool fits_int = WindowsFitInt(parameters, spec);
  const auto module = WindowModule(context, "pool.cuh", output.dtype, fits_int);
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
