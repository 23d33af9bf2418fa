// A team of threads combines each row. Where the reduced axes are the fast ones in memory its
// members are neighbors; where the kept ones are, neighbors belong to neighboring rows. Long rows
// are split over blocks, and a second kernel merges the parts. All of it follows from the layouts,
// so the order of every sum is fixed.

#include <algorithm>
#include <bit>
#include <optional>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/fusion.h"
#include "core/device/cuda/primitives/walk.h"

namespace berth::cuda {
namespace {

// How many packets one thread combines in turn: what is quicker than a second launch, and the most
// that keeps float sums precise.
constexpr int64_t kShortChain = 8;
constexpr int64_t kLongestChain = 256;

// A Search holds a value and a position.
constexpr int64_t kAccumulatorBytes = 16;

bool IsSearch(Combiner combiner) {
  return combiner == Combiner::kArgMin || combiner == Combiner::kArgMax;
}

// The least power of two that is at least `count`, or else `limit`.
int Covering(int64_t count, int limit) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, limit)));
}

Teams FormTeams(int64_t rows, int members, bool across) {
  const int per_block =
      std::max(Covering(rows, kMaxBlockThreads / members), kWarpThreads / members);
  return {.members = members, .spacing = across ? per_block : 1, .per_block = per_block};
}

ReduceParameters Distribute(int64_t rows, int64_t packets, bool across, int64_t resident_threads) {
  int limit = kMaxBlockThreads;
  if (across) {
    limit = rows >= resident_threads ? 1 : kMaxBlockThreads / Covering(rows, kWarpThreads);
  } else if (rows * kWarpThreads >= resident_threads) {
    limit = kWarpThreads;  // The card is full without barriers.
  }
  const int members = Covering(CeilDiv(packets, 2), limit);
  const int64_t chain = CeilDiv(packets, members);
  int64_t splits = 1;
  if (chain > kShortChain) {
    const int64_t filling = std::min(resident_threads / (rows * members), chain / 4);
    splits = std::max(filling, CeilDiv(chain, kLongestChain));
  }
  return {FormTeams(rows, members, across), rows, splits};
}

Grid GridOf(const ReduceParameters& parameters, int64_t splits) {
  const Teams& teams = parameters.teams;
  return {CeilDiv(parameters.rows, teams.per_block) * splits, teams.members * teams.per_block};
}

// The cursor of the input that has most different elements.
int LargestInput(const std::vector<Layout>& cursors) {
  const auto size = [](const Layout& layout) {
    int64_t count = 1;
    for (int i = 0; i < layout.rank(); ++i) count *= layout.strides[i] == 0 ? 1 : layout.shape[i];
    return count;
  };
  if (std::ssize(cursors) == Fusion::kFirstInput) return 0;
  return std::ranges::max_element(cursors.begin() + Fusion::kFirstInput, cursors.end(), {}, size) -
         cursors.begin();
}

// Adds the position within a row, if the combiner asks for it, and the position in the output.
void AddRowCursors(const Reduce& reduce, const Shape& shape, std::vector<Layout>& cursors) {
  const size_t kept = shape.size() - reduce.axes;
  Layout rank = IsSearch(reduce.combiner) ? Layout::Dense(DType::kInt64, shape) : Still(shape);
  std::fill_n(rank.strides.begin(), kept, 0);
  Layout output = Still(shape);
  std::ranges::copy(Layout::Dense(DType::kInt64, {shape.data(), kept}).strides,
                    output.strides.begin());
  cursors.insert(cursors.end(), {rank, output});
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
    ReduceParameters merging = parameters;
    merging.teams =
        FormTeams(parameters.rows, Covering(parameters.splits, kMaxBlockThreads), false);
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
