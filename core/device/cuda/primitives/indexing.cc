// Gather, Scatter, and CheckRange, which guards their indices.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/primitives/pair_sorter.h"

namespace berth::cuda {
namespace {

// Up to here, applying updates one after another is quicker than sorting them.
constexpr int64_t kFewUpdates = 16;

constexpr int64_t kShortestStretch = 256;

// How many elements one block of a check reads, until there are kMaxCheckBlocks blocks.
constexpr int64_t kCheckBlockElements = 8192;
constexpr int64_t kMaxCheckBlocks = 1024;

// A Scatter's operands. Picks and weights are null unless it is weighted.
struct ScatterOperands {
  ScatterOperands(const LaunchArguments& launch, const IndexingParameters& parameters)
      : indices(launch.operands[0]), updates(launch.operands[1]), output(launch.operands[2]) {
    if (parameters.source_rows == 0) return;
    picks = launch.operands[2];
    weights = launch.operands[3];
    output = launch.operands[4];
  }

  void* indices;
  void* updates;
  void* picks = nullptr;
  void* weights = nullptr;
  void* output;
};

Prepared PrepareSortedScatter(const Context& context, const std::shared_ptr<Module>& module,
                              const IndexingParameters& parameters, int element_bytes) {
  const int bits = std::bit_width<uint64_t>(parameters.rows);
  WorkspacePlan plan;
  BERTH_ASSIGN_OR_RETURN(const PairSorter sorter,
                         PairSorter::Create(context.stream, parameters.count, {bits}, plan));
  // However long a run is, no thread takes more steps than a few times the root of the count.
  const int64_t length = std::max<int64_t>(kShortestStretch, std::sqrt(parameters.count));
  const StretchParameters stretches = {
      length, parameters.count < 2 * length ? 0 : parameters.count / length};
  const auto partials_part = plan.Add(stretches.count * parameters.inner * element_bytes);
  return MakeKernel(plan.bytes(), [=, &faults = context.faults,
                                   list = Function(module, "ListUpdates"),
                                   combine = Function(module, "CombineStretches"),
                                   apply = Function(module, "ScatterRuns")](
                                      const LaunchArguments& launch) mutable {
    const auto [indices, updates, picks, weights, target] = ScatterOperands(launch, parameters);
    SortBuffers pairs = sorter.Buffers(launch);
    BERTH_RETURN_IF_ERROR(list.Launch(Grid::Of(parameters.count), indices,
                                      pairs.keys[pairs.current], pairs.values[pairs.current],
                                      parameters));
    BERTH_RETURN_IF_ERROR(sorter.Sort(launch, pairs, bits));
    void* const partials = stretches.count > 0 ? partials_part.In(launch) : nullptr;
    if (partials != nullptr) {
      BERTH_RETURN_IF_ERROR(combine.Launch(
          Grid::Of(stretches.count * parameters.inner), pairs.keys[pairs.current],
          pairs.values[pairs.current], updates, picks, weights, partials, parameters, stretches));
    }
    return apply.Launch(Grid::Of(parameters.count * parameters.inner), pairs.keys[pairs.current],
                        pairs.values[pairs.current], updates, picks, weights, partials, target,
                        faults.guard(), parameters, stretches);
  });
}

Prepared PrepareWeightedGather(const Context& context, const KernelSpec& spec) {
  const Shape& source = spec.inputs[0].shape;
  const Shape& weights = spec.inputs[2].shape;
  const IndexingParameters parameters = {source[0], source[1], source[2], weights[0]};
  const auto module = context.modules.Get(
      ModuleSource("weighted_gather.cuh", Alias("Key", TypeName(spec.inputs[1].dtype))));
  return MakeKernel(
      0, [parameters, grid = Grid::Of(spec.outputs[0].elements()), taps = TapCount{weights[1]},
          function = Function(module, "SumWeightedRows")](const LaunchArguments& launch) mutable {
        return function.Launch(grid, launch.operands[0], launch.operands[1], launch.operands[2],
                               launch.operands[3], parameters, taps);
      });
}

}  // namespace

Prepared Prepare(const Context& context, const Gather& /*gather*/, const KernelSpec& spec) {
  if (spec.inputs.size() == 3) return PrepareWeightedGather(context, spec);
  const Layout& source = spec.inputs[0];
  const Layout& indices = spec.inputs[1];
  const IndexingParameters parameters = {source.shape[0], source.shape[1], source.shape[2],
                                         indices.elements()};
  const auto module = context.modules.Get(ModuleSource(
      "gather.cuh", Alias("T", BitsName(source.dtype)) + Alias("Key", TypeName(indices.dtype))));
  const Grid grid =
      Grid::Of(parameters.outer * parameters.count * CeilDiv(parameters.inner, kPacketWidth));
  return MakeKernel(
      0, [=, function = Function(module, "GatherRows")](const LaunchArguments& launch) mutable {
        return function.Launch(grid, launch.operands[0], launch.operands[1], launch.operands[2],
                               parameters);
      });
}

Prepared Prepare(const Context& context, const Scatter& scatter, const KernelSpec& spec) {
  const Layout& indices = spec.inputs[0];
  const Layout& output = spec.outputs[0];
  const bool is_weighted = spec.inputs.size() == 4;
  const IndexingParameters parameters = {1, output.shape[0], output.shape[1], indices.elements(),
                                         is_weighted ? spec.inputs[1].shape[0] : 0};
  const std::string_view element =
      scatter.combiner == Combiner::kReplace ? BitsName(output.dtype) : TypeName(output.dtype);
  const auto module = context.modules.Get(ModuleSource(
      "scatter.cuh", Alias("T", element) + Alias("Key", TypeName(indices.dtype)) +
                         Alias("Combiner", CombinerName(scatter.combiner)) +
                         "constexpr bool kIsWeighted = " + (is_weighted ? "true" : "false") +
                         ";\n"));
  if (parameters.count > kFewUpdates) {
    return PrepareSortedScatter(context, module, parameters, SizeOf(output.dtype));
  }
  return MakeKernel(0, [=, &faults = context.faults, function = Function(module, "ScatterInTurn")](
                           const LaunchArguments& launch) mutable {
    const auto [list, updates, picks, weights, target] = ScatterOperands(launch, parameters);
    return function.Launch(Grid::Of(parameters.inner), list, updates, picks, weights, target,
                           faults.guard(), parameters);
  });
}

Prepared Prepare(const Context& context, const CheckRange& check, const KernelSpec& spec) {
  const Layout& values = spec.inputs[0];
  const int64_t blocks = std::min(CeilDiv(values.elements(), kCheckBlockElements), kMaxCheckBlocks);
  CheckParameters parameters = {.length = values.elements(),
                                .low = check.low,
                                .high = check.high,
                                .candidates = blocks > 1 ? blocks : 0};
  const auto module =
      context.modules.Get(ModuleSource("check_range.cuh", Alias("T", TypeName(values.dtype))));
  return MakeKernel(
      parameters.candidates * sizeof(Int64),
      [=, &faults = context.faults, propose = Function(module, "ProposeFaults"),
       raise = Function(module, "RaiseFault")](const LaunchArguments& launch) mutable {
        parameters.tag = launch.tag;
        void* candidates = blocks > 1 ? launch.workspace : nullptr;
        if (blocks > 1) {
          BERTH_RETURN_IF_ERROR(propose.Launch({blocks, kMaxBlockThreads}, launch.operands[0],
                                               candidates, parameters));
        }
        BERTH_RETURN_IF_ERROR(raise.Launch({1, kMaxBlockThreads}, launch.operands[0], candidates,
                                           faults.flag(), faults.report(), parameters));
        faults.NoteCheck();
        return absl::OkStatus();
      });
}

}  // namespace berth::cuda
