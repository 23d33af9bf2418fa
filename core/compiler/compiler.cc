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

// Those without a function are run by Lighten and by buffer assignment. Without the last, each
// value has a buffer of its own.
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
    {"fuse_rows", FuseRows},
    {"share_buffers", nullptr},
};
constexpr size_t kTiling = std::size(kPasses) - 3;
constexpr size_t kSharing = kTiling + 2;
static_assert(kSharing < PassSet().size());

// A tiled step has a few parts alive at a time, and should leave most of its budget to the rest.
constexpr int64_t kPartsOfBudget = 32;

// Tiling adds sums up in another order, so it is left for when recomputing alone fails or is dear.
Recomputation Lighten(Module& module, int64_t budget_bytes) {
  constexpr double kCheapExtraWork = 0.5;
  Module untiled = module;
  const Recomputation alone = Recompute(untiled, budget_bytes);
  if ((!alone.meets_budget || alone.extra_work > kCheapExtraWork) &&
      TileRows(module, budget_bytes / kPartsOfBudget)) {
    return Recompute(module, budget_bytes);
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
  Recomputation recomputation;
  for (size_t i = 0; i < kSharing; ++i) {
    const bool is_disabled = kPasses[i].is_optional && options.disabled_passes[i];
    if (i == kTiling ? options.budget_bytes <= 0 : is_disabled) continue;
    if (options.verifies_each_pass) BERTH_RETURN_IF_ERROR(Blamed(Verify(module), stage));
    if (i == kTiling) {
      recomputation = (is_disabled ? Recompute : Lighten)(module, options.budget_bytes);
    } else {
      kPasses[i].run(module);
    }
    stage = i == kTiling ? "recomputing" : kPasses[i].name;
  }
  BERTH_RETURN_IF_ERROR(Blamed(Verify(module), stage));
  Program program = AssignBuffers(std::move(module), !options.disabled_passes[kSharing]);
  program.allow_tf32 = options.allow_tf32;
  program.recomputation = recomputation;
  BERTH_RETURN_IF_ERROR(Blamed(Verify(program), "assigning buffers"));
  return program;
}

}  // namespace berth
