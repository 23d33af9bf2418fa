#include "core/compile/compile.h"

#include "absl/strings/str_split.h"
#include "core/compile/passes/passes.h"
#include "core/compile/passes/verify.h"
#include "core/compile/specializer.h"

namespace berth {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Program& program);
  bool is_optional = true;
};

constexpr Pass kPasses[] = {
    {"remove_dead_code", RemoveDeadCode, false},
    {"sum_products", SumProducts},
    {"forward_copies", ForwardCopies},
    {"place_on_host", PlaceOnHost, false},
    {"fuse_maps", FuseMaps},
    {"accumulate_products", AccumulateProducts},
    {"forward_outputs", ForwardOutputs},
    {"remove_dead_code", RemoveDeadCode, false},
    {"defer_products", DeferProducts},
    {"narrow_products", NarrowProducts},
    {"fuse_epilogues", FuseEpilogues},
    {"lower_peak", LowerPeak},
    {"reuse_inputs", ReuseInputs},
    {"insert_transfers", InsertTransfers, false},
    {"renumber_buffers", RenumberBuffers, false},
};
static_assert(std::size(kPasses) <= PassSet().size());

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

absl::StatusOr<Segment> CompileSegment(const Schedule& schedule, const Continuation& from,
                                       absl::Span<const Datum> values, ResourceStore& resources,
                                       const CompileOptions& options,
                                       const Cancellation& cancellation) {
  BERTH_ASSIGN_OR_RETURN(Segment segment,
                         Specializer(schedule, resources, options, cancellation).Run(from, values));
  segment.allow_tf32 = options.precision.allow_tf32;
  for (size_t i = 0; i < std::size(kPasses); ++i) {
    if (kPasses[i].is_optional && options.disabled_passes[i]) continue;
    kPasses[i].run(segment.program);
    const bool is_last = i + 1 == std::size(kPasses);
    if (!is_last && !options.verifies_each_pass) continue;
    if (const absl::Status verdict = Verify(segment.program); !verdict.ok()) {
      return Internal("Berth has compiled this step wrongly, and has not run it. After ",
                      kPasses[i].name, ", ", verdict.message(),
                      ". Please report this; device_count={\"berth.optimize\": 0} may avoid it.");
    }
  }
  return segment;
}

}  // namespace berth
