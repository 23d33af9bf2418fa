#include "core/frontends/tensorflow/graph/frames.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace berth {
namespace {

using absl::StrCat;
using enum OpRole;

class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int Find(int element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return element;
  }

  void Unite(int a, int b) {
    const int root = Find(a);
    parents_[root] = Find(b);
  }

 private:
  std::vector<int> parents_;
};

// A node takes its inputs in one frame and gives its outputs in one; only Enter and Exit differ.
int InputSide(int node) { return 2 * node; }
int OutputSide(int node) { return 2 * node + 1; }

class FrameAnalysis {
 public:
  FrameAnalysis(const StepGraph& graph, const std::vector<int>& order)
      : graph_(graph),
        order_(order),
        named_of_(2 * graph.nodes.size()),
        is_leaving_(graph.nodes.size()) {}

  absl::StatusOr<Frames> Run() {
    for (const int node : order_) BERTH_RETURN_IF_ERROR(Name(node));
    for (const int node : order_) BERTH_RETURN_IF_ERROR(CheckInputs(node));
    for (const Edge& fetch : graph_.fetches)
      BERTH_RETURN_IF_ERROR(CheckOutside(fetch.node, "fetch"));
    for (const int target : graph_.targets) BERTH_RETURN_IF_ERROR(CheckOutside(target, "run"));
    Frames frames = Separate();
    for (const int node : order_) BERTH_RETURN_IF_ERROR(Record(node, frames));
    for (const int node : order_) {
      if (graph_.nodes[node].role == kEnter && frames.frames[frames.crossed[node]].condition < 0) {
        return Malformed(node, "enters a loop that has no LoopCond");
      }
    }
    return frames;
  }

 private:
  // A frame as TensorFlow sees it: a name within a parent.
  struct NamedFrame {
    int parent = -1;
    int depth = 0;
    std::string name;
  };

  absl::Status Malformed(int node, std::string_view what) const {
    const StepNode& faulty = graph_.nodes[node];
    return graph_.Fault(Diagnosis::Kind::kFrame, node,
                        StrCat("The ", faulty.op, " node \"", faulty.name, "\" ", what, "."));
  }

  // As the user named it, without the suffix that TensorFlow adds.
  std::string Describe(int frame) const {
    if (frame == 0) return "outside any loop";
    const std::string_view name =
        absl::StripSuffix(absl::StripSuffix(named_[frame].name, "/"), "/while_context");
    return StrCat("inside the loop \"", name, "\"");
  }

  absl::Status Name(int id) {
    const StepNode& node = graph_.nodes[id];
    int frame = -1;
    node.ForEachPredecessor([&](int predecessor) {
      if (frame < 0 && !graph_.IsBackEdge(predecessor, id))
        frame = named_of_[OutputSide(predecessor)];
    });
    frame = named_of_[InputSide(id)] = std::max(frame, 0);
    if (node.role == kExit) {
      if (frame == 0) return Malformed(id, "is not inside a loop");
      frame = named_[frame].parent;
    } else if (node.role == kEnter) {
      const auto* name = node.attributes->Get<std::string>("frame_name");
      if (name == nullptr) return Malformed(id, "has no frame_name");
      if (named_[frame].depth >= Frames::kMaxDepth) {
        return Malformed(id, StrCat("nests loops deeper than the limit of ", Frames::kMaxDepth));
      }
      const auto [child, added] = children_.try_emplace({frame, *name}, named_.size());
      if (added) named_.push_back({frame, named_[frame].depth + 1, *name});
      frame = child->second;
    }
    named_of_[OutputSide(id)] = frame;
    return absl::OkStatus();
  }

  absl::Status CheckInputs(int id) const {
    const StepNode& node = graph_.nodes[id];
    int first = -1;
    int other = -1;
    node.ForEachPredecessor([&](int predecessor) {
      if (first < 0) first = predecessor;
      if (named_of_[OutputSide(predecessor)] != named_of_[OutputSide(first)]) other = predecessor;
    });
    return other < 0 ? absl::OkStatus() : MixedFrames(id, first, other);
  }

  absl::Status MixedFrames(int id, int outer, int inner) const {
    const auto frame_of = [this](int node) { return named_of_[OutputSide(node)]; };
    if (named_[frame_of(outer)].depth > named_[frame_of(inner)].depth) std::swap(outer, inner);
    const StepNode& node = graph_.nodes[id];
    const StepNode& outside = graph_.nodes[outer];
    std::string fix =
        "A tensor leaves a loop only as one of its results: make it a loop variable, or write it "
        "to a TensorArray.";
    if (outside.role == kFeed) {
      fix = StrCat("\"", outside.name,
                   "\" is fed. A tensor inside a loop cannot be: feed the loop's "
                   "inputs instead.");
    } else if (node.Updates(0)) {
      fix = StrCat(
          "The variable \"", outside.name,
          "\" seems to have been created inside the loop. "
          "Create it outside, or give it an initial value that does not depend on the loop.");
    }
    return Refusal(
        {{.kind = Diagnosis::Kind::kFrame,
          .message = StrCat("The node \"", node.name, "\" has inputs from different frames: \"",
                            graph_.nodes[inner].name, "\" is ", Describe(frame_of(inner)),
                            ", and \"", outside.name, "\" is ", Describe(frame_of(outer)), "."),
          .nodes = {node.Identify(), graph_.nodes[inner].Identify(), outside.Identify()},
          .facts = {{"frame", named_[frame_of(inner)].name}},
          .fix = std::move(fix)}});
  }

  absl::Status CheckOutside(int node, std::string_view verb) const {
    const int frame = named_of_[OutputSide(node)];
    if (frame == 0) return absl::OkStatus();
    return graph_.Fault(Diagnosis::Kind::kFrame, node,
                        StrCat("Cannot ", verb, " \"", graph_.nodes[node].name, "\": it is ",
                               Describe(frame), ", where it has a value in every iteration."),
                        "Make it a result of the loop, or write it to a TensorArray.");
  }

  // Two loops can share a name, so a frame is a connected part of a named frame.
  Frames Separate() const {
    DisjointSets sets(named_of_.size());
    std::vector<std::pair<int, int>>
        crossings;  // The inner and the outer side of Enters and Exits.
    for (const int id : order_) {
      const StepNode& node = graph_.nodes[id];
      node.ForEachPredecessor([&](int from) { sets.Unite(InputSide(id), OutputSide(from)); });
      if (node.role == kEnter) {
        crossings.emplace_back(OutputSide(id), InputSide(id));
      } else if (node.role == kExit) {
        crossings.emplace_back(InputSide(id), OutputSide(id));
      } else {
        sets.Unite(InputSide(id), OutputSide(id));
      }
    }
    // An inner loop connects what surrounds it.
    std::ranges::stable_sort(crossings, std::greater(), [this](const auto& crossing) {
      return named_[named_of_[crossing.first]].depth;
    });
    absl::flat_hash_map<int, int> surroundings;
    for (const auto& [inner, outer] : crossings) {
      sets.Unite(outer, surroundings.try_emplace(sets.Find(inner), outer).first->second);
    }

    Frames frames{{{}}, std::vector<int>(order_.size()), std::vector<int>(order_.size())};
    absl::flat_hash_map<int, int> ids;
    const auto frame_of = [&](int side) {
      if (named_of_[side] == 0) return 0;
      const auto [entry, added] = ids.try_emplace(sets.Find(side), frames.frames.size());
      if (added) frames.frames.emplace_back();
      return entry->second;
    };
    for (const int id : order_) frames.home[id] = frame_of(InputSide(id));
    for (const auto& [inner, outer] : crossings) {
      const int node = inner / 2;
      frames.home[node] = frame_of(outer);
      frames.crossed[node] = frame_of(inner);
      frames.frames[frames.crossed[node]].parent = frames.home[node];
    }
    return frames;
  }

  // Whether the edge is the false side of a loop's Switch, or an Identity of that, as minimize()
  // adds one to gate a gradient.
  bool IsLeaving(Edge edge) const {
    const StepNode& node = graph_.nodes[edge.node];
    if (node.role != kSwitch) return is_leaving_[edge.node];
    return edge.output == 0 && graph_.nodes[node.inputs[1].node].role == kLoopCond;
  }

  absl::Status Record(int id, Frames& frames) {
    const StepNode& node = graph_.nodes[id];
    Frames::Frame& frame = frames.frames[frames.home[id]];
    if (node.role == kLoopCond) {
      if (frames.home[id] == 0) return Malformed(id, "is not inside a loop");
      if (frame.condition >= 0) return Malformed(id, "is the second LoopCond of its loop");
      frame.condition = id;
    }
    const bool is_loop_variable = graph_.LoopEntry(id) != nullptr;
    if (is_loop_variable) frame.variables.push_back(id);
    for (const Edge& input : node.inputs) {
      const StepNode& source = graph_.nodes[input.node];
      if (source.role == kNextIteration && !is_loop_variable) {
        return Malformed(input.node, "must lead to a Merge whose other input is an Enter");
      }
      if (node.role == kIdentity) {
        is_leaving_[id] = IsLeaving(input);
      } else if ((node.role == kExit) != IsLeaving(input)) {
        return Malformed(id,
                         "breaks the rule that the false side of a loop's Switch, and nothing "
                         "else, leads to an Exit");
      }
    }
    return absl::OkStatus();
  }

  const StepGraph& graph_;
  const std::vector<int>& order_;
  std::vector<NamedFrame> named_ = {{}};
  absl::flat_hash_map<std::pair<int, std::string>, int> children_;
  std::vector<int> named_of_;     // By side.
  std::vector<bool> is_leaving_;  // By Identity node.
};

}  // namespace

absl::StatusOr<Frames> AnalyzeFrames(const StepGraph& graph, const std::vector<int>& order) {
  return FrameAnalysis(graph, order).Run();
}

}  // namespace berth
