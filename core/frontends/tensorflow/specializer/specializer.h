#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "core/frontends/tensorflow/specializer/specialize.h"
#include "core/frontends/tensorflow/specializer/stretch.h"

namespace berth {

// Walks a schedule with shapes in place of values, and has each op emit its operations.
//
// Guards and loops become regions of the program wherever their shapes do not depend on the path
// taken. Otherwise the condition is asked for like any value that a shape depends on: it is probed
// from the parameters, or the segment ends and the next is compiled for its outcome.
//
// Throughout the walk:
//  - `values_` has a tensor exactly if it is live on the path so far, and what computes it has not
//    failed. Its Value may be used wherever the tensor's guard holds.
//  - An op whose input is missing is skipped in silence, so each fault is reported once.
//  - A failure is certain, and refuses the step, only if `uncertainty_` is 0. Otherwise it becomes
//    an operation that raises it.
//  - No Value in `values_` has an open type, and only an op's padded form sees a padded one: the
//    segment ends before anything else would.
//
// Functions that return bool give false when they are interrupted, having set `interruption_`.
// Inside a region that undoes the region; outside all regions it ends the segment.
class Specializer {
 public:
  Specializer(const Schedule& schedule, ResourceStore& resources, const SpecializeOptions& options,
              const Cancellation& cancellation);

  absl::StatusOr<Segment> Run(const Continuation& from, absl::Span<const Datum> values) &&;

 private:
  struct Interruption {
    int resume_at = 0;
    std::vector<Value> wanted = {};  // By the op there.
    TensorId condition = -1;         // That must be decided there.
  };

  // A condition whose value only the running program will know.
  struct Test {
    Condition condition;
    Value value;
  };
  using Tests = std::vector<Test>;

  struct Candidate {
    Value value = {};
    Tests tests = {};
    int position = 0;
  };

  struct LoopVariable {
    Candidate initial;
    std::optional<Type> carried = std::nullopt;  // Absent while it seems never to change.
    Value argument = {};
  };

  // specializer.cc: statements, and the ends of the segment.
  bool Walk(int at, int end);
  bool LowerOp(int at);
  absl::Status ChangeInput(int at, const Value& result);
  absl::StatusOr<std::vector<Value>> Lower(const StepNode& node, absl::Span<const Value> inputs,
                                           absl::Span<const TensorId> outputs_used = {});
  bool LowerInStretch(int at, absl::Span<const Value> inputs);
  bool HasPaddedValue(int at);    // That is live there.
  Value Lookup(TensorId tensor);  // Invalid if it is dead, or what computes it has failed.
  Value Read(const Value& value);
  void Bind(TensorId tensor, Value value);
  void Kill(const Statement& statement);
  void Fail(const std::vector<Diagnosis>& diagnoses);
  bool ReportErrors(int node);  // Whether the builder had one.
  bool Interrupt(int resume_at);
  void Fetch(Use fetch, int node);
  Continuation Suspend(const Interruption& interruption);

  // guards.cc
  std::optional<Tests> TestsOf(GuardId guard);  // Nothing if the guard is known not to hold.
  Value ConditionValue(TensorId tensor);
  void Under(const Tests& tests, absl::FunctionRef<void()> emit);
  std::optional<bool> Decide(TensorId tensor, int at);
  int EndOfRun(int at, int end, Condition condition) const;
  bool LowerGuarded(const Test& test, int& at, int end);
  bool LowerMerge(int at);
  void Choose(TensorId output, const Type& type, const std::vector<Candidate>& candidates);
  bool AreSame(const Value& a, const Value& b) const;
  static Builder::Alternative AlternativeOf(const Candidate& candidate);
  Value Or(const Candidate& candidate, const Value& otherwise, const Type& type);
  Candidate CandidateOf(Use use);

  // loops.cc
  bool CompileLoop(int at);
  bool CompileRegion(int at, std::vector<LoopVariable>& variables, bool is_certain);
  std::optional<bool> TryLoop(int at, std::vector<LoopVariable>& variables, bool is_first_try);
  bool LowerIteration(const Statement& loop, bool is_first_try, const Stretch* stretch,
                      std::vector<Candidate>& next);
  bool Widen(LoopVariable& variable, const Type& next);
  void OpenLoop(std::vector<LoopVariable>& variables);
  void CloseLoop(const std::vector<LoopVariable>& variables, const std::vector<Candidate>& next);
  bool StepThroughLoop(int& at);
  void CompileStretch(int at, std::vector<Value>& values);
  bool HasPureTest(const Statement& loop) const;

  const Schedule& schedule_;
  const SpecializeOptions& options_;
  const Cancellation& cancellation_;
  Builder builder_;
  VariableTracker variables_;
  SiteTypes sites_;
  LoweringScope scope_;

  absl::flat_hash_map<TensorId, Value> values_;
  std::vector<Condition> open_conditions_;
  absl::flat_hash_set<TensorId> changing_;  // Loop variables that have been seen to change.
  absl::flat_hash_set<TensorId> widened_;   // Those whose next values end the segment.
  std::vector<TensorId> padded_;            // All that are, and some that were.
  std::optional<Stretch> stretch_;          // While one is being compiled, as the outermost region.
  bool tries_stretches_ = true;
  std::vector<Value> answers_;  // For the first statement.
  Interruption interruption_;

  int uncertainty_ = 0;  // How many open regions may not run.
  std::vector<Diagnosis> diagnoses_;
  int64_t statements_lowered_ = 0;
  absl::Status abandoned_;
};

}  // namespace berth
