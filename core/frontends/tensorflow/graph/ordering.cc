#include "core/frontends/tensorflow/graph/ordering.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"

namespace berth {
namespace {

using enum OpRole;
using Kind = Placement::Kind;

// A node, or a whole loop as its surroundings see it.
struct Item {
  int frame = 0;
  int rank = 0;  // In the client's order.
  Predicates::Id predicate = 0;
  std::vector<int> predecessors;
  std::vector<int> successors;
  int waiting = 0;
  int phase = 0;  // It is held back until its frame reaches this phase.
  bool computes = false;
  bool blocks = false;
  bool locks = false;
  int queue = -1;       // The node that gives the handle on which it blocks.
  std::set<int> reads;  // Variables that it does not also write.
  std::set<int> writes;
  int initializes = -1;
};

struct VariableUse {
  int pending_reads = 0;
  bool pending_initializer = false;
  std::vector<int> early_readers;
};

// The items of one frame whose predecessors have run, by how soon they should.
struct ReadyItems {
  using Queue = std::set<std::pair<int, int>>;  // Rank and item.

  std::vector<int> held;
  std::vector<int> routing;
  Queue plain;
  absl::flat_hash_map<Predicates::Id, Queue> plain_under;
  Queue initializers;
  Queue writes;
  Queue producers;  // They may block, but give others something to take.
  Queue consumers;
  Queue locks;  // After all writes, so that one critical section ends before the next begins.
  Queue early_reads;
};

class Orderer {
 public:
  Orderer(const StepGraph& graph, const Frames& frames, const Aliases& aliases,
          const Predicates& predicates)
      : graph_(graph),
        frames_(frames),
        aliases_(aliases),
        predicates_(predicates),
        items_(graph.nodes.size() + frames.frames.size()),
        ready_(frames.frames.size()) {}

  absl::StatusOr<std::vector<Placement>> Run(const std::vector<std::vector<int>>& stages) && {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) DescribeNode(node);
    for (int frame = 1; frame < std::ssize(frames_.frames); ++frame) DescribeLoop(frame);
    AssignPhases(stages);
    for (int id = 0; id < std::ssize(items_); ++id) {
      Item& item = items_[id];
      std::erase_if(item.reads, [&](int variable) { return item.writes.contains(variable); });
      for (const int variable : item.reads) ++uses_[variable].pending_reads;
      if (item.waiting == 0 && id != LoopItem(0)) ready_[item.frame].held.push_back(id);
    }
    for (int stage = 0; stage <= std::ssize(stages); ++stage) {
      Drain(0, stage);
      if (stage < std::ssize(stages)) order_.push_back({Kind::kStageEnd});
    }
    for (int frame = 1; frame < std::ssize(frames_.frames); ++frame) {
      if (items_[LoopItem(frame)].waiting == 0 && !late_condition_) continue;
      const int node = frames_.frames[frame].condition;
      return graph_.Fault(Diagnosis::Kind::kFrame, node,
                          absl::StrCat("The loop of \"", graph_.nodes[node].name,
                                       "\", or one near it, depends on its own outcome."));
    }
    return std::move(order_);
  }

 private:
  int LoopItem(int frame) const { return static_cast<int>(graph_.nodes.size()) + frame; }

  bool Produces(int id) const {
    return id < LoopItem(0) && items_[id].blocks && graph_.nodes[id].output_count == 0;
  }

  void Link(int from, int to) {
    items_[from].successors.push_back(to);
    items_[to].predecessors.push_back(from);
    ++items_[to].waiting;
  }

  void DescribeNode(int id) {
    const StepNode& node = graph_.nodes[id];
    Item& item = items_[id];
    item.frame = frames_.home[id];
    item.rank = id;
    item.predicate = predicates_.OfNode(id);
    item.computes = node.role == kCompute || node.role == kMerge;
    item.blocks = node.signature != nullptr && node.signature->blocking;
    item.locks = item.blocks && node.signature->name == "MutexLock";
    if (item.blocks && !node.inputs.empty()) item.queue = aliases_.Source(node.inputs[0]).node;
    if (Produces(id)) ++pending_producers_[item.queue];
    if (node.role == kEnter) Link(id, LoopItem(frames_.crossed[id]));
    if (node.role == kExit) {
      Link(LoopItem(frames_.crossed[id]), id);
      return;
    }
    node.ForEachPredecessor([&](int from) {
      if (graph_.nodes[from].role != kEnter && !graph_.IsBackEdge(from, id)) Link(from, id);
    });
    if (item.computes && (node.role != kMerge || aliases_.VariableOf({id}) < 0)) DescribeAccess(id);
  }

  void DescribeAccess(int id) {
    const StepNode& node = graph_.nodes[id];
    Item& item = items_[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const int variable = aliases_.VariableOf(node.inputs[i]);
      if (variable < 0) continue;
      (node.Updates(i) ? item.writes : item.reads).insert(variable);
      if (node.Updates(i) && item.frame == 0 && IsInitializer(node, graph_.nodes[variable])) {
        item.initializes = variable;
        uses_[variable].pending_initializer = true;
      }
    }
    for (int frame = item.frame; frame != 0; frame = frames_.frames[frame].parent) {
      Item& loop = items_[LoopItem(frame)];
      loop.reads.insert(item.reads.begin(), item.reads.end());
      loop.writes.insert(item.writes.begin(), item.writes.end());
      loop.blocks |= item.blocks;
    }
  }

  void DescribeLoop(int frame) {
    Item& item = items_[LoopItem(frame)];
    item.frame = frames_.frames[frame].parent;
    item.rank = frames_.frames[frame].condition;
    item.predicate = predicates_.OfNode(item.rank);
    item.computes = true;
  }

  // Outside loops a phase is a stage. In a loop, phase 1 is the body and phase 0 what precedes it.
  void AssignPhases(const std::vector<std::vector<int>>& stages) {
    const int last = static_cast<int>(stages.size());
    for (Item& item : items_) {
      const int condition = frames_.frames[item.frame].condition;
      const auto is_test = [&](const auto& literal) { return literal.source.node == condition; };
      item.phase =
          item.frame == 0 ? last : int{std::ranges::any_of(predicates_[item.predicate], is_test)};
    }
    for (int stage = 0; stage < last; ++stage) {
      std::vector<int> pending = stages[stage];
      while (!pending.empty()) {
        Item& item = items_[pending.back()];
        pending.pop_back();
        if (item.phase <= stage) continue;
        item.phase = stage;
        pending.insert(pending.end(), item.predecessors.begin(), item.predecessors.end());
      }
    }
  }

  void Offer(int id, int phase) {
    const Item& item = items_[id];
    ReadyItems& ready = ready_[item.frame];
    const std::pair entry{item.rank, id};
    const auto unborn = std::ranges::find_if(
        item.reads, [this](int variable) { return uses_[variable].pending_initializer; });
    if (item.phase > phase) {
      ready.held.push_back(id);
    } else if (!item.computes) {
      ready.routing.push_back(id);
    } else if (unborn != item.reads.end() && item.frame == 0) {
      ready.early_reads.insert(entry);
      uses_[*unborn].early_readers.push_back(id);
    } else if (item.locks) {
      ready.locks.insert(entry);
    } else if (item.blocks) {
      (Produces(id) ? ready.producers : ready.consumers).insert(entry);
    } else if (!item.writes.empty()) {
      (item.initializes >= 0 ? ready.initializers : ready.writes).insert(entry);
    } else {
      ready.plain.insert(entry);
      ready.plain_under[item.predicate].insert(entry);
    }
  }

  // A dequeue that the client built before the next enqueue to the same queue. That is how a queue
  // serves as a delay line, and such a queue is always full. An enqueue that finishes last needs
  // none.
  ReadyItems::Queue::iterator MakerOfRoom(ReadyItems& ready) const {
    if (ready.producers.empty()) return ready.consumers.end();
    const int id = ready.producers.begin()->second;
    if (graph_.nodes[id].attributes->Find(kFinishesLastAttribute) != nullptr)
      return ready.consumers.end();
    const Item& producer = items_[id];
    return std::ranges::find_if(ready.consumers, [&](const auto& entry) {
      const Item& consumer = items_[entry.second];
      return consumer.rank < producer.rank && consumer.queue >= 0 &&
             consumer.queue == producer.queue;
    });
  }

  // The next item to run, or -1.
  int Take(ReadyItems& ready) {
    const auto pop = [](ReadyItems::Queue& queue) {
      return queue.extract(queue.begin()).value().second;
    };
    if (!ready.routing.empty()) {
      const int id = ready.routing.back();
      ready.routing.pop_back();
      return id;
    }
    if (!ready.plain.empty()) {
      const ReadyItems::Queue& alike = ready.plain_under[last_predicate_];
      const auto entry = *(last_predicate_ == 0 || alike.empty() ? ready.plain : alike).begin();
      ready.plain.erase(entry);
      ready.plain_under[items_[entry.second].predicate].erase(entry);
      return entry.second;
    }
    if (!ready.initializers.empty()) return pop(ready.initializers);
    const auto is_read = [this](int variable) { return uses_[variable].pending_reads > 0; };
    for (auto write = ready.writes.begin(); write != ready.writes.end(); ++write) {
      if (std::ranges::none_of(items_[write->second].writes, is_read)) {
        return ready.writes.extract(write).value().second;
      }
    }
    if (const auto consumer = MakerOfRoom(ready); consumer != ready.consumers.end()) {
      return ready.consumers.extract(consumer).value().second;
    }
    if (!ready.producers.empty()) return pop(ready.producers);
    // What the step itself is yet to feed may be waiting for one of the others.
    for (auto consumer = ready.consumers.begin(); consumer != ready.consumers.end(); ++consumer) {
      if (pending_producers_[items_[consumer->second].queue] == 0)
        return ready.consumers.extract(consumer).value().second;
    }
    for (auto* queue : {&ready.consumers, &ready.writes, &ready.locks, &ready.early_reads}) {
      if (!queue->empty()) return pop(*queue);
    }
    return -1;
  }

  void Drain(int frame, int phase) {
    ReadyItems& ready = ready_[frame];
    for (const int id : std::exchange(ready.held, {})) Offer(id, phase);
    for (int id = Take(ready); id >= 0; id = Take(ready)) {
      const Item& item = items_[id];
      if (id < LoopItem(0)) {
        order_.push_back({Kind::kNode, id});
        late_condition_ |= graph_.nodes[id].role == kLoopCond && phase > 0;
      } else {
        PlaceLoop(id - LoopItem(0));
      }
      if (Produces(id)) --pending_producers_[item.queue];
      if (item.computes) last_predicate_ = item.predicate;
      for (const int variable : item.reads) --uses_[variable].pending_reads;
      if (item.initializes >= 0) {
        uses_[item.initializes].pending_initializer = false;
        for (const int reader : std::exchange(uses_[item.initializes].early_readers, {})) {
          if (ready.early_reads.erase({items_[reader].rank, reader}) > 0) Offer(reader, phase);
        }
      }
      for (const int successor : item.successors) {
        if (--items_[successor].waiting == 0) Offer(successor, phase);
      }
    }
  }

  void PlaceLoop(int frame) {
    order_.push_back({Kind::kLoopBegin, frame});
    Drain(frame, 0);
    order_.push_back({Kind::kLoopTest, frame});
    Drain(frame, 1);
    order_.push_back({Kind::kLoopEnd, frame});
  }

  const StepGraph& graph_;
  const Frames& frames_;
  const Aliases& aliases_;
  const Predicates& predicates_;
  std::vector<Item> items_;
  std::vector<ReadyItems> ready_;
  absl::flat_hash_map<int, VariableUse> uses_;
  absl::flat_hash_map<int, int> pending_producers_;  // By queue.
  Predicates::Id last_predicate_ = 0;
  bool late_condition_ = false;
  std::vector<Placement> order_;
};

}  // namespace

absl::StatusOr<std::vector<Placement>> OrderNodes(const StepGraph& graph, const Frames& frames,
                                                  const Aliases& aliases,
                                                  const Predicates& predicates,
                                                  const std::vector<std::vector<int>>& stages) {
  return Orderer(graph, frames, aliases, predicates).Run(stages);
}

bool IsInitializer(const StepNode& node, const StepNode& variable) {
  return node.name.starts_with(variable.name) &&
         std::string_view(node.name).substr(variable.name.size()) == "/Assign";
}

}  // namespace berth
