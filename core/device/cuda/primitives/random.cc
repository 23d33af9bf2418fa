#include <array>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/ir/kernel_math/philox.h"

namespace berth::cuda {

Prepared Prepare(const Context& context, const Random& random, const KernelSpec& spec) {
  constexpr std::array<std::string_view, 4> kNames = {"Uniform", "Normal", "TruncatedNormal",
                                                      "Bits"};
  const Layout& output = spec.outputs[0];
  const std::string declarations =
      absl::StrCat(Alias("T", TypeName(output.dtype)), "#define BERTH_DISTRIBUTION ",
                   kNames[static_cast<size_t>(random.distribution)], "\n");
  Function function(context.modules.Get(ModuleSource("random.cuh", declarations)), "FillRandom");
  const int64_t count = output.elements();
  const int group_size =
      SizeOf(output.dtype) == 8 ? philox::kGroupSize<double> : philox::kGroupSize<float>;
  return MakeKernel(0, [=](const LaunchArguments& launch) mutable {
    return function.Launch(Grid::Of(CeilDiv(count, group_size)), launch.operands[0],
                           launch.operands[1], RandomParameters{count});
  });
}

}  // namespace berth::cuda
