// Imports and runs a changed part of a graph that seeds.py wrote.
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <set>

#include "core/base/status.h"
#include "core/device/cpu/cpu_device.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/io/storage.h"
#include "core/runtime/engine.h"
#include "core/tensor/tensor_proto.h"
#include "tests/fuzz/graph_changes.h"
#include "tests/fuzz/targets.h"

namespace berth {
namespace {

using tensorflow::GraphDef;
using tensorflow::NodeDef;

constexpr std::chrono::milliseconds kStepTimeout(300);
constexpr int kMostEarlierSteps = 4;

struct Seed {
  GraphDef graph;
  std::map<std::string, const NodeDef*, std::less<>> nodes;
  std::vector<const NodeDef*> steps;
};

std::string_view NodeOf(std::string_view input) {
  if (input.starts_with('^')) input.remove_prefix(1);
  return input.substr(0, input.find(':'));
}

// One fetch of one step, after the first few steps that it may depend on.
std::vector<StepSignature> ChooseSteps(const Seed& seed, Mutator& mutator) {
  std::vector<StepSignature> steps;
  const auto add = [&](const std::string& input) {
    const bool is_target = input.starts_with('^');
    (is_target ? steps.back().targets : steps.back().fetches).push_back(input.substr(is_target));
  };
  const NodeDef* last = mutator.Pick(seed.steps);
  for (const NodeDef* earlier : seed.steps) {
    if (earlier == last || last->attr().contains("_alone") || steps.size() == kMostEarlierSteps)
      break;
    if (earlier->attr().contains("_alone")) continue;
    steps.emplace_back();
    std::ranges::for_each(earlier->input(), add);
  }
  steps.emplace_back();
  if (!last->input().empty()) add(mutator.Pick(last->input()));
  return steps;
}

GraphDef PartFor(const Seed& seed, const std::vector<StepSignature>& steps) {
  GraphDef part;
  *part.mutable_library() = seed.graph.library();
  *part.mutable_versions() = seed.graph.versions();
  std::vector<std::string_view> pending;
  for (const StepSignature& step : steps) {
    pending.insert(pending.end(), step.fetches.begin(), step.fetches.end());
    pending.insert(pending.end(), step.targets.begin(), step.targets.end());
  }
  for (std::set<const NodeDef*> seen; !pending.empty();) {
    const auto found = seed.nodes.find(NodeOf(pending.back()));
    pending.pop_back();
    if (found == seed.nodes.end() || !seen.insert(found->second).second) continue;
    *part.add_node() = *found->second;
    pending.insert(pending.end(), found->second->input().begin(), found->second->input().end());
  }
  return part;
}

// Makes placeholders again of the constants that were fed, and a request that feeds them.
StepRequest Feed(GraphDef& graph) {
  StepRequest request;
  for (NodeDef& node : *graph.mutable_node()) {
    auto& attributes = *node.mutable_attr();
    if (node.op() != "Const" || !attributes.contains("_fed")) continue;
    const absl::StatusOr<HostTensor> value = DecodeTensor(attributes["value"].tensor());
    if (!value.ok()) continue;
    node.set_op("Placeholder");
    attributes["shape"].mutable_shape()->set_unknown_rank(true);
    request.signature.feeds.push_back(node.name());
    request.feeds.push_back(*value);
  }
  return request;
}

class GraphTarget {
 public:
  explicit GraphTarget(const FuzzSetting& setting)
      : setting_(setting),
        seeds_(setting.seeds.size()),
        engine_(Engine::Create(CreateCpuDevice(1).value(),
                               {.memory_limit_bytes = 16 << 20,
                                .host_memory_limit_bytes = 0,
                                .storage = Storage::Create({setting.scratch}).value()})
                    .value()) {}

  absl::Status Try(Mutator& mutator) {
    const Seed& seed = SeedAt(mutator.Below(seeds_.size()));
    const std::vector<StepSignature> steps = ChooseSteps(seed, mutator);
    GraphDef graph = PartFor(seed, steps);
    for (int count = 1 + mutator.Below(3); count > 0 && graph.node_size() > 0; --count) {
      ChangeGraph(graph, mutator);
    }
    // Constants are folded by other code than runs on the device.
    StepRequest request = mutator.OneIn(3) ? StepRequest() : Feed(graph);
    if (setting_.verbose) std::cerr << graph.DebugString();
    const std::shared_ptr<GraphSession> session =
        GraphSession::Open(*engine_, StandardOps(), {.ignore_bad_indices = mutator.OneIn(4)})
            .value();
    absl::Status status = session->Extend(graph, std::nullopt).status();
    for (size_t i = 0; i < steps.size() && session->Summarize().nodes > 0; ++i) {
      request.signature.fetches = steps[i].fetches;
      request.signature.targets = steps[i].targets;
      request.cancellation.deadline = Cancellation::Clock::now() + kStepTimeout;
      status = session->Run(request).status();
    }
    engine_->CloseSession(session->handle()).IgnoreError();
    return status;
  }

 private:
  const Seed& SeedAt(size_t index) {
    Seed& seed = seeds_[index];
    if (!seed.steps.empty()) return seed;
    if (!seed.graph.ParseFromString(setting_.seeds[index])) std::abort();
    for (const NodeDef& node : seed.graph.node()) {
      seed.nodes[node.name()] = &node;
      if (node.op() == "_Step") seed.steps.push_back(&node);
    }
    return seed;
  }

  const FuzzSetting& setting_;
  std::vector<Seed> seeds_;
  const std::unique_ptr<Engine> engine_;
};

}  // namespace

FuzzTarget MakeGraphTarget(const FuzzSetting& setting) {
  return [target = std::make_shared<GraphTarget>(setting)](Mutator& mutator) {
    return target->Try(mutator);
  };
}

}  // namespace berth
