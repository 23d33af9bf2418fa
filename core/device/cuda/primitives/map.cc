#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/fusion.h"
#include "core/device/cuda/primitives/walk.h"

namespace berth::cuda {
namespace {

std::string Definition(const Fusion& fusion, const std::vector<Layout>& outputs) {
  std::string parameters = fusion.parameters();
  std::string body = fusion.body();
  for (size_t i = 0; i < outputs.size(); ++i) {
    absl::StrAppend(&parameters, TypeName(outputs[i].dtype), "* out", i, ", ");
    absl::StrAppend(&body, "place.Write(out", i, ", ", fusion.cursors().size() + i, ", y", i,
                    ");\n");
  }
  return absl::StrCat("BERTH_KERNEL Map(", parameters, "const int* fault, const Walk walk) {\n",
                      "MapPacket(fault, walk, [&](const Place& place) {\n", body, "});\n}\n");
}

}  // namespace

Prepared Prepare(const Context& context, const Map& map, const KernelSpec& spec) {
  const Layout& output = spec.outputs[0];
  const Fusion fusion(map.expression, spec, output.shape);
  std::vector<Layout> cursors = fusion.cursors();
  const int first_output = std::ssize(cursors);
  cursors.insert(cursors.end(), spec.outputs.begin(), spec.outputs.end());

  Walk walk(cursors, 0, output.rank(), first_output, fusion.width());
  walk.Tile();
  const bool fits_int = FitsInt(walk.Reach());
  const int capacity = Fusion::AxisCapacity(walk.rank());
  const std::string source =
      ModuleSource("walk.cuh", fusion.Declarations(std::ssize(cursors), capacity, fits_int),
                   Definition(fusion, spec.outputs));

  return MakeKernel(
      0, [&faults = context.faults, function = Function(context.modules.Get(source), "Map"),
          grid = Grid::Of(walk.packets()), inputs = fusion.arguments(),
          encoded = walk.Encode(capacity, fits_int), outputs_begin = spec.inputs.size(),
          outputs_end =
              spec.inputs.size() + spec.outputs.size()](const LaunchArguments& launch) mutable {
        std::vector<void*>& arguments = inputs.Bind(launch);
        for (size_t i = outputs_begin; i < outputs_end; ++i) {
          arguments.push_back(OperandArgument(launch, i));
        }
        const int* fault = faults.guard();
        arguments.insert(arguments.end(), {static_cast<void*>(&fault), encoded.data()});
        return function.LaunchWith(grid, arguments.data());
      });
}

}  // namespace berth::cuda
