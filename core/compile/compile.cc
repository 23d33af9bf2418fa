#include "core/compile/compile.h"

#include "core/compile/passes/passes.h"
#include "core/compile/specializer.h"

namespace berth {

absl::StatusOr<Segment> CompileSegment(const Schedule& schedule, const Continuation& from,
                                       absl::Span<const Datum> values, ResourceStore& resources,
                                       const CompileOptions& options,
                                       const Cancellation& cancellation) {
  BERTH_ASSIGN_OR_RETURN(Segment segment,
                         Specializer(schedule, resources, options, cancellation).Run(from, values));
  Program& program = segment.program;
  RemoveDeadCode(program);
  if (options.optimize) {
    SumProducts(program);
    ForwardCopies(program);
  }
  PlaceOnHost(program);
  if (options.optimize) {
    FuseMaps(program);
    AccumulateProducts(program);
    ForwardOutputs(program);
    RemoveDeadCode(program);
    DeferProducts(program);
    NarrowProducts(program);
    FuseEpilogues(program);
    LowerPeak(program);
    ReuseInputs(program);
  }
  InsertTransfers(program);
  RenumberBuffers(program);
  return segment;
}

}  // namespace berth
