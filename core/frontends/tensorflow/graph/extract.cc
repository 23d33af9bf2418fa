#include "core/frontends/tensorflow/graph/extract.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/inliner.h"
#include "core/frontends/tensorflow/graph/nearest_names.h"

namespace berth {
namespace {

using absl::StrCat;

int AddFeed(Inliner& inliner, const Node& node) {
  StepGraph& step = inliner.step();
  step.nodes.push_back({node.name, node.op, OpRole::kFeed, nullptr, node.attributes});
  inliner.Expand(step.feed_count).IgnoreError();  // Only a call can fail.
  return step.feed_count++;
}

class Extractor {
 public:
  Extractor(const Graph& graph, const OpCatalog& ops)
      : graph_(graph), inliner_(graph.library(), ops) {}

  absl::StatusOr<StepGraph> Extract(const StepSignature& signature) && {
    StepGraph& step = inliner_.step();
    for (const std::string& feed : signature.feeds) AddNamedFeed(feed);
    for (const auto& [from, to] : signature.connections) AddConnection(from, to);
    for (const std::string& fetch : signature.fetches) {
      if (Exists(fetch, "fetch")) step.fetches.push_back(Need(TensorName::Parse(fetch)));
    }
    for (const std::string& target : signature.targets) {
      if (Exists(target, "target"))
        step.targets.push_back(NeedNode(TensorName::Parse(target).node));
    }
    if (!faults_.empty()) return Refusal(faults_);

    for (size_t next = 0; next < declared_.size(); ++next) {
      const auto [index, id] = declared_[next];
      BERTH_RETURN_IF_ERROR(Connect(graph_.node(index), id));
    }
    std::ranges::sort(declared_);
    for (const auto& [index, id] : declared_) BERTH_RETURN_IF_ERROR(inliner_.Expand(id));
    return std::move(inliner_).Finish();
  }

 private:
  // Records a fault unless the graph has the node that `name` belongs to.
  bool Exists(const std::string& name, std::string_view use) {
    const std::string_view node = TensorName::Parse(name).node;
    if (graph_.IndexOf(node)) return true;
    faults_.push_back(
        {.kind = Diagnosis::Kind::kUnknownName,
         .code = absl::StatusCode::kNotFound,
         .message = StrCat("The ", use, " \"", name, "\" was not found in the graph."),
         .facts = {{std::string(use), name}},
         .fix = faults_.size() < kMostSuggestions ? SuggestNames(graph_, node) : ""});
    return false;
  }

  void AddNamedFeed(const std::string& name) {
    if (!Exists(name, "feed")) return;
    const TensorName tensor = TensorName::Parse(name);
    const int index = graph_.IndexOf(tensor.node).value_or(0);
    const Node& node = graph_.node(index);
    if (!feeds_.try_emplace({index, tensor.output}, AddFeed(inliner_, node)).second) {
      faults_.push_back({.kind = Diagnosis::Kind::kBadFeed,
                         .message = StrCat("\"", name, "\" is fed more than once."),
                         .nodes = {{node.name, node.op}}});
    }
  }

  std::pair<int, int> KeyOf(TensorName tensor) const {
    return {graph_.IndexOf(tensor.node).value_or(0), tensor.output};
  }

  TensorName Connected(TensorName tensor) const {
    while (connections_.contains(KeyOf(tensor))) tensor = connections_.at(KeyOf(tensor));
    return tensor;
  }

  void AddConnection(const std::string& from, const std::string& to) {
    if (!Exists(from, "connected tensor") || !Exists(to, "connected tensor")) return;
    const TensorName source = Connected(TensorName::Parse(from));
    const std::pair<int, int> target = KeyOf(TensorName::Parse(to));
    if (KeyOf(source) == target || feeds_.contains(target) ||
        !connections_.try_emplace(target, source).second) {
      faults_.push_back({.kind = Diagnosis::Kind::kBadFeed,
                         .message = StrCat("\"", to, "\" is fed more than once, or from itself.")});
    }
  }

  // REQUIRES: the node exists, as for NeedNode.
  Edge Need(TensorName tensor) {
    tensor = Connected(tensor);
    const auto feed = feeds_.find(KeyOf(tensor));
    if (feed != feeds_.end()) return {feed->second};
    return {NeedNode(tensor.node), tensor.output};
  }

  int NeedNode(std::string_view name) {
    const int index = graph_.IndexOf(name).value_or(0);
    const Node& node = graph_.node(index);
    const auto feed = feeds_.find({index, 0});
    if (feed != feeds_.end() && node.op.starts_with("Placeholder")) return feed->second;
    if (connections_.contains({index, 0}) && node.op.starts_with("Placeholder")) {
      const TensorName source = Connected({name});
      // A placeholder has no other output, and asking for one could lead back here.
      const bool is_placeholder = graph_.node(KeyOf(source).first).op.starts_with("Placeholder");
      if (source.output == 0 || !is_placeholder) return Need(source).node;
    }
    const auto [entry, added] = ids_.try_emplace(index);
    if (added) {
      entry->second = inliner_.Declare(node.name, node.op, node.attributes);
      declared_.emplace_back(index, entry->second);
    }
    return entry->second;
  }

  absl::Status Connect(const Node& node, int id) {
    for (const std::string_view input : node.inputs) {
      const bool is_control = input.starts_with('^');
      const TensorName tensor = TensorName::Parse(input.substr(is_control ? 1 : 0));
      if (!graph_.IndexOf(tensor.node)) {
        return inliner_.step().Fault(
            Diagnosis::Kind::kMalformedGraph, id,
            StrCat("Node '", node.name, "': Unknown input node '", input, "'"));
      }
      // Declaring a node moves the others, so that comes first.
      const Edge edge = is_control ? Edge{NeedNode(tensor.node)} : Need(tensor);
      StepNode& connected = inliner_.step().nodes[id];
      if (is_control) {
        connected.controls.push_back(edge.node);
      } else {
        connected.inputs.push_back(edge);
      }
    }
    return absl::OkStatus();
  }

  static constexpr size_t kMostSuggestions = 5;  // Each searches the whole graph.

  const Graph& graph_;
  Inliner inliner_;
  absl::flat_hash_map<std::pair<int, int>, int> feeds_;  // By node of the graph and output.
  absl::flat_hash_map<std::pair<int, int>, TensorName> connections_;  // Likewise.
  absl::flat_hash_map<int, int> ids_;
  std::vector<std::pair<int, int>> declared_;  // The node in the graph and in the step.
  std::vector<Diagnosis> faults_;
};

}  // namespace

absl::StatusOr<StepGraph> ExtractStep(const Graph& graph, const OpCatalog& ops,
                                      const StepSignature& signature) {
  return Extractor(graph, ops).Extract(signature);
}

absl::StatusOr<StepGraph> ExtractCall(const OpCatalog& ops, const FunctionRef& function,
                                      int argument_count) {
  Inliner inliner(function.library, ops);
  const auto none = std::make_shared<Attributes>();
  std::vector<Edge> arguments;
  arguments.reserve(argument_count);
  for (int i = 0; i < argument_count; ++i) {
    arguments.push_back({AddFeed(inliner, {StrCat(function.name, "/argument_", i), "", {}, none})});
  }
  const int call = inliner.Declare(
      function.name, "StatefulPartitionedCall",
      std::make_shared<Attributes>(std::vector<Attributes::Entry>{{"f", {function}}}));
  StepGraph& step = inliner.step();
  step.nodes[call].inputs = std::move(arguments);
  BERTH_RETURN_IF_ERROR(inliner.Expand(call));
  for (int i = 0; i < step.nodes[call].output_count; ++i) step.fetches.push_back({call, i});
  step.targets.push_back(call);
  return std::move(inliner).Finish();
}

}  // namespace berth
