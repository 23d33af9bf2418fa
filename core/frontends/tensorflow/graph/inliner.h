#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/frontends/tensorflow/graph/graph.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// Builds a StepGraph, replacing calls, If, Case, For and While by the nodes that they stand for.
class Inliner {
 public:
  static constexpr size_t kMaxCallDepth = 64;

  Inliner(std::shared_ptr<const FunctionLibrary> library, const OpCatalog& ops) : ops_(ops) {
    step_.library = std::move(library);
  }

  StepGraph& step() { return step_; }

  // Adds a node that has no edges yet. The caller connects it and then expands it.
  int Declare(std::string name, const std::string& op,
              std::shared_ptr<const Attributes> attributes);

  // Gives a declared node its place in the order, and inlines it if it is a call of some kind.
  absl::Status Expand(int node);

  // Redirects the outputs of calls to their results, and prunes.
  absl::StatusOr<StepGraph> Finish() &&;

 private:
  struct Inlined {
    std::vector<Edge> results;
    int effects = -1;  // Waits for what must run on every call.
  };
  struct Scope;

  // Adds and places a node that only routes or orders values.
  int Add(std::string name, const std::string& op, std::vector<Edge> inputs,
          std::vector<int> controls = {}, std::vector<Attributes::Entry> attributes = {});

  // Waits for the results and the effects.
  int Finished(const std::string& name, const Inlined& inlined);

  // Copies a function's body, to run after `entry`. `caller` takes the blame for errors. With a
  // `body`, the function's name is only for those.
  absl::StatusOr<Inlined> Inline(int caller, const FunctionRef& function, const std::string& prefix,
                                 const std::vector<Edge>& arguments, int entry,
                                 const Function* body = nullptr);
  absl::Status Connect(const Function& function, const Scope& scope);
  absl::StatusOr<Edge> Resolve(std::string_view tensor, const Scope& scope) const;

  absl::StatusOr<FunctionRef> FunctionAttribute(int node, std::string_view name) const;

  // Each gives the node's results, and as `effects` what a control edge from it waits for.
  absl::StatusOr<Inlined> ExpandIdentityN(const StepNode& node, int entry);
  absl::StatusOr<Inlined> ExpandCall(int id, const StepNode& node, int entry);
  absl::StatusOr<Inlined> ExpandBranches(int id, const StepNode& node, int entry);
  absl::StatusOr<Inlined> ExpandWhile(int id, const StepNode& node, int entry);
  absl::StatusOr<Inlined> ExpandFor(int id, const StepNode& node, int entry);

  // A loop over the node's inputs. Its parts take the variables, and the node to run after.
  using LoopPart = absl::FunctionRef<absl::StatusOr<Inlined>(const std::vector<Edge>&, int)>;
  absl::StatusOr<Inlined> ExpandLoop(int id, const StepNode& node, int entry, LoopPart condition,
                                     LoopPart body);

  const OpCatalog& ops_;
  StepGraph step_;
  std::vector<int> order_;
  absl::flat_hash_map<int, std::vector<Edge>> results_;
  std::vector<std::string> call_stack_;
};

}  // namespace berth
