#include "core/device/cpu/row_program.h"

#include <algorithm>
#include <array>

#include "core/ir/row_layouts.h"

namespace berth::cpu {

// Terms are computed again where they are needed again, except what is combined into a total, and
// what is the same along a row. Outputs are written last, as they may lie where inputs do.
class RowProgram::Writer {
 public:
  Writer(const MapRows& rows, const Band& band, RowProgram& program, Context& context)
      : rows_(rows),
        terms_(rows.expression.terms),
        band_(band),
        shape_(band.operands[0].shape),
        stages_(rows, absl::MakeConstSpan(band.operands).first(band.inputs)),
        program_(program),
        context_(context),
        stored_(terms_.size(), -1) {
    for (size_t i = 0; i < band.inputs; ++i) sources_.push_back(OperandAt(i));
  }

  void Write(Scope scope) {
    const size_t totals = rows_.combiners.size();
    const size_t first_total = band_.inputs + band_.is_row_output.size();
    for (size_t i = 0; i < totals; ++i) {
      sources_.push_back(scope == Scope::kOfTotals ? OperandAt(first_total + i)
                                                   : NewRowScratch(DType::kFloat32));
    }
    for (int level = 0; scope != Scope::kOfTotals && level <= stages_.last_pass(); ++level) {
      StoreRowTerms(level);
      Combine(level);
    }
    if (scope == Scope::kAll) StoreRowTerms(stages_.last_pass() + 1);
    if (scope != Scope::kPartialSums) WriteOutputs(true);
    if (scope != Scope::kOfTotals) WriteOutputs(false);
    for (size_t i = 0; scope == Scope::kPartialSums && i < totals; ++i) {
      const Source sum = OneOfEachRow(OperandAt(first_total + i));
      Expression add = {{{ScalarOp::kInput, DType::kFloat32},
                         {ScalarOp::kInput, DType::kFloat32, {}, 1},
                         {ScalarOp::kAdd, DType::kFloat32, {0, 1}}},
                        {2}};
      AddStage(Map{std::move(add)}, {sum, OneOfEachRow(sources_[band_.inputs + i])}, {sum});
    }
  }

 private:
  struct Source {
    Slot slot;
    Layout layout;
  };

  Source OperandAt(size_t i) const { return {{static_cast<int>(i)}, band_.operands[i]}; }

  Source NewScratch(Layout layout) {
    const Slot slot = {.offset = program_.scratch_bytes_};
    // The odd line keeps the parts out of each other's cache sets.
    program_.scratch_bytes_ += RoundUp(DistinctElements(layout) * SizeOf(layout.dtype), 128) + 64;
    return {slot, std::move(layout)};
  }

  Source NewRowScratch(DType dtype) { return NewScratch(OneForEachRow(dtype, shape_, rows_.axes)); }

  Source NewFullScratch(DType dtype) {
    Layout layout = Layout::Dense(dtype, shape_);
    int64_t elements = 1;
    for (auto axis = band_.order.rbegin(); axis != band_.order.rend(); ++axis) {
      layout.strides[*axis] = std::exchange(elements, elements * shape_[*axis]);
    }
    return NewScratch(std::move(layout));
  }

  Source OneOfEachRow(Source source) const {
    source.layout.shape.resize(shape_.size() - rows_.axes);
    source.layout.strides.resize(source.layout.shape.size());
    return source;
  }

  std::vector<Source> InputsOf(const ExpressionPart& part) const {
    std::vector<Source> inputs;
    inputs.reserve(part.sources.size());
    for (const int source : part.sources) inputs.push_back(sources_[source]);
    return inputs;
  }

  void AddStage(Primitive primitive, const std::vector<Source>& inputs,
                const std::vector<Source>& outputs) {
    KernelSpec spec = {std::move(primitive), {}, {}};
    Stage stage;
    for (const Source& input : inputs) spec.inputs.push_back(input.layout);
    for (const Source& output : outputs) spec.outputs.push_back(output.layout);
    for (const auto* list : {&inputs, &outputs}) {
      for (const Source& source : *list) stage.slots.push_back(source.slot);
    }
    const auto* map = std::get_if<Map>(&spec.primitive);
    stage.kernel = map != nullptr ? MakeKernel(*map, spec, context_)
                                  : MakeKernel(std::get<Reduce>(spec.primitive), spec, context_);
    program_.workspace_bytes_ =
        std::max(program_.workspace_bytes_, RoundUp(stage.kernel->workspace_bytes(), 64));
    program_.stages_.push_back(std::move(stage));
  }

  void AddMap(const std::vector<int32_t>& results, std::vector<Source> outputs, bool is_of_rows) {
    if (results.empty()) return;
    ExpressionPart part = PartOf(rows_.expression, results, stored_);
    std::vector<Source> inputs = InputsOf(part);
    for (auto* list : {&inputs, &outputs}) {
      for (Source& source : *list) source = is_of_rows ? OneOfEachRow(source) : source;
    }
    AddStage(Map{std::move(part.expression)}, inputs, outputs);
  }

  void Store(const std::vector<int32_t>& results, bool is_of_rows) {
    std::vector<Source> places;
    places.reserve(results.size());
    for (const int32_t term : results) {
      const DType dtype = terms_[term].dtype;
      places.push_back(is_of_rows ? NewRowScratch(dtype) : NewFullScratch(dtype));
    }
    AddMap(results, places, is_of_rows);
    for (size_t i = 0; i < results.size(); ++i) {
      stored_[results[i]] = static_cast<int>(sources_.size());
      sources_.push_back(places[i]);
    }
  }

  // Those that a varying term reads, as far as the operands of a Map have room for them.
  void StoreRowTerms(int level) {
    std::vector<int32_t> results;
    const auto has_room = [&] {
      return sources_.size() + results.size() + rows_.expression.results.size() < kMaxMapOperands;
    };
    for (int32_t reader = 0; level > 0 && reader < std::ssize(terms_); ++reader) {
      for (int k = 0; stages_.varies(reader) && k < Arity(terms_[reader].op); ++k) {
        const int32_t term = terms_[reader].arguments[k];
        if (!stages_.varies(term) && stages_.level(term) == level && Arity(terms_[term].op) > 0 &&
            std::ranges::count(results, term) == 0 && has_room()) {
          results.push_back(term);
        }
      }
    }
    Store(results, true);
  }

  bool IsReadTwice(int32_t term) const {
    int64_t reads = std::ranges::count(rows_.expression.results, term);
    for (const Term& reader : terms_) {
      reads +=
          std::count(reader.arguments.begin(), reader.arguments.begin() + Arity(reader.op), term);
    }
    return reads > 1;
  }

  void Combine(int level) {
    const auto values = absl::MakeConstSpan(rows_.expression.results).first(rows_.combiners.size());
    std::vector<int32_t> shared;
    for (const int32_t term : values) {
      if (stages_.level(term) == level && stages_.varies(term) && Arity(terms_[term].op) > 0 &&
          IsReadTwice(term) && std::ranges::count(shared, term) == 0) {
        shared.push_back(term);
      }
    }
    Store(shared, false);
    for (size_t i = 0; i < values.size(); ++i) {
      if (stages_.level(values[i]) != level) continue;
      ExpressionPart part = PartOf(rows_.expression, {values[i]}, stored_);
      if (part.sources.empty()) part.sources.push_back(0);  // A Reduce has an input.
      const std::vector<Source> inputs = InputsOf(part);
      AddStage(Reduce{std::move(part.expression), rows_.combiners[i], rows_.axes}, inputs,
               {OneOfEachRow(sources_[band_.inputs + i])});
    }
  }

  void WriteOutputs(bool is_of_rows) {
    std::vector<int32_t> results;
    std::vector<Source> outputs;
    for (size_t i = 0; i < band_.is_row_output.size(); ++i) {
      if (band_.is_row_output[i] != is_of_rows) continue;
      results.push_back(rows_.expression.results[rows_.combiners.size() + i]);
      outputs.push_back(OperandAt(band_.inputs + i));
    }
    AddMap(results, std::move(outputs), is_of_rows);
  }

  const MapRows& rows_;
  const std::vector<Term>& terms_;
  const Band& band_;
  const Shape& shape_;
  const RowStages stages_;
  RowProgram& program_;
  Context& context_;
  std::vector<Source> sources_;  // The inputs, the totals, and then stored terms.
  std::vector<int> stored_;      // The source of each term, or -1.
};

RowProgram::RowProgram(const MapRows& rows, const Band& band, Scope scope, Context& context) {
  Writer(rows, band, *this, context.serial()).Write(scope);
}

void RowProgram::Run(void* const* operands, std::byte* scratch) const {
  std::array<void*, kMaxMapOperands> addresses{};
  for (const Stage& stage : stages_) {
    std::ranges::transform(stage.slots, addresses.begin(), [&](const Slot& slot) -> void* {
      return slot.operand >= 0 ? operands[slot.operand] : scratch + slot.offset;
    });
    // Maps and reductions cannot fail.
    stage.kernel->Launch({addresses.data(), scratch + scratch_bytes_}).IgnoreError();
  }
}

}  // namespace berth::cpu
