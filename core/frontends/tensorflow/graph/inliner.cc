#include "core/frontends/tensorflow/graph/inliner.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/gradient.h"
#include "core/frontends/tensorflow/graph/idioms.h"

namespace berth {
namespace {

using absl::StrCat;
using enum Diagnosis::Kind;

std::shared_ptr<const Attributes> Substitute(const std::shared_ptr<const Attributes>& attributes,
                                             const Attributes* call);

void SubstituteIn(Attribute& attribute, const Attributes& call) {
  if (const auto* placeholder = std::get_if<AttributePlaceholder>(&attribute.value)) {
    if (const Attribute* given = call.Find(placeholder->name)) attribute = *given;
  } else if (auto* function = std::get_if<FunctionRef>(&attribute.value)) {
    if (function->attributes != nullptr)
      function->attributes = Substitute(function->attributes, &call);
  } else if (auto* list = std::get_if<std::vector<Attribute>>(&attribute.value)) {
    for (Attribute& element : *list) SubstituteIn(element, call);
  }
}

// `attributes` with each placeholder replaced by the call's attribute of that name.
std::shared_ptr<const Attributes> Substitute(const std::shared_ptr<const Attributes>& attributes,
                                             const Attributes* call) {
  if (call == nullptr || call->entries().empty()) return attributes;
  std::vector<Attributes::Entry> entries = attributes->entries();
  for (auto& [name, attribute] : entries) SubstituteIn(attribute, *call);
  return std::make_shared<Attributes>(std::move(entries));
}

bool PrunesItsFunctions(const StepNode& caller) {
  const bool* prunes = caller.attributes->Get<bool>(kPrunedAttribute);
  return caller.role != OpRole::kCall && prunes != nullptr && *prunes;
}

bool IsExpanded(OpRole role) { return role >= OpRole::kIdentityN && role <= OpRole::kWhile; }

}  // namespace

// The names of one copy of a function's body.
struct Inliner::Scope {
  int caller = -1;
  int entry = -1;
  absl::flat_hash_map<std::string_view, int> parameters;
  absl::flat_hash_map<std::string_view, int> nodes;
  int first_node = 0;
};

int Inliner::Declare(std::string name, const std::string& op,
                     std::shared_ptr<const Attributes> attributes) {
  const OpSignature* signature = ops_.Find(op);
  const OpRole role = signature != nullptr                 ? signature->role
                      : step_.library->Find(op) != nullptr ? OpRole::kCall
                                                           : OpRole::kUnsupported;
  step_.nodes.push_back({std::move(name), op, role, signature, std::move(attributes)});
  return static_cast<int>(step_.nodes.size()) - 1;
}

int Inliner::Add(std::string name, const std::string& op, std::vector<Edge> inputs,
                 std::vector<int> controls, std::vector<Attributes::Entry> attributes) {
  const int id = Declare(std::move(name), op, std::make_shared<Attributes>(std::move(attributes)));
  step_.nodes[id].inputs = std::move(inputs);
  step_.nodes[id].controls = std::move(controls);
  order_.push_back(id);
  return id;
}

int Inliner::Finished(const std::string& name, const Inlined& inlined) {
  std::vector<int> controls = {inlined.effects};
  for (const Edge& result : inlined.results) controls.push_back(result.node);
  return Add(name, "NoOp", {}, std::move(controls));
}

absl::Status Inliner::Expand(int id) {
  if (IsExpanded(step_.nodes[id].role)) {
    const StepNode node = step_.nodes[id];
    // Whatever the node stands for waits for its inputs, and so shares their frame and predicate.
    std::vector<int> awaited = node.controls;
    for (const Edge& input : node.inputs) awaited.push_back(Add(node.name, "Identity", {input}));
    const int entry = Add(node.name, "NoOp", {}, std::move(awaited));

    BERTH_ASSIGN_OR_RETURN(Inlined inlined,
                           node.role == OpRole::kIdentityN ? ExpandIdentityN(node, entry)
                           : node.role == OpRole::kCall    ? ExpandCall(id, node, entry)
                           : node.role == OpRole::kWhile   ? ExpandWhile(id, node, entry)
                           : node.role == OpRole::kFor     ? ExpandFor(id, node, entry)
                                                           : ExpandBranches(id, node, entry));
    StepNode& done = step_.nodes[id];
    done.role = OpRole::kNoOp;
    done.signature = nullptr;
    done.inputs.clear();
    done.controls = {inlined.effects};
    done.output_count = static_cast<int>(inlined.results.size());
    results_[id] = std::move(inlined.results);
  }
  order_.push_back(id);
  return absl::OkStatus();
}

absl::StatusOr<StepGraph> Inliner::Finish() && {
  const auto redirect = [this](Edge& edge) {
    const auto call = results_.find(edge.node);
    if (call != results_.end() && edge.output < std::ssize(call->second)) {
      edge = call->second[edge.output];
    }
  };
  for (StepNode& node : step_.nodes) std::ranges::for_each(node.inputs, redirect);
  std::ranges::for_each(step_.fetches, redirect);
  step_.Prune(order_);
  BERTH_RETURN_IF_ERROR(step_.CheckEdges());
  RecognizeIdioms(step_);
  return std::move(step_);
}

absl::StatusOr<Inliner::Inlined> Inliner::Inline(int caller, const FunctionRef& reference,
                                                 const std::string& prefix,
                                                 const std::vector<Edge>& arguments, int entry,
                                                 const Function* body) {
  const auto refuse = [&](Diagnosis::Kind kind, const auto&... why) {
    return step_.Fault(kind, caller,
                       StrCat("Node \"", step_.nodes[caller].name, "\" calls the function \"",
                              reference.name, "\", ", why...));
  };
  const Function* function = body != nullptr ? body : step_.library->Find(reference.name);
  if (function == nullptr) return refuse(kMalformedGraph, "which the graph does not define.");
  if (function->parameters.size() != arguments.size()) {
    return refuse(kMalformedGraph, "which takes ", function->parameters.size(), " arguments, but ",
                  arguments.size(), " are given.");
  }
  if (std::ranges::find(call_stack_, reference.name) != call_stack_.end()) {
    return refuse(kUnsupportedOp, "which calls itself. Berth does not run recursive functions.");
  }
  if (call_stack_.size() >= kMaxCallDepth || step_.nodes.size() > StepGraph::kMaxNodes) {
    return refuse(kLimit, "beyond the limits of ", kMaxCallDepth, " nested calls and ",
                  StepGraph::kMaxNodes, " nodes in a step.");
  }
  call_stack_.push_back(reference.name);
  const absl::Cleanup pop = [this] { call_stack_.pop_back(); };

  Scope scope{caller, entry};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& parameter = function->parameters[i];
    scope.parameters[parameter] =
        Add(StrCat(prefix, "/", parameter), "Identity", {arguments[i]}, {entry});
  }
  scope.first_node = static_cast<int>(step_.nodes.size());
  std::vector<int> effects = {entry};
  for (const Node& node : function->nodes) {
    const int id = Declare(StrCat(prefix, "/", node.name), node.op,
                           Substitute(node.attributes, reference.attributes.get()));
    scope.nodes[node.name] = id;
    const OpSignature* signature = step_.nodes[id].signature;
    const bool acts = signature != nullptr && signature->stateful &&
                      signature->role == OpRole::kCompute &&
                      !PrunesItsFunctions(step_.nodes[caller]);
    if (function->effects.empty() ? acts
                                  : std::ranges::binary_search(function->effects, node.name)) {
      effects.push_back(id);
    }
  }
  BERTH_RETURN_IF_ERROR(Connect(*function, scope));

  // Names are resolved before the nodes that they name are expanded.
  Inlined inlined;
  for (const std::string& result : function->results) {
    BERTH_ASSIGN_OR_RETURN(inlined.results.emplace_back(), Resolve(result, scope));
  }
  for (int i = 0; i < std::ssize(function->nodes); ++i) {
    BERTH_RETURN_IF_ERROR(Expand(scope.first_node + i));
  }
  inlined.effects = Add(prefix, "NoOp", {}, std::move(effects));
  for (Edge& result : inlined.results)
    result = {Add(prefix, "Identity", {result}, {inlined.effects})};
  return inlined;
}

absl::Status Inliner::Connect(const Function& function, const Scope& scope) {
  for (int i = 0; i < std::ssize(function.nodes); ++i) {
    StepNode& node = step_.nodes[scope.first_node + i];
    for (const std::string_view input : function.nodes[i].inputs) {
      const bool is_control = input.starts_with('^');
      BERTH_ASSIGN_OR_RETURN(const Edge edge, Resolve(input.substr(is_control ? 1 : 0), scope));
      if (is_control) {
        node.controls.push_back(edge.node);
      } else {
        node.inputs.push_back(edge);
      }
    }
    if (node.inputs.empty() && node.controls.empty()) node.controls.push_back(scope.entry);
  }
  return absl::OkStatus();
}

absl::StatusOr<Edge> Inliner::Resolve(std::string_view tensor, const Scope& scope) const {
  // "parameter", "node" after a caret, or "node:output_argument:index".
  const auto [path, index] = TensorName::Parse(tensor);
  const size_t colon = path.find(':');
  const auto parameter = scope.parameters.find(path);
  if (parameter != scope.parameters.end()) return Edge{parameter->second};
  const auto found = scope.nodes.find(path.substr(0, colon));
  if (found == scope.nodes.end()) {
    return step_.Fault(kMalformedGraph, scope.caller,
                       StrCat("The function \"", call_stack_.back(), "\" refers to \"", tensor,
                              "\", which it does not define."));
  }
  const StepNode& node = step_.nodes[found->second];
  if (colon == std::string_view::npos) return Edge{found->second, index};
  const std::string_view argument = path.substr(colon + 1);
  if (const Function* callee = node.signature == nullptr ? step_.library->Find(node.op) : nullptr) {
    const auto named = std::ranges::find(callee->result_names, argument);
    return Edge{found->second, static_cast<int>(named - callee->result_names.begin())};
  }
  if (node.signature == nullptr) return Edge{found->second, index};
  const absl::StatusOr<int> output = node.signature->FindOutput(*node.attributes, argument, index);
  if (!output.ok()) return Refusal(Blame(node.Identify(), output.status()));
  return Edge{found->second, *output};
}

absl::StatusOr<FunctionRef> Inliner::FunctionAttribute(int node, std::string_view name) const {
  if (const auto* function = step_.nodes[node].attributes->Get<FunctionRef>(name)) return *function;
  return step_.Fault(
      kMalformedGraph, node,
      StrCat("Node \"", step_.nodes[node].name, "\" lacks the function \"", name, "\"."));
}

absl::StatusOr<Inliner::Inlined> Inliner::ExpandIdentityN(const StepNode& node, int entry) {
  Inlined inlined{.effects = entry};
  for (const Edge& input : node.inputs) {
    inlined.results.push_back({Add(node.name, "Identity", {input}, {entry})});
  }
  return inlined;
}

absl::StatusOr<Inliner::Inlined> Inliner::ExpandCall(int id, const StepNode& node, int entry) {
  FunctionRef function{node.op, node.attributes};
  if (node.signature != nullptr) {
    BERTH_ASSIGN_OR_RETURN(function, FunctionAttribute(id, "f"));
  }
  std::vector<Edge> arguments = node.inputs;
  if (node.op == "RemoteCall" && !arguments.empty())
    arguments.erase(arguments.begin());  // A device.
  std::optional<Function> gradient;
  if (const Function* forward = step_.library->Find(function.name);
      node.op == "SymbolicGradient" && forward != nullptr) {
    if (forward->gradient.empty()) {
      Function specific = *forward;
      for (Node& inner : specific.nodes)
        inner.attributes = Substitute(inner.attributes, function.attributes.get());
      BERTH_ASSIGN_OR_RETURN(gradient, Differentiate(std::move(specific), *step_.library, ops_));
    }
    function.name = gradient ? "the gradient of " + function.name : forward->gradient;
  }
  BERTH_ASSIGN_OR_RETURN(Inlined inlined, Inline(id, function, node.name, arguments, entry,
                                                 gradient ? &*gradient : nullptr));
  inlined.effects = Finished(node.name, inlined);
  return inlined;
}

// A chain of Switches, each of which takes one branch or passes on to the next.
absl::StatusOr<Inliner::Inlined> Inliner::ExpandBranches(int id, const StepNode& node, int entry) {
  std::vector<FunctionRef> branches;
  if (node.role == OpRole::kIf) {
    BERTH_ASSIGN_OR_RETURN(branches.emplace_back(), FunctionAttribute(id, "then_branch"));
    BERTH_ASSIGN_OR_RETURN(branches.emplace_back(), FunctionAttribute(id, "else_branch"));
  } else if (const auto* list = node.attributes->Get<std::vector<Attribute>>("branches")) {
    for (const Attribute& branch : *list) {
      if (const auto* function = std::get_if<FunctionRef>(&branch.value))
        branches.push_back(*function);
    }
  }
  if (branches.empty() || node.inputs.empty()) {
    return step_.Fault(kMalformedGraph, id,
                       StrCat("Node \"", node.name, "\" has no branch to take."));
  }

  const Edge selector = node.inputs[0];
  const std::vector<Edge> arguments(node.inputs.begin() + 1, node.inputs.end());
  std::vector<std::vector<Edge>> merged;  // Each result, and last the branch's completion.
  Edge untaken{Add(node.name, "Identity", {selector}, {entry})};
  for (int i = 0; i < std::ssize(branches); ++i) {
    Edge taken = untaken;
    if (i + 1 < std::ssize(branches)) {
      int test = 0;
      if (node.role == OpRole::kIf) {
        test = Add(step_.nodes[selector.node].name, "ToBool", {untaken});
      } else {
        const Attribute number{TensorLiteral{{}, HostTensor::Scalar<int32_t>(i)}};
        test = Add(node.name, "Equal",
                   {untaken, {Add(node.name, "Const", {}, {entry}, {{"value", number}})}});
      }
      const int fork = Add(node.name, "Switch", {untaken, {test}});
      taken = {fork, 1};
      untaken = {fork, 0};
    }
    const std::string prefix = StrCat(node.name, "/branch_", i);
    const int pivot = Add(prefix, "Identity", {taken});
    BERTH_ASSIGN_OR_RETURN(Inlined branch, Inline(id, branches[i], prefix, arguments, pivot));
    branch.results.push_back({Add(prefix, "Identity", {taken}, {Finished(prefix, branch)})});
    if (i == 0) merged.resize(branch.results.size());
    if (merged.size() != branch.results.size()) {
      return step_.Fault(
          kMalformedGraph, id,
          StrCat("The branches of \"", node.name, "\" differ in their number of results."));
    }
    for (size_t k = 0; k < merged.size(); ++k) merged[k].push_back(branch.results[k]);
  }

  Inlined inlined;
  for (std::vector<Edge>& inputs : merged)
    inlined.results.push_back({Add(node.name, "Merge", std::move(inputs))});
  inlined.effects = inlined.results.back().node;
  inlined.results.pop_back();
  return inlined;
}

absl::StatusOr<Inliner::Inlined> Inliner::ExpandWhile(int id, const StepNode& node, int entry) {
  BERTH_ASSIGN_OR_RETURN(const FunctionRef condition, FunctionAttribute(id, "cond"));
  BERTH_ASSIGN_OR_RETURN(const FunctionRef body, FunctionAttribute(id, "body"));
  return ExpandLoop(
      id, node, entry,
      [&](const std::vector<Edge>& variables, int after) {
        return Inline(id, condition, node.name + "/cond", variables, after);
      },
      [&](const std::vector<Edge>& variables, int after) {
        return Inline(id, body, node.name + "/body", variables, after);
      });
}

// The first three variables are the counter, its limit and its step.
absl::StatusOr<Inliner::Inlined> Inliner::ExpandFor(int id, const StepNode& node, int entry) {
  BERTH_ASSIGN_OR_RETURN(const FunctionRef body, FunctionAttribute(id, "body"));
  if (node.inputs.size() < 3) {
    return step_.Fault(kMalformedGraph, id,
                       StrCat("The loop \"", node.name, "\" lacks its range."));
  }
  const auto op = [&](const char* name, std::vector<Edge> inputs) {
    return Edge{Add(node.name, name, std::move(inputs))};
  };
  const auto is_in_range = [&](const std::vector<Edge>& v, int /*after*/) {
    const Edge rises = op("Greater", {v[2], op("ZerosLike", {v[2]})});
    const Edge goes_on =
        op("SelectV2", {rises, op("Less", {v[0], v[1]}), op("Greater", {v[0], v[1]})});
    return Inlined{{op("Squeeze", {goes_on})}};  // Any vector would count as true.
  };
  const auto advance = [&](const std::vector<Edge>& v, int after) -> absl::StatusOr<Inlined> {
    std::vector<Edge> arguments(v.begin() + 2, v.end());
    arguments[0] = v[0];
    BERTH_ASSIGN_OR_RETURN(Inlined next, Inline(id, body, node.name + "/body", arguments, after));
    const Edge counter{Add(node.name, "Add", {v[0], v[2]}, {next.effects})};
    next.results.insert(next.results.begin(), {counter, v[1], v[2]});
    return next;
  };
  const int valid_range =
      Add(node.name, "Range", {node.inputs.begin(), node.inputs.begin() + 3}, {entry});
  BERTH_ASSIGN_OR_RETURN(Inlined inlined, ExpandLoop(id, node, valid_range, is_in_range, advance));
  inlined.results.erase(inlined.results.begin(), inlined.results.begin() + 3);
  return inlined;
}

absl::StatusOr<Inliner::Inlined> Inliner::ExpandLoop(int id, const StepNode& node, int entry,
                                                     LoopPart condition, LoopPart body) {
  const auto malformed = [&] {
    return step_.Fault(kMalformedGraph, id,
                       StrCat("The loop \"", node.name,
                              "\" needs at least one variable, one result "
                              "from its condition, and one from its body for each variable."));
  };
  if (node.inputs.empty()) return malformed();

  std::vector<Edge> merges;
  for (const Edge& input : node.inputs) {
    const int enter = Add(node.name, "Enter", {input}, {entry}, {{"frame_name", {node.name}}});
    merges.push_back({Add(node.name, "Merge", {{enter}})});
  }
  BERTH_ASSIGN_OR_RETURN(const Inlined test, condition(merges, merges[0].node));
  if (test.results.size() != 1) return malformed();
  const Edge proceed{Add(node.name, "LoopCond", {{Add(node.name, "ToBool", test.results)}})};

  Inlined inlined;
  std::vector<Edge> current;
  for (const Edge& merge : merges) {
    const int fork = Add(node.name, "Switch", {merge, proceed});
    current.push_back({fork, 1});
    inlined.results.push_back({Add(node.name, "Exit", {{fork, 0}})});
  }
  const int pivot = Add(node.name, "Identity", {current[0]});
  BERTH_ASSIGN_OR_RETURN(const Inlined next, body(current, pivot));
  if (next.results.size() != merges.size()) return malformed();
  for (size_t i = 0; i < merges.size(); ++i) {
    const int back = Add(node.name, "NextIteration", {next.results[i]});
    step_.nodes[merges[i].node].inputs.push_back({back});
  }
  inlined.effects = inlined.results[0].node;  // A loop is scheduled as a whole.
  return inlined;
}

}  // namespace berth
