#include <bit>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/pair_sorter.h"

namespace berth::cuda {
namespace {

// Counting takes time with the square of a row's length, but only one launch.
bool CountingIsQuicker(const SortParameters& p) {
  return p.length <= 128 || (p.length <= 1024 && p.rows * p.length * p.length <= (1 << 27));
}

// Selecting takes time with the number that is kept, and reads each element about once.
constexpr int64_t kMostSelected = 64;

// Rounds of SelectBest, each on what the last has left, until one chunk holds a row.
Prepared PrepareSelection(const std::shared_ptr<Module>& module, SortParameters parameters,
                          int value_bytes) {
  struct Round {
    SortParameters parameters;
    WorkspacePlan::Part values = {};
    WorkspacePlan::Part positions = {};
  };
  WorkspacePlan plan;
  std::vector<Round> rounds;
  for (; parameters.length > kSelectionChunk; parameters.length = SelectedLength(parameters)) {
    const int64_t left = parameters.rows * SelectedLength(parameters);
    rounds.push_back({parameters, plan.Add(left * value_bytes), plan.Add(left * sizeof(Int64))});
  }
  rounds.push_back({parameters});
  return MakeKernel(plan.bytes(), [rounds, select = Function(module, "SelectBest")](
                                      const LaunchArguments& launch) mutable {
    void* input = launch.operands[0];
    void* origins = nullptr;
    for (const Round& round : rounds) {
      const bool is_last = &round == &rounds.back();
      void* const values = is_last ? launch.operands[1] : round.values.In(launch);
      void* const positions = is_last ? launch.operands[2] : round.positions.In(launch);
      const int64_t warps =
          round.parameters.rows * CeilDiv(round.parameters.length, kSelectionChunk);
      BERTH_RETURN_IF_ERROR(select.Launch(Grid::Of(warps * kWarpThreads), input, origins, values,
                                          positions, round.parameters));
      input = values;
      origins = positions;
    }
    return absl::OkStatus();
  });
}

Prepared PrepareRadixSort(const Context& context, const std::shared_ptr<Module>& module,
                          const SortParameters& parameters, int value_bits) {
  const int row_bits = std::bit_width<uint64_t>(parameters.rows - 1);
  const int64_t count = parameters.rows * parameters.length;
  WorkspacePlan plan;
  BERTH_ASSIGN_OR_RETURN(const PairSorter sorter,
                         PairSorter::Create(context.stream, count, {value_bits, row_bits}, plan));
  return MakeKernel(plan.bytes(), [=, by_value = Function(module, "KeyByValue"),
                                   by_row = Function(module, "KeyByRow"),
                                   take = Function(module, "TakeSorted")](
                                      const LaunchArguments& launch) mutable {
    void* const* operands = launch.operands;
    SortBuffers pairs = sorter.Buffers(launch);
    BERTH_RETURN_IF_ERROR(by_value.Launch(Grid::Of(count), operands[0], pairs.keys[pairs.current],
                                          pairs.values[pairs.current], parameters));
    BERTH_RETURN_IF_ERROR(sorter.Sort(launch, pairs, value_bits));
    if (row_bits > 0) {
      BERTH_RETURN_IF_ERROR(by_row.Launch(Grid::Of(count), pairs.values[pairs.current],
                                          pairs.keys[pairs.current], parameters));
      BERTH_RETURN_IF_ERROR(sorter.Sort(launch, pairs, row_bits));
    }
    return take.Launch(Grid::Of(parameters.rows * parameters.kept), operands[0],
                       pairs.values[pairs.current], operands[1], operands[2], parameters);
  });
}

}  // namespace

Prepared Prepare(const Context& context, const Sort& sort, const KernelSpec& spec) {
  const Layout& input = spec.inputs[0];
  const SortParameters parameters = {.rows = input.shape[0],
                                     .length = input.shape[1],
                                     .kept = spec.outputs[0].shape[1],
                                     .descending = sort.descending};
  const auto module = context.modules.Get(ModuleSource(
      "sort.cuh", Alias("T", TypeName(input.dtype)) + Alias("Bits", BitsName(input.dtype))));
  if (!CountingIsQuicker(parameters)) {
    if (parameters.kept <= kMostSelected) {
      return PrepareSelection(module, parameters, SizeOf(input.dtype));
    }
    return PrepareRadixSort(context, module, parameters, 8 * SizeOf(input.dtype));
  }
  return MakeKernel(0, [parameters, function = Function(module, "SortByCounting")](
                           const LaunchArguments& launch) mutable {
    return function.Launch(Grid::Of(parameters.rows * parameters.length), launch.operands[0],
                           launch.operands[1], launch.operands[2], parameters);
  });
}

}  // namespace berth::cuda
