// Scan, and Compact, which is built on it. CUB's scan would add floats in a different order on
// every run.

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {
namespace {

// How many elements a thread scans in turn, where there are too few lines to fill the card.
constexpr int64_t kChunkSteps = 32;

ScanParameters Distribute(const Shape& shape, int64_t resident_threads) {
  ScanParameters parameters = {.outer = shape[0], .length = shape[1], .inner = shape[2]};
  parameters.lanes = parameters.inner < 4 && parameters.length >= 16 ? kWarpThreads : 1;
  const bool full = parameters.outer * parameters.inner * parameters.lanes >= resident_threads / 4;
  parameters.chunk_length = full ? parameters.length : kChunkSteps * parameters.lanes;
  parameters.chunks = CeilDiv(parameters.length, parameters.chunk_length);
  return parameters;
}

}  // namespace

// The output may be the input.
Prepared Prepare(const Context& context, const Scan& scan, const KernelSpec& spec) {
  const DType dtype = spec.inputs[0].dtype;
  const ScanParameters parameters = Distribute(spec.inputs[0].shape, context.card.resident_threads);
  Function function(context.modules.Get(ModuleSource(
                        "scan.cuh", Alias("T", TypeName(dtype)) +
                                        Alias("Combiner", CombinerName(scan.combiner)))),
                    "ScanChunks");
  const Layout totals =
      Layout::Dense(dtype, {parameters.outer, parameters.chunks, parameters.inner});
  const Grid grid = Grid::Of(totals.elements() * parameters.lanes);
  if (parameters.chunks == 1) {
    return MakeKernel(0, [=](const LaunchArguments& launch) mutable {
      return function.Launch(grid, launch.operands[0], nullptr, launch.operands[1], nullptr,
                             parameters);
    });
  }

  BERTH_ASSIGN_OR_RETURN(auto scan_totals, Prepare(context, {scan, {totals}, {totals}}));
  WorkspacePlan plan;
  const auto totals_part = plan.Add(totals.elements() * SizeOf(dtype));
  const auto rest = plan.Add(scan_totals->workspace_bytes());
  return MakeKernel(plan.bytes(), [=, scan_totals = std::move(scan_totals)](
                                      const LaunchArguments& launch) mutable {
    void* input = launch.operands[0];
    void* carries = totals_part.In(launch);
    BERTH_RETURN_IF_ERROR(function.Launch(grid, input, nullptr, nullptr, carries, parameters));
    BERTH_RETURN_IF_ERROR(LaunchOn(*scan_totals, {carries, carries}, rest.In(launch)));
    return function.Launch(grid, input, carries, launch.operands[1], nullptr, parameters);
  });
}

Prepared Prepare(const Context& context, const Compact& /*compact*/, const KernelSpec& spec) {
  const CompactParameters parameters = {spec.inputs[0].elements(), spec.outputs[0].elements()};
  const int64_t chunks = CeilDiv(parameters.length, kCompactChunk);
  const Layout counts = Layout::Dense(DType::kInt64, {1, chunks, 1});
  BERTH_ASSIGN_OR_RETURN(auto scan, Prepare(context, {Scan{}, {counts}, {counts}}));
  WorkspacePlan plan;
  const auto counts_part = plan.Add(chunks * SizeOf(counts.dtype));
  const auto rest = plan.Add(scan->workspace_bytes());
  const auto module = context.modules.Get(ModuleSource("compact.cuh", ""));
  return MakeKernel(
      plan.bytes(), [=, scan = std::move(scan), count = Function(module, "CountTrue"),
                     list = Function(module, "ListTrue")](const LaunchArguments& launch) mutable {
        void* mask = launch.operands[0];
        void* sums = counts_part.In(launch);
        BERTH_RETURN_IF_ERROR(count.Launch(Grid::Of(chunks), mask, sums, parameters));
        BERTH_RETURN_IF_ERROR(LaunchOn(*scan, {sums, sums}, rest.In(launch)));
        return list.Launch(Grid::Of(chunks), mask, sums, launch.operands[1], parameters);
      });
}

}  // namespace berth::cuda
