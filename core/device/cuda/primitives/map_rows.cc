// A team passes over its row once for each level of totals, and finds it in the cache after the
// first. Each pass spells the whole formula, and the compiler drops what that pass does not use.
//
// Rows are split over blocks only if there is one pass. A second kernel then merges the parts.

#include <optional>

#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/fusion.h"
#include "core/device/cuda/primitives/row_teams.h"
#include "core/device/cuda/primitives/walk.h"
#include "core/ir/row_layouts.h"
#include "core/ir/row_stages.h"

namespace berth::cuda {
namespace {

using absl::StrAppend;
using absl::StrCat;

class Definitions {
 public:
  Definitions(const MapRows& rows, const KernelSpec& spec, const Fusion& fusion)
      : rows_(rows), stages_(rows, spec.inputs), body_(fusion.body()) {
    parameters_ = fusion.parameters();
    size_t cursor = fusion.cursors().size();
    for (size_t i = 0; i < spec.outputs.size(); ++i) {
      const size_t result = totals() + i;
      StrAppend(&parameters_, TypeName(spec.outputs[i].dtype), "* out", i, ", ");
      if (spec.outputs[i].rank() < spec.inputs[0].rank()) {
        StrAppend(&row_writes_, "out", i, "[share.row()] = y", result, ".values[0];\n");
        continue;
      }
      StrAppend(&writes_, "place.Write(out", i, ", ", cursor++, ", y", result, ");\n");
      last_pass_ = std::max(last_pass_, stages_.level(rows.expression.results[result]));
    }
    last_pass_ = std::max(last_pass_, stages_.last_pass());
  }

  bool has_one_pass() const { return last_pass_ == 0; }

  std::string Whole() const {
    std::string code = Opening("MapRows");
    for (int pass = 0; pass <= last_pass_; ++pass) code += Pass(pass);
    return code + Closing();
  }

  std::string Split() const {
    std::string code = Opening("MapRows") + Pass(0);
    std::string merging = Opening("MergeRows");
    for (size_t i = 0; i < totals(); ++i) {
      StrAppend(&code, "share.Leave(total", i, ", partials, ", i, ");\n");
      StrAppend(&merging, "share.Collect(total", i, ", partials, ", i, ");\n", Merge(i));
    }
    return StrCat(code, "}\n", merging, Closing());
  }

 private:
  size_t totals() const { return rows_.combiners.size(); }

  static std::string Merge(size_t i) {
    return StrCat("total", i, " = MergeTeam(total", i, ", parameters.teams);\n");
  }

  std::string Opening(std::string_view name) const {
    std::string code = StrCat("BERTH_KERNEL ", name, "(", parameters_,
                              "float* partials, const ReduceParameters parameters, "
                              "const Walk kept, const Walk reduced) {\n"
                              "const RowShare share(parameters, kept, reduced);\n");
    for (size_t i = 0; i < totals(); ++i) {
      StrAppend(&code, "auto total", i, " = Fold<float, ", CombinerName(rows_.combiners[i]),
                ">::Empty();\n");
    }
    return code;
  }

  // Outputs are written in the last pass, as they may lie where inputs do.
  std::string Pass(int pass) const {
    std::string code = StrCat("share.ForEachPacket([&](const Place& place) {\n", body_);
    std::string merges;
    for (size_t i = 0; i < totals(); ++i) {
      if (stages_.level(rows_.expression.results[i]) != pass) continue;
      StrAppend(&code, "TakePacket(total", i, ", y", i, ", place);\n");
      merges += Merge(i);
    }
    return StrCat(code, pass == last_pass_ ? writes_ : "", "});\n", merges);
  }

  std::string Closing() const {
    if (row_writes_.empty()) return "}\n";
    return StrCat("if (!share.leads()) return;\nconst Place place = share.first();\n", body_,
                  row_writes_, "}\n");
  }

  const MapRows& rows_;
  const RowStages stages_;
  const std::string& body_;
  std::string parameters_;
  std::string writes_;
  std::string row_writes_;
  int last_pass_ = 0;
};

struct MapRowsLauncher {
  Function map;
  std::optional<Function> merge;
  Fusion::Arguments inputs;
  size_t outputs_begin;
  size_t outputs_end;
  ReduceParameters parameters;
  std::vector<std::byte> kept;
  std::vector<std::byte> reduced;

  absl::Status operator()(const LaunchArguments& launch) {
    std::vector<void*>& arguments = inputs.Bind(launch);
    for (size_t i = outputs_begin; i < outputs_end; ++i) {
      arguments.push_back(OperandArgument(launch, i));
    }
    void* partials = merge ? launch.workspace : nullptr;
    ReduceParameters current = parameters;
    arguments.insert(arguments.end(),
                     {static_cast<void*>(&partials), &current, kept.data(), reduced.data()});
    BERTH_RETURN_IF_ERROR(map.LaunchWith(GridOf(current, current.splits), arguments.data()));
    if (!merge) return absl::OkStatus();
    current = ForMerging(parameters);
    return merge->LaunchWith(GridOf(current, 1), arguments.data());
  }
};

}  // namespace

Prepared Prepare(const Context& context, const MapRows& rows, const KernelSpec& spec) {
  const Shape& shape = spec.inputs[0].shape;
  const int rank = std::ssize(shape);
  const Fusion fusion(rows.expression, spec, shape);
  std::vector<Layout> cursors = fusion.cursors();
  const int leader = LargestInput(cursors);
  for (const Layout& output : spec.outputs) {
    if (output.rank() == rank) cursors.push_back(output);
  }
  cursors.push_back(OneForEachRow(DType::kInt64, shape, rows.axes));

  const Walk kept(cursors, 0, rank - rows.axes, leader, 1);
  const Walk reduced(cursors, rank - rows.axes, rank, leader, fusion.width());
  const bool across = kept.LeastStride(leader) < reduced.LeastStride(leader);
  const Definitions definitions(rows, spec, fusion);
  ReduceParameters parameters =
      Distribute(kept.packets(), reduced.packets(), across, context.card.resident_threads);
  if (!definitions.has_one_pass()) parameters.splits = 1;
  const bool is_split = parameters.splits > 1;

  const bool fits_int = FitsInt(kept.Reach() + reduced.Reach());
  const int capacity = Fusion::AxisCapacity(std::max(kept.rank(), reduced.rank()));
  const auto module = context.modules.Get(
      ModuleSource("map_rows.cuh", fusion.Declarations(std::ssize(cursors), capacity, fits_int),
                   is_split ? definitions.Split() : definitions.Whole()));
  MapRowsLauncher launcher = {.map = Function(module, "MapRows"),
                              .merge = std::nullopt,
                              .inputs = fusion.arguments(),
                              .outputs_begin = spec.inputs.size(),
                              .outputs_end = spec.inputs.size() + spec.outputs.size(),
                              .parameters = parameters,
                              .kept = kept.Encode(capacity, fits_int),
                              .reduced = reduced.Encode(capacity, fits_int)};
  if (!is_split) return MakeKernel(0, std::move(launcher));
  launcher.merge.emplace(module, "MergeRows");
  const int64_t partials = std::ssize(rows.combiners) * parameters.rows * parameters.splits;
  return MakeKernel(partials * int64_t{sizeof(float)}, std::move(launcher));
}

}  // namespace berth::cuda
