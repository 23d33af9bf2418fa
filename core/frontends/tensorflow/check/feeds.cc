#include <algorithm>
#include <cctype>
#include <optional>

#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/check/checks.h"

namespace berth {
namespace {

using absl::StrCat;
using enum Diagnosis::Kind;

// For each node: the next one on a shortest path to a fetch or target, or itself if it is one.
std::vector<int> PathsToFetches(const StepGraph& graph) {
  std::vector<int> next(graph.nodes.size(), -1);
  std::vector<int> queue = graph.targets;
  for (const Edge& fetch : graph.fetches) queue.push_back(fetch.node);
  for (const int node : queue) next[node] = node;
  for (size_t i = 0; i < queue.size(); ++i) {
    const int node = queue[i];
    graph.nodes[node].ForEachPredecessor([&](int predecessor) {
      if (next[predecessor] >= 0) return;
      next[predecessor] = node;
      queue.push_back(predecessor);
    });
  }
  return next;
}

std::string WhyNeeded(const StepGraph& graph, const std::vector<int>& next, int node) {
  int goal = node;
  while (next[goal] != goal) goal = next[goal];
  if (goal == node) return "it is fetched";
  return StrCat(
      "\"", graph.nodes[goal].name, "\" needs it",
      next[node] == goal ? "" : StrCat(" through \"", graph.nodes[next[node]].name, "\""));
}

// The name without the "_1" that TensorFlow adds to each scope and node of a second copy.
std::string WithoutCopyNumbers(std::string_view name) {
  std::string stem;
  for (size_t i = 0; i < name.size(); ++i) {
    const size_t end = std::min(name.find_first_not_of("0123456789", i + 1), name.size());
    if (name[i] == '_' && end > i + 1 && (end == name.size() || name[end] == '/')) {
      i = end - 1;
    } else {
      stem += name[i];
    }
  }
  return stem;
}

std::string DeclaredType(const StepNode& node) {
  const auto* dtype = node.attributes->Get<DType>("dtype");
  const auto* shape = node.attributes->Get<PartialShape>("shape");
  return StrCat(dtype == nullptr ? DType::kInvalid : *dtype,
                shape != nullptr && shape->dims ? shape->ToString() : "");
}

// A feed that the step does not use, and that looks like a copy of `placeholder`.
const StepNode* FedTwin(const Schedule& schedule, const StepNode& placeholder) {
  for (int feed = 0; feed < schedule.graph.feed_count; ++feed) {
    const StepNode& fed = schedule.graph.nodes[feed];
    if (schedule.tensors[feed].last_use < 0 && DeclaredType(fed) == DeclaredType(placeholder) &&
        WithoutCopyNumbers(fed.name) == WithoutCopyNumbers(placeholder.name)) {
      return &fed;
    }
  }
  return nullptr;
}

std::optional<Diagnosis> FindMissing(const Schedule& schedule) {
  constexpr size_t kMostDescribed = 20;
  const StepGraph& graph = schedule.graph;
  Diagnosis missing{.kind = kMissingFeed};
  std::vector<int> next;
  std::string details;
  std::vector<const Statement*> certain = CertainStatements(schedule);
  std::ranges::sort(certain, {}, &Statement::node);
  for (const Statement* statement : certain) {
    const StepNode& node = graph.nodes[statement->node];
    if (node.role != OpRole::kPlaceholder) continue;
    missing.nodes.push_back(node.Identify());
    if (missing.nodes.size() > kMostDescribed) continue;
    if (next.empty()) next = PathsToFetches(graph);
    absl::StrAppend(&details, "\n  \"", node.name, "\", ", DeclaredType(node), ": ",
                    WhyNeeded(graph, next, statement->node));
    if (const StepNode* twin = FedTwin(schedule, node)) {
      missing.facts.emplace_back("twin", twin->name);
      missing.fix = StrCat(
          "\"", twin->name, "\" is fed but not used, and looks like a copy of \"", node.name,
          "\". If the model was built twice, call tf.reset_default_graph() before building it.");
    }
  }
  if (missing.nodes.empty()) return std::nullopt;
  const size_t others = missing.nodes.size() - 1;
  missing.message =
      StrCat("You must feed a value for placeholder tensor '", missing.nodes[0].name, "'",
             others == 0 ? "" : StrCat(", and for ", others, " more"), ":", details);
  return missing;
}

std::optional<Diagnosis> FindMismatch(const StepNode& node, const Datum& value, bool check_shape) {
  const auto* dtype = node.attributes->Get<DType>("dtype");
  const auto* declared = node.attributes->Get<PartialShape>("shape");
  const Shape* shape = ShapeIn(value);
  // Other ops have attributes of these names that describe something else.
  const bool is_placeholder = node.op.starts_with("Placeholder");
  const bool declares_type = is_placeholder || node.op == "Const" || node.op == "VariableV2";
  if (shape == nullptr || dtype == nullptr || !declares_type) return std::nullopt;
  const bool has_wrong_shape =
      check_shape && is_placeholder && declared != nullptr && !declared->Admits(*shape);
  if (DTypeIn(value) == *dtype && !has_wrong_shape) return std::nullopt;
  const std::string given = DescribeTensor(DTypeIn(value), *shape);
  return Diagnosis{.kind = kBadFeed,
                   .message = StrCat("Cannot feed ", given, " to \"", node.name, "\", which is ",
                                     DeclaredType(node), "."),
                   .nodes = {node.Identify()},
                   .facts = {{"fed", given}, {"declared", DeclaredType(node)}}};
}

}  // namespace

std::vector<Diagnosis> CheckFeeds(const StepToCheck& step) {
  const Schedule& schedule = step.schedule;
  std::vector<Diagnosis> faults;
  if (std::optional<Diagnosis> missing = FindMissing(schedule))
    faults.push_back(*std::move(missing));
  for (size_t feed = 0; feed < step.feeds.size(); ++feed) {
    if (auto mismatch =
            FindMismatch(schedule.graph.nodes[feed], step.feeds[feed], step.check_feed_shapes)) {
      faults.push_back(*std::move(mismatch));
    }
  }
  for (const Statement& statement : schedule.statements) {
    const StepNode& node = schedule.graph.nodes[statement.node];
    for (size_t i = 0; i < statement.inputs.size(); ++i) {
      const TensorId input = statement.inputs[i].tensor;
      if (!node.Updates(i) || input >= std::ssize(step.feeds) ||
          ShapeIn(step.feeds[input]) == nullptr)
        continue;
      const StepNode& variable = schedule.NodeOf(input);
      faults.push_back(
          {.kind = kBadFeed,
           .message = StrCat("The variable \"", variable.name, "\" is fed, so \"", node.name,
                             "\" cannot assign to it: a feed replaces the variable for one step."),
           .nodes = {node.Identify(), variable.Identify()},
           .fix = "To change the variable, feed a placeholder and assign from that."});
    }
  }
  return faults;
}

}  // namespace berth
