#include "core/frontends/tensorflow/graph/schedule.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/ordering.h"

namespace berth {
namespace {

using enum OpRole;

// Turns an order of nodes into statements.
class ScheduleWriter {
 public:
  ScheduleWriter(Schedule& schedule, const Frames& frames, const Aliases& aliases,
                 const Predicates& predicates)
      : schedule_(schedule),
        graph_(schedule.graph),
        frames_(frames),
        aliases_(aliases),
        predicates_(predicates) {}

  void Write(const std::vector<Placement>& order, const Schedule::Stage& stage) {
    NumberTensors();
    for (const Placement& placement : order) {
      switch (placement.kind) {
        case Placement::Kind::kNode:
          WriteNode(placement.subject);
          break;
        case Placement::Kind::kLoopBegin:
          BeginLoop(frames_.frames[placement.subject]);
          break;
        case Placement::Kind::kLoopTest:
          TestLoop(frames_.frames[placement.subject]);
          break;
        case Placement::Kind::kLoopEnd:
          EndLoop(frames_.frames[placement.subject]);
          break;
        case Placement::Kind::kStageEnd:
          schedule_.begin = std::exchange(schedule_.end, position());
      }
    }
    for (const int fetch : stage.fetches) {
      schedule_.fetches.push_back(UseOf(graph_.fetches[fetch]));
      schedule_.fetch_nodes.push_back(graph_.fetches[fetch].node);
    }
    FindLastUses(stage);
  }

 private:
  int position() const { return static_cast<int>(schedule_.statements.size()); }

  TensorId Number(Edge source) {
    const auto [entry, added] = ids_.try_emplace({source.node, source.output}, ids_.size());
    if (added) schedule_.tensors.push_back({source});
    return entry->second;
  }

  // Numbers every tensor that is used, in a way that does not depend on the order.
  void NumberTensors() {
    for (int feed = 0; feed < graph_.feed_count; ++feed) Number({feed});
    for (const StepNode& node : graph_.nodes) {
      for (const Edge& input : node.inputs) Number(aliases_.Source(input));
    }
    for (const Edge& fetch : graph_.fetches) Number(aliases_.Source(fetch));

    // Being in a loop's body is said by a statement's position, not by its guard.
    for (Predicates::Id id = 0; id < predicates_.size(); ++id) {
      std::vector<Condition> guard;
      for (const Predicates::Literal& literal : predicates_[id]) {
        if (graph_.nodes[literal.source.node].role == kLoopCond) continue;
        guard.push_back({Number(literal.source), literal.value});
      }
      schedule_.guards.push_back(std::move(guard));
    }
    for (ScheduledTensor& tensor : schedule_.tensors)
      tensor.guard = predicates_.OfEdge(tensor.edge);
  }

  Use UseOf(Edge edge) { return {Number(aliases_.Source(edge)), predicates_.OfEdge(edge)}; }

  TensorId Define(Edge edge) {
    const auto found = ids_.find({edge.node, edge.output});
    if (found == ids_.end()) return -1;
    schedule_.tensors[found->second].definition = position();
    return found->second;
  }

  void WriteNode(int id) {
    const StepNode& node = graph_.nodes[id];
    const bool merges = node.role == kMerge && graph_.LoopEntry(id) == nullptr;
    if (!merges && node.role != kCompute && node.role != kPlaceholder &&
        node.role != kUnsupported && node.role != kReferenceVariable &&
        node.role != kResourceVariable) {
      return;
    }
    // A Merge tests the guards of its inputs itself.
    Statement statement{merges ? Statement::Kind::kMerge : Statement::Kind::kOp, id,
                        merges ? 0 : predicates_.OfNode(id)};
    for (const Edge& input : node.inputs) statement.inputs.push_back(UseOf(input));
    const int outputs = merges ? Predicates::kMergeIsLive + 1 : node.output_count;
    for (int output = 0; output < outputs; ++output)
      statement.outputs.push_back(Define({id, output}));
    if (merges && std::ranges::max(statement.outputs) < 0) return;
    if (merges && statement.outputs.back() >= 0)
      schedule_.tensors[statement.outputs.back()].guard = 0;
    schedule_.statements.push_back(std::move(statement));
  }

  void BeginLoop(const Frames::Frame& frame) {
    Statement begin{Statement::Kind::kLoopBegin, frame.condition, LoopGuard(frame)};
    for (const int merge : frame.variables) {
      begin.inputs.push_back(UseOf(*graph_.LoopEntry(merge)));
      Number({merge});
      begin.outputs.push_back(Define({merge}));
    }
    open_loops_.push_back(position());
    schedule_.statements.push_back(std::move(begin));
  }

  void TestLoop(const Frames::Frame& frame) {
    Statement& begin = schedule_.statements[open_loops_.back()];
    begin.loop_test = position();
    const GuardId guard = begin.guard;
    schedule_.statements.push_back(
        {Statement::Kind::kLoopTest, frame.condition, guard, {UseOf({frame.condition})}});
  }

  void EndLoop(const Frames::Frame& frame) {
    const int first = open_loops_.back();
    open_loops_.pop_back();
    const Statement& begin = schedule_.statements[first];
    const int test = begin.loop_test;
    Statement end{Statement::Kind::kLoopEnd, frame.condition, begin.guard, {}, begin.outputs};
    for (const int merge : frame.variables) {
      const std::vector<Edge>& inputs = graph_.nodes[merge].inputs;
      end.inputs.push_back(UseOf(inputs[graph_.LoopEntry(merge) == inputs.data() ? 1 : 0]));
    }
    const int last = position();
    schedule_.statements.push_back(std::move(end));
    for (const int at : {first, test, last}) {
      Statement& statement = schedule_.statements[at];
      statement.loop_begin = first;
      statement.loop_test = test;
      statement.loop_end = last;
    }
  }

  // The LoopCond's predicate, less what is only decided inside the loop.
  GuardId LoopGuard(const Frames::Frame& frame) {
    std::vector<Condition> guard = schedule_.guards[predicates_.OfNode(frame.condition)];
    std::erase_if(guard, [&](const Condition& condition) {
      const int source = schedule_.tensors[condition.tensor].edge.node;
      return frames_.home[source] == frames_.home[frame.condition];
    });
    schedule_.guards.push_back(std::move(guard));
    return static_cast<GuardId>(schedule_.guards.size()) - 1;
  }

  // A use in a loop of a tensor from outside it lasts until that loop ends.
  void Touch(TensorId id, int at) {
    ScheduledTensor& tensor = schedule_.tensors[id];
    const auto outermost = std::ranges::upper_bound(open_loops_, tensor.definition);
    if (outermost != open_loops_.end()) at = schedule_.statements[*outermost].loop_end;
    tensor.last_use = std::max(tensor.last_use, at);
  }

  void Touch(Use use, int at) {
    if (use.tensor >= 0) Touch(use.tensor, at);
    for (const Condition& condition : schedule_.guards[use.guard]) Touch(condition.tensor, at);
  }

  void FindLastUses(const Schedule::Stage& stage) {
    for (int at = 0; at < position(); ++at) {
      const Statement& statement = schedule_.statements[at];
      Touch(Use{-1, statement.guard}, at);
      for (const Use& input : statement.inputs) Touch(input, at);
      if (statement.kind == Statement::Kind::kLoopBegin) open_loops_.push_back(at);
      if (statement.kind == Statement::Kind::kLoopEnd) open_loops_.pop_back();
    }
    std::vector<bool> is_wanted(graph_.fetches.size());
    for (const int fetch : stage.fetches) is_wanted[fetch] = true;
    // A later stage may want any fetch that this one does not.
    for (int fetch = 0; fetch < std::ssize(graph_.fetches); ++fetch) {
      const bool now = is_wanted[fetch];
      Touch(UseOf(graph_.fetches[fetch]), now ? schedule_.end : std::numeric_limits<int>::max());
    }
  }

  Schedule& schedule_;
  const StepGraph& graph_;
  const Frames& frames_;
  const Aliases& aliases_;
  const Predicates& predicates_;
  absl::flat_hash_map<std::pair<int, int>, TensorId> ids_;
  std::vector<int> open_loops_;  // Where they begin, outermost first.
};

std::vector<int> FirstIntegers(size_t count) {
  std::vector<int> integers(count);
  std::iota(integers.begin(), integers.end(), 0);
  return integers;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Schedule>> Schedule::Of(StepGraph graph, const OpCatalog& ops,
                                                             std::vector<Stage> stages) {
  BERTH_ASSIGN_OR_RETURN(std::vector<int> order, graph.TopologicalOrder());
  BERTH_ASSIGN_OR_RETURN(Frames frames, AnalyzeFrames(graph, order));
  SeparateReads(graph, Aliases(graph, order), ops);
  if (order.size() != graph.nodes.size()) {
    BERTH_ASSIGN_OR_RETURN(order, graph.TopologicalOrder());
    BERTH_ASSIGN_OR_RETURN(frames, AnalyzeFrames(graph, order));
  }
  const Aliases aliases(graph, order);
  BERTH_ASSIGN_OR_RETURN(const Predicates predicates,
                         Predicates::Analyze(graph, order, frames, aliases));

  if (stages.empty()) {
    stages.push_back({FirstIntegers(graph.fetches.size()), FirstIntegers(graph.targets.size())});
  }
  std::vector<std::vector<int>> wanted;
  for (const Stage& stage : stages) {
    std::vector<int>& nodes = wanted.emplace_back();
    for (const int fetch : stage.fetches) nodes.push_back(graph.fetches[fetch].node);
    for (const int target : stage.targets) nodes.push_back(graph.targets[target]);
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<Placement> placements,
                         OrderNodes(graph, frames, aliases, predicates, wanted));

  auto schedule = std::make_shared<Schedule>();
  schedule->graph = std::move(graph);
  ScheduleWriter(*schedule, frames, aliases, predicates).Write(placements, stages.back());
  return schedule;
}

}  // namespace berth
