#include <algorithm>
#include <optional>
#include <utility>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/reindex.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

constexpr int kNearby = 12;  // Instructions.

// Whether a view in `writes` shares elements with one in `others`, at other positions.
bool Interferes(const Instruction::Views& writes, const Instruction::Views& others) {
  return std::ranges::any_of(writes, [&](const View& write) {
    return std::ranges::any_of(
        others, [&](const View& other) { return other != write && !AreDisjoint(other, write); });
  });
}

// `consumer` with `producer`, a map of the same shape, computed inside it. The outputs of both are
// kept, the producer's first.
std::optional<Instruction> Splice(const Instruction& producer, Instruction consumer) {
  const bool is_map = consumer.Launches<Map>() != nullptr;
  if (Interferes(producer.outputs, consumer.inputs) ||
      Interferes(producer.outputs, consumer.outputs) ||
      Interferes(consumer.outputs, producer.inputs)) {
    return std::nullopt;
  }
  const Expression& first = producer.Launches<Map>()->expression;
  Expression& joined = *ExpressionOf(consumer);
  const Expression second = std::exchange(joined, {first.terms, {}});
  const Instruction::Views inputs = std::exchange(consumer.inputs, producer.inputs);

  std::vector<int32_t> positions;
  positions.reserve(second.terms.size());
  for (Term term : second.terms) {
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] = positions[term.arguments[k]];
    if (term.op == ScalarOp::kInput) {
      const View& input = inputs[term.immediate];
      const auto produced = std::ranges::find(producer.outputs, input);
      if (produced != producer.outputs.end()) {
        positions.push_back(first.results[produced - producer.outputs.begin()]);
        continue;
      }
      term.immediate = consumer.inputs.size();
      consumer.inputs.push_back(input);
    }
    positions.push_back(joined.Add(term));
  }

  Instruction::Views outputs;
  for (size_t i = 0; i < producer.outputs.size(); ++i) {
    if (is_map && std::ranges::count(consumer.outputs, producer.outputs[i]) > 0) continue;
    outputs.push_back(producer.outputs[i]);
    joined.results.push_back(first.results[i]);
  }
  for (const int32_t result : second.results) joined.results.push_back(positions[result]);
  consumer.outputs.insert(consumer.outputs.begin(), outputs.begin(), outputs.end());
  return consumer;
}

int64_t CountViews(const Instruction::Views& views, BufferId buffer) {
  return std::ranges::count(views, buffer, &View::buffer);
}

// Whether a fused Map or Reduce meets the contract of its primitive.
bool IsWithinLimits(Instruction& fused) {
  if (fused.inputs.size() + fused.outputs.size() > kMaxMapOperands ||
      ExpressionOf(fused)->terms.size() > kMaxMapTerms) {
    return false;
  }
  return fused.Launches<Reduce>() == nullptr ||
         (fused.outputs.size() == 1 && !fused.inputs.empty() &&
          CountViews(fused.inputs, fused.outputs[0].buffer) == 0);
}

// Goes through the instructions once. A map joins the one that wrote its input: there, or by
// bringing that one here, whichever the accesses in between allow.
class Fuser {
 public:
  explicit Fuser(Program& program)
      : program_(program), removed_(program.instructions.size()), buffers_(program.buffers.size()) {
    const Lifetimes lifetimes(program);
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) buffers_[id].reads = lifetimes[id].reads;
  }

  void Run() {
    for (int at = 0; at < std::ssize(program_.instructions); ++at) {
      Instruction& instruction = program_.instructions[at];
      const auto* host = std::get_if<HostInstruction>(&instruction.op);
      if (instruction.IsControl() || instruction.SharesVariables()) last_control_ = at;
      if (instruction.Launches<CheckRange>() != nullptr || (host != nullptr && !host->pure)) {
        last_effect_ = at;
      }
      int place = at;
      if (ExpressionOf(instruction) != nullptr) {
        while (SinkProducer(at) || AbsorbSlicedProducer(at)) {
        }
        place = Hoist(at);
      }
      Record(place);
    }
    RemoveInstructions(program_, removed_);
  }

 private:
  struct Accesses {
    int last_write = -1;
    int last_access = -1;
    int reads = 0;  // In the whole program.
  };

  void Record(int at) {
    const Instruction& instruction = program_.instructions[at];
    for (const View& input : instruction.inputs) {
      for (const BufferId id : {input.buffer, program_.buffers[input.buffer].snapshot_of}) {
        if (id >= 0) buffers_[id].last_access = std::max(buffers_[id].last_access, at);
      }
    }
    for (const View& output : instruction.outputs) {
      Accesses& accesses = buffers_[output.buffer];
      accesses.last_write = std::max(accesses.last_write, at);
      accesses.last_access = std::max(accesses.last_access, at);
    }
  }

  // The position of the map that wrote `input` in the same straight run of instructions, or -1.
  int ProducerOf(const Instruction& consumer, const View& input) const {
    const int at = buffers_[input.buffer].last_write;
    if (at <= last_control_ || removed_[at]) return -1;
    const Instruction& producer = program_.instructions[at];
    const bool fits = producer.Launches<Map>() != nullptr &&
                      producer.outputs[0].layout.elements() == input.layout.elements() &&
                      program_.RunsOnHost(producer) == program_.RunsOnHost(consumer);
    return fits ? at : -1;
  }

  // Whether nothing that has been recorded after `from` writes to an input of `instruction`.
  bool HasSettledInputs(const Instruction& instruction, int from) const {
    return std::ranges::all_of(instruction.inputs, [&](const View& input) {
      return buffers_[input.buffer].last_write <= from;
    });
  }

  // Whether `instruction` can move across all that has been recorded after `from`.
  bool CanCross(const Instruction& instruction, int from) const {
    const auto is_unseen = [&](const View& output) {
      // Whether a variable has changed shows when a step fails or waits.
      const bool is_variable = program_.buffers[output.buffer].kind == BufferSpec::Kind::kVariable;
      return buffers_[output.buffer].last_access <= from && (!is_variable || last_effect_ < from);
    };
    return HasSettledInputs(instruction, from) &&
           std::ranges::all_of(instruction.outputs, is_unseen);
  }

  bool SinkProducer(int at) {
    for (const View& input : program_.instructions[at].inputs) {
      const int from = ProducerOf(program_.instructions[at], input);
      if (from >= 0 && CanCross(program_.instructions[from], from) && Fuse(from, at, input, at)) {
        return true;
      }
    }
    return false;
  }

  // A map whose result only this instruction reads, in slices, as after a Split, is computed for
  // each slice in place.
  bool AbsorbSlicedProducer(int at) {
    Instruction& consumer = program_.instructions[at];
    for (const View& input : consumer.inputs) {
      const int from = buffers_[input.buffer].last_write;
      if (from <= last_control_ || removed_[from] || !IsReadOnceBy(consumer, input.buffer))
        continue;
      const Instruction& producer = program_.instructions[from];
      if (producer.Launches<Map>() == nullptr || producer.outputs.size() != 1 ||
          program_.RunsOnHost(producer) != program_.RunsOnHost(consumer) ||
          !HasSettledInputs(producer, from)) {
        continue;
      }
      std::optional<Instruction> fused = SpliceSlices(producer, consumer);
      if (!fused || !IsWithinLimits(*fused)) continue;
      Replace(from, at, *std::move(fused), at);
      return true;
    }
    return false;
  }

  // Whether nothing else reads the temporary, and `reader` takes no more elements than it has.
  bool IsReadOnceBy(const Instruction& reader, BufferId buffer) const {
    const int64_t views = CountViews(reader.inputs, buffer);
    const BufferSpec& spec = program_.buffers[buffer];
    return spec.kind == BufferSpec::Kind::kTemporary && buffers_[buffer].reads == views &&
           views * reader.inputs[0].layout.elements() <= NumElements(spec.shape);
  }

  std::optional<Instruction> SpliceSlices(const Instruction& producer,
                                          const Instruction& consumer) const {
    std::optional<Instruction> fused = consumer;
    for (const View& slice : consumer.inputs) {
      if (slice.buffer != producer.outputs[0].buffer) continue;
      const std::optional<Instruction> part = Restrict(program_, producer, slice);
      fused = part ? Splice(*part, *std::move(fused)) : std::nullopt;
      if (!fused || fused->outputs.size() != consumer.outputs.size() + 1) return std::nullopt;
      RemoveOutput(*fused, 0);
    }
    TidyExpression(*fused);
    return fused;
  }

  // Returns where the instruction is now.
  int Hoist(int at) {
    const Instruction& consumer = program_.instructions[at];
    if (consumer.Launches<Map>() == nullptr) return at;
    for (const View& input : consumer.inputs) {
      const int from = ProducerOf(consumer, input);
      // From afar, as from the backward pass, it would keep one more buffer alive all the way.
      const bool saves_memory = consumer.IsCopy() || buffers_[input.buffer].reads == 1;
      if (from >= 0 && (saves_memory || at - from <= kNearby) && CanCross(consumer, from) &&
          Fuse(from, at, input, from))
        return from;
    }
    return at;
  }

  // The two as one instruction, in the index space of either.
  std::optional<Instruction> Join(const Instruction& producer, const Instruction& consumer,
                                  const View& input) const {
    const auto output = std::ranges::find(producer.outputs, input.buffer, &View::buffer);
    if (output == producer.outputs.end()) return std::nullopt;
    if (*output == input) return Splice(producer, consumer);
    // Writing in one order while reading in another is slow, so a transpose must remove a buffer.
    const bool transposes = !output->layout.IsDense() || !input.layout.IsDense();
    if (transposes && (buffers_[input.buffer].reads > 1 || producer.outputs.size() > 1))
      return std::nullopt;
    if (const auto moved = Reindex(program_, producer, *output, input))
      return Splice(*moved, consumer);
    if (consumer.Launches<Map>() == nullptr) return std::nullopt;
    std::optional<Instruction> moved = Reindex(program_, consumer, input, *output);
    return moved ? Splice(producer, *std::move(moved)) : std::nullopt;
  }

  void CountReads(const Instruction& instruction, int change) {
    for (const View& input : instruction.inputs) buffers_[input.buffer].reads += change;
  }

  // Replaces the instructions at `from` and `at` by one at `place`.
  bool Fuse(int from, int at, const View& input, int place) {
    Instruction& producer = program_.instructions[from];
    Instruction& consumer = program_.instructions[at];
    std::optional<Instruction> fused = Join(producer, consumer, input);
    if (!fused) return false;

    for (size_t i = fused->outputs.size() - consumer.outputs.size(); i-- > 0;) {
      const BufferId buffer = fused->outputs[i].buffer;
      const bool is_read = buffers_[buffer].reads > CountViews(consumer.inputs, buffer);
      if (!is_read && IsTemporary(program_.buffers[buffer])) RemoveOutput(*fused, i);
    }
    TidyExpression(*fused);
    if (!IsWithinLimits(*fused)) return false;
    Replace(from, at, *std::move(fused), place);
    return true;
  }

  // Puts `fused` at `place`, which is one of the two positions, and removes the other.
  void Replace(int from, int at, Instruction fused, int place) {
    CountReads(program_.instructions[from], -1);
    CountReads(program_.instructions[at], -1);
    CountReads(fused, 1);
    removed_[from + at - place] = true;
    program_.instructions[place] = std::move(fused);
  }

  Program& program_;
  std::vector<bool> removed_;
  std::vector<Accesses> buffers_;
  int last_control_ = -1;
  int last_effect_ = -1;
};

}  // namespace

void FuseMaps(Program& program) { Fuser(program).Run(); }

}  // namespace berth
