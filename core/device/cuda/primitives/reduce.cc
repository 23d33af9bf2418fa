// A team combines each row, and a second kernel merges the parts of rows that were split.

#include <algorithm>
#include <optional>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/fusion.h"
#include "core/device/cuda/primitives/row_teams.h"
#include "core/device/cuda/primitives/walk.h"
#include "core/ir/row_layouts.h"

namespace berth::cuda {
namespace {

// A Search holds a value and a position.
constexpr int64_t kAccumulatorBytes = 16;

bool IsSearch(Combiner combiner) {
  return combiner == Combiner::kArgMin || combiner == Combiner::kArgMax;
}

// Adds the position within a row, if the combiner asks for it, and the position in the output.
void AddRowCursors(const Reduce& reduce, const Shape& shape, std::vector<Layout>& cursors) {
  const size_t kept = shape.size() - reduce.axes;
  Layout rank = IsSearch(reduce.combiner) ? Layout::Dense(DType::kInt64, shape) : Still(shape);
  std::fill_n(rank.strides.begin(), kept, 0);
  cursors.insert(cursors.end(), {rank, OneForEachRow(DType::kInt64, shape, reduce.axes)});
}

std::string AccumulatorDeclaration(const Reduce& reduce) {
  const DType dtype = reduce.expression.terms[reduce.expression.results[0]].dtype;
  const std::string_view kind = IsSearch(reduce.combiner) ? "Search" : "Fold";
  return absl::StrCat("template <typename, typename> struct ", kind, ";\n",
                      Alias("Accumulator", absl::StrCat(kind, "<", TypeName(dtype), ", ",
                                                        CombinerName(reduce.combiner), ">")));
}

std::string Definition(const Fusion& fusion) {
  return absl::StrCat("BERTH_KERNEL Reduce(", fusion.parameters(),
                      "Accumulator::Output* output, Accumulator* partials, "
                      "const ReduceParameters parameters, const Walk kept, const Walk reduced) {\n"
                      "ReduceRows(output, partials, parameters, kept, reduced, "
                      "[&](const Place& place) {\n",
                      fusion.body(), "return y0;\n});\n}\n");
}

struct ReduceLauncher {
  Function reduce;
  std::optional<Function> merge;
  Fusion::Arguments inputs;
  size_t output_operand;
  ReduceParameters parameters;
  std::vector<std::byte> kept;
  std::vector<std::byte> reduced;

  absl::Status operator()(const LaunchArguments& launch) {
    void* output = launch.operands[output_operand];
    void* partials = merge ? launch.workspace : nullptr;
    std::vector<void*>& arguments = inputs.Bind(launch);
    arguments.insert(arguments.end(), {static_cast<void*>(&output), static_cast<void*>(&partials),
                                       &parameters, kept.data(), reduced.data()});
    BERTH_RETURN_IF_ERROR(
        reduce.LaunchWith(GridOf(parameters, parameters.splits), arguments.data()));
    if (!merge) return absl::OkStatus();
    const ReduceParameters merging = ForMerging(parameters);
    return merge->Launch(GridOf(merging, 1), partials, output, merging);
  }
};

}  // namespace

Prepared Prepare(const Context& context, const Reduce& reduce, const KernelSpec& spec) {
  const Shape& shape = spec.inputs[0].shape;
  const Fusion fusion(reduce.expression, spec, shape);
  std::vector<Layout> cursors = fusion.cursors();
  const int leader = LargestInput(cursors);
  AddRowCursors(reduce, shape, cursors);

  const int rank = std::ssize(shape);
  const Walk kept(cursors, 0, rank - reduce.axes, leader, 1);
  const Walk reduced(cursors, rank - reduce.axes, rank, leader, fusion.width());
  const bool across = kept.LeastStride(leader) < reduced.LeastStride(leader);
  const ReduceParameters parameters =
      Distribute(kept.packets(), reduced.packets(), across, context.card.resident_threads);

  const bool fits_int = FitsInt(kept.Reach() + reduced.Reach());
  const int capacity = Fusion::AxisCapacity(std::max(kept.rank(), reduced.rank()));
  const std::string accumulator = AccumulatorDeclaration(reduce);
  const std::string source = ModuleSource(
      "reduce.cuh", accumulator + fusion.Declarations(std::ssize(cursors), capacity, fits_int),
      Definition(fusion));
  ReduceLauncher launcher = {.reduce = Function(context.modules.Get(source), "Reduce"),
                             .merge = std::nullopt,
                             .inputs = fusion.arguments(),
                             .output_operand = spec.inputs.size(),
                             .parameters = parameters,
                             .kept = kept.Encode(capacity, fits_int),
                             .reduced = reduced.Encode(capacity, fits_int)};
  if (parameters.splits == 1) return MakeKernel(0, std::move(launcher));
  launcher.merge.emplace(context.modules.Get(ModuleSource("merge_partials.cuh", accumulator)),
                         "MergePartials");
  const int64_t partial_bytes =
      IsSearch(reduce.combiner) ? kAccumulatorBytes : SizeOf(spec.outputs[0].dtype);
  return MakeKernel(parameters.rows * parameters.splits * partial_bytes, std::move(launcher));
}

}  // namespace berth::cuda
