#include "core/device/cpu/tile_compiler.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/device/cpu/chain_terms.h"
#include "core/device/cpu/context.h"

namespace berth::cpu {
namespace {

// What the operands and registers of a tile should take of a first-level cache of 32 KiB or more.
constexpr int64_t kTileBytes = 24 << 10;
constexpr int64_t kLongestTile = 2048;
constexpr int64_t kShortestTile = 16;

// Prefetching pays for operands this large, if there are this many steps to spread it over.
constexpr int64_t kStreamedElements = 1 << 13;
constexpr size_t kStreamingSteps = 4;

constexpr int64_t kTranscendentalWork = 12;
constexpr int64_t kScalarWork = 200;

absl::Span<const int32_t> Arguments(const Term& term) {
  return {term.arguments.data(), static_cast<size_t>(Arity(term.op))};
}

// For each term, the last that reads it. Results are read after all terms.
std::array<int32_t, kMaxMapTerms> LastUses(const Expression& expression) {
  std::array<int32_t, kMaxMapTerms> last_use{};
  for (int32_t position = 0; position < std::ssize(expression.terms); ++position) {
    last_use[position] = position;
    for (const int32_t read : Arguments(expression.terms[position])) last_use[read] = position;
  }
  for (const int32_t result : expression.results) last_use[result] = kMaxMapTerms;
  return last_use;
}

int WidestElement(const Expression& expression) {
  int bytes = 1;
  for (const Term& term : expression.terms) bytes = std::max(bytes, SizeOf(term.dtype));
  return bytes;
}

void RunFormula(const Step& step, const uintptr_t* bases, int64_t count) {
  const auto load = [&](Place place, int64_t i) {
    return LoadWord(place.In<std::byte>(bases) + (i & place.index_mask) * step.argument_bytes,
                    step.argument_bytes);
  };
  for (int64_t i = 0; i < count; ++i) {
    StoreWord(step.formula(load(step.arguments[0], i), load(step.arguments[1], i), 0),
              step.result.In<std::byte>(bases) + i * step.result_bytes, step.result_bytes);
  }
}

// A BlockCopy that writes the addresses of the source, which is the index operand.
void CopyIndices(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  auto* next = reinterpret_cast<uint64_t*>(to.address);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      *next++ = from.address + row * from.row_stride + column * from.column_stride;
    }
  }
}

Place OperandPlace(size_t operand) { return {0, static_cast<uint8_t>(operand + 1)}; }

bool IsUniform(Place place) { return place.index_mask == 0; }

// The terms that are the same everywhere.
TermSet UniformTerms(const Expression& expression, const std::vector<Layout>& layouts) {
  TermSet uniform;
  for (size_t i = 0; i < expression.terms.size(); ++i) {
    const Term& term = expression.terms[i];
    uniform[i] =
        term.op == ScalarOp::kInput
            ? layouts[term.immediate].IsUniform()
            : term.op != ScalarOp::kIndex &&
                  std::ranges::all_of(Arguments(term), [&](int32_t k) { return uniform[k]; });
  }
  return uniform;
}

class Compiler {
 public:
  // The results of the expression go to the operands from `first_output` on, if there is one.
  Compiler(const Expression& expression, const std::vector<Layout>& layouts,
           std::optional<size_t> first_output, const TileGrid& grid)
      : expression_(expression),
        layouts_(layouts),
        first_output_(first_output),
        grid_(grid),
        last_use_(LastUses(expression)),
        uniform_(UniformTerms(expression, layouts)),
        chained_(ChainTerms(expression, uniform_)),
        // The extra vector keeps registers from lying multiples of 4 KiB apart.
        register_bytes_(
            RoundUp(grid.rows() * grid.columns() * WidestElement(expression), kMaxVectorBytes) +
            kMaxVectorBytes) {}

  TileProgram Compile() && {
    // Loads run before all steps, so their registers are set aside first.
    for (int32_t position = 0; position < std::ssize(expression_.terms); ++position) {
      if (Arity(expression_.terms[position].op) == 0) places_[position] = AddLeaf(position);
    }
    for (int32_t position = 0; position < std::ssize(expression_.terms); ++position) {
      if (Arity(expression_.terms[position].op) > 0) AddOp(position);
    }
    StoreRunning();
    if (first_output_) {
      for (size_t i = 0; i < expression_.results.size(); ++i) AddStore(i);
    } else {
      SetResult();
    }
    if (program_.steps.size() == 1 && !program_.steps[0].links.empty()) {
      for (const TileProgram::Stream stream : program_.streams) {
        Append({Link::Op::kPrefetch, {.base = stream.base}});
      }
    }
    if (program_.steps.size() < kStreamingSteps) program_.streams.clear();
    return std::move(program_);
  }

 private:
  Place NewRegister() {
    return {static_cast<uint16_t>(TileProgram::kUniformBytes + register_bytes_ * registers_++)};
  }

  Place AddUniform(TileProgram::Uniform uniform, DType dtype) {
    const size_t offset = program_.uniforms.size() * kMaxVectorBytes;
    uniform.bytes = SizeOf(dtype);
    program_.uniforms.push_back(uniform);
    return {static_cast<uint16_t>(offset), TileProgram::kScratch, 0};
  }

  TileProgram::Transfer MakeTransfer(BlockCopy copy, size_t operand, Place flat) const {
    const Block block = grid_.BlockOf(layouts_[operand]);
    return {copy, block.row_stride, block.column_stride, OperandPlace(operand), flat};
  }

  Place AddLoad(BlockCopy copy, size_t operand) {
    for (const TileProgram::Transfer& load : program_.loads) {
      if (load.operand.base == OperandPlace(operand).base) return load.flat;
    }
    program_.work += 2;
    return program_.loads.emplace_back(MakeTransfer(copy, operand, NewRegister())).flat;
  }

  Place AddLeaf(int32_t position) {
    const Term& term = expression_.terms[position];
    if (term.op == ScalarOp::kConstant) return AddUniform({.word = term.immediate}, term.dtype);
    if (term.op == ScalarOp::kIndex) return AddLoad(CopyIndices, layouts_.size() - 1);
    const Layout& layout = layouts_[term.immediate];
    const Place operand = OperandPlace(term.immediate);
    if (layout.IsUniform()) return AddUniform({.base = operand.base}, term.dtype);
    if (grid_.rows() == 1 && grid_.BlockOf(layout).column_stride == 0) {
      const Place spread = AddUniform({}, term.dtype);
      program_.spreads.push_back(
          {operand.base, static_cast<uint8_t>(SizeOf(term.dtype)), spread.offset});
      return spread;
    }
    program_.work += SizeOf(term.dtype) * kByteWork;
    // Another output may overwrite an input before it is stored as a result.
    const bool at_risk = last_use_[position] == kMaxMapTerms && expression_.results.size() > 1;
    if (grid_.IsFlat(layout) && layout.elements() >= kStreamedElements) {
      program_.streams.push_back({operand.base, static_cast<uint8_t>(SizeOf(term.dtype))});
    }
    if (grid_.IsFlat(layout) && !at_risk) return operand;
    return AddLoad(FindBlockCopy(SizeOf(term.dtype)), term.immediate);
  }

  // Whether an input that may share the output's memory is read there after the term.
  bool MayClobber(const Layout& output, int32_t position) const {
    for (int32_t leaf = 0; leaf < std::ssize(expression_.terms); ++leaf) {
      const Term& term = expression_.terms[leaf];
      if (term.op == ScalarOp::kInput && places_[leaf].base != TileProgram::kScratch &&
          last_use_[leaf] > position && SizeOf(term.dtype) == SizeOf(output.dtype)) {
        return true;
      }
    }
    return false;
  }

  Place ResultPlace(int32_t position) {
    if (first_output_ && last_use_[position] == kMaxMapTerms) {
      const size_t operand = *first_output_ + (std::ranges::find(expression_.results, position) -
                                               expression_.results.begin());
      if (grid_.IsFlat(layouts_[operand]) && !MayClobber(layouts_[operand], position)) {
        return OperandPlace(operand);
      }
    }
    if (free_registers_.empty()) return NewRegister();
    const Place place = free_registers_.back();
    free_registers_.pop_back();
    return place;
  }

  void ReleaseIfDead(int32_t term, int32_t position) {
    if (last_use_[term] != position || Arity(expression_.terms[term].op) == 0) return;
    if (places_[term].base == TileProgram::kScratch && !IsUniform(places_[term]))
      free_registers_.push_back(places_[term]);
    last_use_[term] = -1;
  }

  void AddOp(int32_t position) {
    const Term& term = expression_.terms[position];
    if (chained_[position]) {
      AddLink(position);
    } else if (uniform_[position]) {
      TileProgram::Uniform uniform{FormulaOf(term)};
      for (int i = 0; i < Arity(term.op); ++i) {
        uniform.arguments[i] = places_[term.arguments[i]].offset / kMaxVectorBytes;
      }
      places_[position] = AddUniform(uniform, term.dtype);
      return;
    } else {
      AddStep(position);
    }
    for (const int32_t read : Arguments(term)) ReleaseIfDead(read, position);
  }

  ScalarFunction FormulaOf(const Term& term) const {
    return FindScalarFunction(term.op, expression_.terms[term.arguments[0]].dtype, term.dtype);
  }

  void AddStep(int32_t position) {
    StoreRunning();
    const Term& term = expression_.terms[position];
    const DType argument = expression_.terms[term.arguments[0]].dtype;
    Step step{.formula = FormulaOf(term),
              .argument_bytes = static_cast<uint8_t>(SizeOf(argument)),
              .result_bytes = static_cast<uint8_t>(SizeOf(term.dtype))};
    for (int i = 0; i < 3; ++i)
      step.arguments[i] = places_[term.arguments[i < Arity(term.op) ? i : 0]];
    ChooseFunction(term, argument, step);
    places_[position] = step.result = ResultPlace(position);
    program_.steps.push_back(std::move(step));
    ReleaseIfDead(position, position);
  }

  // Goes on from the running value if that is an argument, and stores it only if it is needed.
  void AddLink(int32_t position) {
    const auto& [op, dtype, arguments, immediate] = expression_.terms[position];
    const bool is_square = op == ScalarOp::kMul && arguments[0] == arguments[1];
    const bool takes_second = running_ == arguments[1] && LinkFor(op, false);
    const int32_t start = arguments[takes_second ? 1 : 0];
    const int64_t reads = std::ranges::count(Arguments(expression_.terms[position]), start);
    if (running_ != start || last_use_[start] != position || (reads > 1 && !is_square)) {
      const bool is_at_hand = running_ == start;
      StoreRunning();
      if (!is_at_hand) Append({Link::Op::kLoad, places_[start]});
    } else {
      last_use_[start] = -1;  // It has no register to release.
    }
    Append({is_square ? Link::Op::kSquare : LinkFor(op, !takes_second).value_or(Link::Op{}),
            places_[arguments[takes_second ? 0 : 1]], places_[arguments[2]]});
    running_ = position;
    program_.work += 1;
  }

  void Append(Link link) {
    if (program_.steps.empty() || program_.steps.back().links.empty()) {
      program_.steps.push_back({.function = FindChainStep()});
    }
    program_.steps.back().links.push_back(link);
  }

  void StoreRunning() {
    if (running_ < 0) return;
    const int32_t position = std::exchange(running_, -1);
    places_[position] = ResultPlace(position);
    Append({Link::Op::kStore, places_[position]});
    ReleaseIfDead(position, position);
  }

  void ChooseFunction(const Term& term, DType argument, Step& step) {
    step.function = FindArithmeticStep(term.op, argument, term.dtype);
    program_.work += 1;
    if (step.function != nullptr) return;
    step.function = FindTranscendentalStep(term.op, argument);
    program_.work += step.function != nullptr ? kTranscendentalWork : kScalarWork;
    if (step.function == nullptr) step.function = RunFormula;
  }

  void AddStore(size_t result) {
    const size_t operand = *first_output_ + result;
    const int bytes = SizeOf(layouts_[operand].dtype);
    const Place place = places_[expression_.results[result]];
    program_.work += bytes * kByteWork;
    if (place.base == OperandPlace(operand).base) return;
    program_.stores.push_back(MakeTransfer(FindBlockCopy(bytes), operand, place));
  }

  void SetResult() {
    const int32_t result = expression_.results[0];
    program_.result = places_[result];
    program_.work += 1;
    if (!IsUniform(program_.result)) return;
    const BlockCopy copy = FindBlockCopy(SizeOf(expression_.terms[result].dtype));
    const Place flat = NewRegister();
    program_.stores.push_back({copy, grid_.columns(), 1, flat, program_.result});
    program_.result = flat;
  }

  const Expression& expression_;
  const std::vector<Layout>& layouts_;
  const std::optional<size_t> first_output_;
  const TileGrid& grid_;
  std::array<int32_t, kMaxMapTerms> last_use_;
  const TermSet uniform_;
  const TermSet chained_;
  const int64_t register_bytes_;

  TileProgram program_;
  std::array<Place, kMaxMapTerms> places_;
  int64_t registers_ = 0;
  int32_t running_ = -1;  // The term that the last chain has computed, but not stored.
  absl::InlinedVector<Place, 16> free_registers_;
};

}  // namespace

int64_t TileCapacity(const Expression& expression) {
  // Leaves keep their registers, and any other term has one from its step to its last use.
  const std::array<int32_t, kMaxMapTerms> last_use = LastUses(expression);
  std::array<int64_t, kMaxMapTerms + 1> released{};
  int64_t leaves = 0;
  int64_t live = 0;
  int64_t peak = 1;
  for (size_t position = 0; position < expression.terms.size(); ++position) {
    const ScalarOp op = expression.terms[position].op;
    if (Arity(op) == 0) {
      leaves += op == ScalarOp::kConstant ? 0 : 1;
      continue;
    }
    peak = std::max(peak, ++live);
    ++released[last_use[position]];
    live -= released[position];
  }
  const int64_t fits = kTileBytes / ((leaves + peak) * WidestElement(expression));
  return std::clamp(fits / kShortestTile * kShortestTile, kShortestTile, kLongestTile);
}

// The registers fit, each with its extra vector, whether or not the tile is a shortest one.
static_assert(kTileBytes + (kMaxMapTerms + 1) * kMaxVectorBytes <= TileProgram::kRegisterBytes);
static_assert((kMaxMapTerms + 1) * (kShortestTile * 8 + kMaxVectorBytes) <=
              TileProgram::kRegisterBytes);

TileProgram CompileMap(const Expression& expression, const std::vector<Layout>& layouts, int inputs,
                       const TileGrid& grid) {
  return Compiler(expression, layouts, inputs, grid).Compile();
}

TileProgram CompileValues(const Expression& expression, const std::vector<Layout>& layouts,
                          const TileGrid& grid) {
  return Compiler(expression, layouts, std::nullopt, grid).Compile();
}

}  // namespace berth::cpu
