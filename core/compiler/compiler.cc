#include "core/compiler/compiler.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/compiler/buffers/assign_buffers.h"
#include "core/compiler/passes/passes.h"
#include "core/ir/verify.h"
#include "core/program/verify.h"

namespace berth {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Module& module);
  bool is_optional = true;
};

// The last three are run by Lighten and by buffer assignment. Without the last, each value has a
// buffer of its own.
constexpr Pass kPasses[] = {
    {"remove_dead_code", RemoveDeadCode, false},
    {"forward_state", ForwardState},
    {"merge_duplicates", MergeDuplicates},
    {"sum_products", SumProducts},
    {"place_on_host", PlaceOnHost, false},
    {"fuse_maps", FuseMaps},
    {"accumulate_products", AccumulateProducts},
    {"defer_products", DeferProducts},
    {"narrow_products", NarrowProducts},
    {"fuse_epilogues", FuseEpilogues},
    {"overlap_host_work", OverlapHostWork},
    {"lower_peak", LowerPeak},
    {"tile_rows", nullptr},
    {"fuse_rows", nullptr},
    {"share_buffers", nullptr},
};
constexpr size_t kTiling = std::size(kPasses) - 3;
constexpr size_t kRowFusion = kTiling + 1;
constexpr size_t kSharing = kTiling + 2;
static_assert(kSharing < PassSet().size());

// A tiled step has a few parts alive at a time, and should leave most of its budget to the rest.
constexpr int64_t kPartsOfBudget = 32;

// Fuses rows, and keeps to the budget if there is one. What is fused decides the order of sums, so
// that comes before recomputing. Tiling changes it, and is left for when recomputing fails or is
// dear.
Recomputation Lighten(Module& module, const CompilerOptions& options) {
  constexpr double kCheapExtraWork = 0.5;
  const auto fuse_rows = [&](Module& each) {
    if (!options.disabled_passes[kRowFusion]) FuseRows(each);
  };
  const int64_t budget = options.budget_bytes;
  if (budget <= 0) {
    fuse_rows(module);
    return {};
  }
  Module untiled = module;
  fuse_rows(untiled);
  const Recomputation alone = Recompute(untiled, budget);
  if ((!alone.meets_budget || alone.extra_work > kCheapExtraWork) &&
      !options.disabled_passes[kTiling] && TileRows(module, budget / kPartsOfBudget)) {
    const Recomputation tiled = Recompute(module, budget);
    fuse_rows(module);
    return tiled;
  }
  module = std::move(untiled);
  return alone;
}

absl::Status Blamed(const absl::Status& verdict, std::string_view stage) {
  if (verdict.ok()) return verdict;
  return Internal("Berth has compiled this step wrongly, and has not run it. After ", stage, ", ",
                  verdict.message(),
                  ". Please report this; the session option \"berth.optimize\": 0 may avoid it.");
}

}  // namespace

absl::StatusOr<PassSet> ParsePasses(std::string_view names) {
  PassSet passes;
  for (const std::string_view name :
       absl::StrSplit(names, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const Pass* found = std::ranges::find(kPasses, name, &Pass::name);
    if (found == std::end(kPasses) || !found->is_optional) {
      std::string known;
      for (const Pass& pass : kPasses) {
        if (pass.is_optional) absl::StrAppend(&known, known.empty() ? "" : ", ", pass.name);
      }
      return InvalidArgument("\"", name, "\" is none of the passes that can be disabled: ", known);
    }
    passes.set(found - kPasses);
  }
  return passes;
}

absl::StatusOr<Program> Compile(Module module, const CompilerOptions& options) {
  std::string_view stage = "the front end";
  for (size_t i = 0; i < kTiling; ++i) {
    if (kPasses[i].is_optional && options.disabled_passes[i]) continue;
    if (options.verifies_each_pass) BERTH_RETURN_IF_ERROR(Blamed(Verify(module), stage));
    kPasses[i].run(module);
    stage = kPasses[i].name;
  }
  if (options.verifies_each_pass) BERTH_RETURN_IF_ERROR(Blamed(Verify(module), stage));
  const Recomputation recomputation = Lighten(module, options);
  BERTH_RETURN_IF_ERROR(Blamed(Verify(module), "the last passes"));
  Program program = AssignBuffers(std::move(module), !options.disabled_passes[kSharing]);
  program.allow_tf32 = options.allow_tf32;
  program.recomputation = recomputation;
  BERTH_RETURN_IF_ERROR(Blamed(Verify(program), "assigning buffers"));
  return program;
}

}  // namespace berth
