#include <algorithm>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/reindex.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

constexpr int kNearby = 12;  // Operations.

int64_t CountAccesses(const std::vector<Access>& accesses, ValueId value) {
  return std::ranges::count(accesses, value, &Access::value);
}

// Whether a fused Map or Reduce meets the contract of its primitive.
bool IsWithinLimits(Operation& fused) {
  if (fused.operands.size() + fused.results.size() > kMaxMapOperands ||
      ExpressionOf(fused)->terms.size() > kMaxMapTerms) {
    return false;
  }
  return fused.Launches<Reduce>() == nullptr ||
         (fused.results.size() == 1 && !fused.operands.empty());
}

// Where the result of a map would be copied anyway, into a larger tensor, a variable or a loop's
// argument, spells that copy as a map. Fused, it gives a result that can be written straight there.
void SpellOutCopies(Module& module) {
  const Dataflow dataflow(module);
  Replacements replacements;
  int last_control = -1;
  for (int at = 0; at < std::ssize(module.operations); ++at) {
    Operation& operation = module.operations[at];
    const bool is_assembly = operation.Is<Concatenation>() || operation.Is<SliceUpdate>();
    const bool copies = is_assembly || operation.Is<VariableWrite>() || operation.Is<EndLoop>();
    const size_t count = !copies ? 0 : operation.Is<SliceUpdate>() ? 1 : operation.operands.size();
    for (Access& operand : absl::MakeSpan(operation.operands).first(count)) {
      const Dataflow::Facts& facts = dataflow[operand.value];
      if (facts.definition <= last_control ||
          dataflow.DefinitionOf(operand.value)->Launches<Map>() == nullptr ||
          !(operation.Is<Concatenation>() || facts.uses == 1 ||
            (facts.is_boxed && operation.Is<EndLoop>()))) {
        continue;
      }
      const ValueSpec& value = module.values[operand.value];
      if (operand.layout.elements() > NumElements(value.shape)) continue;
      const int32_t origin = is_assembly ? operation.origin : value.origin;
      const Access copy = module.AddTensor(operand.layout, origin, value.on_host);
      replacements[at].push_back(CopyOperation(std::exchange(operand, copy), copy, origin));
    }
    if (operation.IsControl() || operation.SharesVariables()) last_control = at;
  }
  for (auto& [at, code] : replacements) code.push_back(std::move(module.operations[at]));
  ReplaceOperations(module, std::move(replacements));
}

// Goes through the operations once. A map joins the one that defines its operand: there, or by
// bringing that one here, whichever the uses in between allow.
class Fuser {
 public:
  explicit Fuser(Module& module)
      : module_(module),
        dataflow_(module),
        removed_(module.operations.size()),
        values_(module.values.size()) {
    for (ValueId id = 0; id < std::ssize(values_); ++id) values_[id].uses = dataflow_[id].uses;
  }

  void Run() {
    for (int at = 0; at < std::ssize(removed_); ++at) {
      Operation& operation = module_.operations[at];
      if (operation.IsControl() || operation.SharesVariables()) last_control_ = at;
      if (operation.IsBarrier()) last_barrier_ = at;
      int place = at;
      if (ExpressionOf(operation) != nullptr) {
        while (SinkProducer(at) || AbsorbSlicedProducer(at)) {
        }
        place = Hoist(at);
      }
      Record(place);
    }
    RemoveOperations(module_, removed_);
  }

 private:
  // Positions are those among the operations that have been passed.
  struct History {
    int definition = -1;
    int last_use = -1;
    int replacement = -1;  // Where the value that replaces it is defined, or written.
    int uses = 0;          // In the whole module.
  };

  void Record(int at) {
    const Operation& operation = module_.operations[at];
    const auto note_replacement = [&](ValueId value) {
      if (dataflow_[value].replaces >= 0) values_[dataflow_[value].replaces].replacement = at;
    };
    for (const Access& operand : operation.operands) {
      values_[operand.value].last_use = std::max(values_[operand.value].last_use, at);
    }
    for (const Access& result : operation.results) {
      values_[result.value].definition = at;
      note_replacement(result.value);
    }
    if (operation.Is<VariableWrite>()) note_replacement(operation.operands[0].value);
  }

  bool IsOnHost(const Operation& launch) const {
    return module_.values[launch.results[0].value].on_host;
  }

  // The position of the map that defines `operand` in the same straight run of operations, or -1.
  int ProducerOf(const Operation& consumer, const Access& operand) const {
    const int at = values_[operand.value].definition;
    if (at <= last_control_) return -1;
    const Operation& producer = module_.operations[at];
    return producer.Launches<Map>() != nullptr && IsOnHost(producer) == IsOnHost(consumer) ? at
                                                                                           : -1;
  }

  // Whether none of the operands of the operation at `from` has been replaced since.
  bool HasCurrentOperands(int from) const {
    return std::ranges::all_of(module_.operations[from].operands, [&](const Access& operand) {
      return values_[operand.value].replacement <= from;
    });
  }

  bool CanSink(int from) const {
    const auto is_unused = [&](const Access& x) { return values_[x.value].last_use <= from; };
    return HasCurrentOperands(from) &&
           std::ranges::all_of(module_.operations[from].results, is_unused);
  }

  bool CanHoist(const Operation& consumer, int to) const {
    const auto is_ready = [&](const Access& x) { return values_[x.value].definition <= to; };
    const auto has_room = [&](const Access& x) {
      const Dataflow::Facts& facts = dataflow_[x.value];
      return (facts.replaces < 0 || values_[facts.replaces].last_use <= to) &&
             (facts.variable < 0 || last_barrier_ < to);
    };
    return std::ranges::all_of(consumer.operands, is_ready) &&
           std::ranges::all_of(consumer.results, has_room);
  }

  bool SinkProducer(int at) {
    const Operation& consumer = module_.operations[at];
    for (const Access& operand : consumer.operands) {
      const int from = ProducerOf(consumer, operand);
      if (from >= 0 && CanSink(from) && Fuse(from, at, operand, at)) return true;
    }
    return false;
  }

  // A map whose result only this operation reads, in slices, as after a Split, is computed for each
  // slice in place.
  bool AbsorbSlicedProducer(int at) {
    const Operation& consumer = module_.operations[at];
    for (const Access& operand : consumer.operands) {
      const int from = ProducerOf(consumer, operand);
      if (from < 0 || !IsReadOnceBy(consumer, operand.value) || !HasCurrentOperands(from)) continue;
      std::optional<Operation> fused = SpliceSlices(module_.operations[from], consumer);
      if (!fused || !IsWithinLimits(*fused)) continue;
      Replace(from, at, *std::move(fused), at);
      return true;
    }
    return false;
  }

  // Whether nothing else uses the value, and `reader` takes no more elements than it has.
  bool IsReadOnceBy(const Operation& reader, ValueId value) const {
    const int64_t count = CountAccesses(reader.operands, value);
    return values_[value].uses == count &&
           count * reader.operands[0].layout.elements() <= NumElements(module_.values[value].shape);
  }

  std::optional<Operation> SpliceSlices(const Operation& producer,
                                        const Operation& consumer) const {
    if (producer.results.size() != 1) return std::nullopt;
    Operation fused = consumer;
    for (const Access& slice : consumer.operands) {
      if (slice.value != producer.results[0].value) continue;
      const std::optional<Operation> part = Restrict(module_, producer, slice);
      if (!part) return std::nullopt;
      fused = Splice(*part, std::move(fused));
      RemoveResult(fused, 0);
    }
    TidyExpression(fused);
    return fused;
  }

  // Then that will take it in, and its result is never stored.
  bool FeedsOnlyAReduction(const Operation& map) const {
    const Dataflow::Facts& facts = dataflow_[map.results[0].value];
    return map.results.size() == 1 && facts.uses == 1 && facts.end < std::ssize(removed_) &&
           module_.operations[facts.end].Launches<Reduce>() != nullptr;
  }

  // Returns where the operation is now.
  int Hoist(int at) {
    const Operation& consumer = module_.operations[at];
    if (consumer.Launches<Map>() == nullptr) return at;
    for (const Access& operand : consumer.operands) {
      const int from = ProducerOf(consumer, operand);
      // From afar, as from the backward pass, it would keep one more value alive all the way.
      const bool saves_memory = consumer.IsCopy() || values_[operand.value].uses == 1;
      const bool saves_time = at - from <= kNearby && !FeedsOnlyAReduction(consumer);
      if (from >= 0 && (saves_memory || saves_time) && CanHoist(consumer, from) &&
          Fuse(from, at, operand, from)) {
        return from;
      }
    }
    return at;
  }

  // The two as one operation, in the index space of either.
  std::optional<Operation> Join(const Operation& producer, const Operation& consumer,
                                const Access& operand) const {
    const Access& result = *std::ranges::find(producer.results, operand.value, &Access::value);
    if (result == operand) return Splice(producer, consumer);
    // Writing in one order while reading in another is slow, so a transpose must remove a value.
    const bool transposes = !result.layout.IsDense() || !operand.layout.IsDense();
    if (result.layout.elements() != operand.layout.elements() ||
        (transposes && (values_[operand.value].uses > 1 || producer.results.size() > 1))) {
      return std::nullopt;
    }
    if (const auto moved = Reindex(module_, producer, result, operand)) {
      return Splice(*moved, consumer);
    }
    if (consumer.Launches<Map>() == nullptr) return std::nullopt;
    std::optional<Operation> moved = Reindex(module_, consumer, operand, result);
    return moved ? std::optional(Splice(producer, *std::move(moved))) : std::nullopt;
  }

  // Replaces the operations at `from` and `at` by one at `place`.
  bool Fuse(int from, int at, const Access& operand, int place) {
    const Operation& producer = module_.operations[from];
    const Operation& consumer = module_.operations[at];
    std::optional<Operation> fused = Join(producer, consumer, operand);
    if (!fused) return false;
    for (size_t i = producer.results.size(); i-- > 0;) {
      const ValueId value = fused->results[i].value;
      if (CountAccesses(fused->operands, value) > 0) return false;  // At other positions too.
      if (values_[value].uses == CountAccesses(consumer.operands, value)) RemoveResult(*fused, i);
    }
    TidyExpression(*fused);
    if (!IsWithinLimits(*fused)) return false;
    Replace(from, at, *std::move(fused), place);
    return true;
  }

  // Puts `fused` at `place`, which is one of the two positions, and removes the other.
  void Replace(int from, int at, Operation fused, int place) {
    const auto count_uses = [this](const Operation& operation, int change) {
      for (const Access& operand : operation.operands) values_[operand.value].uses += change;
    };
    count_uses(module_.operations[from], -1);
    count_uses(module_.operations[at], -1);
    count_uses(fused, 1);
    removed_[from + at - place] = true;
    module_.operations[place] = std::move(fused);
  }

  Module& module_;
  const Dataflow dataflow_;  // Only for what fusion does not change.
  std::vector<bool> removed_;
  std::vector<History> values_;
  int last_control_ = -1;
  int last_barrier_ = -1;
};

}  // namespace

void FuseMaps(Module& module) {
  SpellOutCopies(module);
  Fuser(module).Run();
}

}  // namespace berth
