#include "core/compiler/passes/row_group.h"

#include <algorithm>
#include <numeric>

#include "core/compiler/passes/reindex.h"
#include "core/compiler/passes/rewriting.h"
#include "core/ir/row_layouts.h"

namespace berth {
namespace {

constexpr ValueId kCombined = -1;

// Less than this stays in the nearest cache from one launch to the next.
constexpr int64_t kLeastElements = 8192;

// A row is passed over several times only if it is at most this long. A GPU has one block for it,
// so long ones must be many.
constexpr int64_t kLongestRow = 32768;
constexpr int64_t kLongestLoneRow = 4096;
constexpr int64_t kManyRows = 16;

template <typename AnyOperation>
auto AccessesOf(AnyOperation& operation) {
  std::vector<decltype(operation.results.data())> accesses;
  accesses.reserve(operation.results.size() + operation.operands.size());
  for (auto& access : operation.results) accesses.push_back(&access);
  for (auto& access : operation.operands) accesses.push_back(&access);
  return accesses;
}

bool IsFull(const Access& access) { return std::ranges::count(access.layout.strides, 0) == 0; }

// The axes along which `layout` moves, in the order of memory.
Dims MovingAxes(const Layout& layout) {
  Dims axes = MemoryOrder(layout);
  axes.erase(std::remove_if(axes.begin(), axes.end(),
                            [&](int64_t axis) { return layout.strides[axis] == 0; }),
             axes.end());
  return axes;
}

// How the totals lie.
const Layout& RowsOf(const Operation& code) {
  return std::ranges::find(code.results, kCombined, &Access::value)->layout;
}

// The operation in the form of RowGroup::code_, without axes of size 1, if a MapRows can do it.
std::optional<Operation> AsMap(const Module& module, const Operation& operation) {
  const Reduce* reduce = operation.Launches<Reduce>();
  if ((reduce == nullptr && operation.Launches<Map>() == nullptr) ||
      module.values[operation.results[0].value].on_host) {
    return std::nullopt;
  }
  const Expression& expression = *FormulaOf(std::get<Launch>(operation.kind).primitive);
  if (std::ranges::any_of(expression.terms, [](const Term& term) {
        return term.op == ScalarOp::kIndex || term.dtype == DType::kString || IsComplex(term.dtype);
      })) {
    return std::nullopt;
  }
  Operation map = {Launch{Map{expression}}, operation.operands, operation.results,
                   operation.origin};
  if (reduce != nullptr) {
    if (operation.results[0].layout.dtype != DType::kFloat32 ||
        reduce->combiner == Combiner::kProduct) {
      return std::nullopt;
    }
    const Shape& shape = operation.operands[0].layout.shape;
    Layout rows = OneForEachRow(DType::kFloat32, shape, reduce->axes);
    if (DistinctElements(rows) == rows.elements()) return std::nullopt;
    map.results = {{kCombined, 0, std::move(rows)}};
  }
  Dims axes;
  for (int axis = 0; axis < map.results[0].layout.rank(); ++axis) {
    if (map.results[0].layout.shape[axis] > 1) axes.push_back(axis);
  }
  for (Access* access : AccessesOf(map)) access->layout = Permuted(access->layout, axes);
  return map;
}

}  // namespace

std::optional<RowGroup> RowGroup::StartAt(const Module& module, const Operation& operation) {
  const Reduce* reduce = operation.Launches<Reduce>();
  if (reduce == nullptr || operation.operands[0].layout.elements() < kLeastElements) {
    return std::nullopt;
  }
  std::optional<Operation> code = AsMap(module, operation);
  if (!code) return std::nullopt;
  RowGroup group(module);
  group.code_ = *std::move(code);
  group.totals_ = {{operation.results[0].value, reduce->combiner}};
  // Only sums are taken in parts.
  if (reduce->combiner != Combiner::kSum && !group.KeepsRowsInCache()) return std::nullopt;
  return group;
}

bool RowGroup::Defines(ValueId value) const {
  return std::ranges::count(totals_, value, &Total::value) > 0 ||
         std::ranges::count(code_.results, value, &Access::value) > 0;
}

// Brings the two to one index space, in which they agree on a tensor that both pass over.
bool RowGroup::Align(Operation& other, Operation& code) const {
  for (const Access* theirs : AccessesOf(other)) {
    for (const Access* ours : AccessesOf(code)) {
      if (ours->value != theirs->value || ours->value == kCombined || !IsFull(*ours)) continue;
      if (std::optional<Operation> moved = Reindex(*module_, other, *theirs, *ours)) {
        other = *std::move(moved);
        return true;
      }
      if (std::optional<Operation> moved = Reindex(*module_, code, *ours, *theirs)) {
        code = *std::move(moved);
        return true;
      }
    }
  }
  return false;
}

// A Map on what the group has one of for each row, repeated along the rows.
std::optional<Operation> RowGroup::OverRows(const Operation& map) const {
  const Layout& rows = RowsOf(code_);
  const Dims kept = MovingAxes(rows);
  const auto operand =
      std::ranges::find_if(map.operands, [&](const Access& each) { return Defines(each.value); });
  if (operand == map.operands.end()) return std::nullopt;
  Access by_row = {operand->value, 0, Permuted(rows, kept)};
  by_row.layout.dtype = operand->layout.dtype;
  std::optional<Operation> moved = Reindex(*module_, map, *operand, by_row);
  if (!moved || !std::ranges::all_of(moved->results,
                                     [](const Access& each) { return each.layout.IsDense(); })) {
    return std::nullopt;
  }
  for (Access* access : AccessesOf(*moved)) {
    Dims strides(rows.rank());
    for (size_t i = 0; i < kept.size(); ++i) strides[kept[i]] = access->layout.strides[i];
    access->layout = {access->layout.dtype, rows.shape, std::move(strides)};
  }
  return moved;
}

// Whether the reader takes the results of `code` only at the positions where they are made.
bool RowGroup::ReadsInStep(const Operation& reader, const Operation& code) const {
  return std::ranges::all_of(reader.operands, [&](const Access& operand) {
    const auto made = std::ranges::find(code.results, operand.value, &Access::value);
    if (made != code.results.end()) return *made == operand;
    return std::ranges::count(totals_, operand.value, &Total::value) == 0 ||
           operand.layout == RowsOf(code);
  });
}

bool RowGroup::ReadsTotals(const Operation& reader) const {
  return std::ranges::any_of(reader.operands, [&](const Access& operand) {
    return Defines(operand.value) && !IsFull(operand);
  });
}

// Whether each row lies in one piece, and is short enough to be passed over again.
bool RowGroup::KeepsRowsInCache() const {
  const Layout& rows = RowsOf(code_);
  const auto full = std::ranges::find_if(code_.operands, IsFull);
  if (full == code_.operands.end() || rows.strides[MemoryOrder(full->layout).back()] != 0) {
    return false;
  }
  const int64_t count = DistinctElements(rows);
  return rows.elements() / count <= (count >= kManyRows ? kLongestRow : kLongestLoneRow);
}

bool RowGroup::Adopt(Operation joined, size_t totals) {
  TidyExpression(joined);
  // At worst, each total is also an output.
  if (joined.operands.size() + joined.results.size() + 2 * totals > kMaxMapOperands ||
      ExpressionOf(joined)->terms.size() + totals > kMaxMapTerms) {
    return false;
  }
  code_ = std::move(joined);
  return true;
}

bool RowGroup::Prepend(const Operation& operation) {
  std::optional<Operation> map = AsMap(*module_, operation);
  if (!map || operation.Launches<Map>() == nullptr ||
      std::ranges::none_of(map->results, [&](const Access& result) {
        return std::ranges::count(code_.operands, result.value, &Access::value) > 0;
      })) {
    return false;
  }
  Operation code = code_;
  if (!Align(*map, code) || !ReadsInStep(code, *map) ||
      !Adopt(Splice(*map, std::move(code)), totals_.size())) {
    return false;
  }
  ++passes_;
  return true;
}

bool RowGroup::Append(const Operation& operation) {
  std::optional<Operation> next = AsMap(*module_, operation);
  if (!next) return false;
  const Reduce* reduce = operation.Launches<Reduce>();
  Operation code = code_;
  const bool is_pass = next->results[0].layout.elements() == RowsOf(code).elements();
  if (is_pass) {
    if (!Align(*next, code)) return false;
    const bool needs_whole_rows =
        ReadsTotals(*next) || (reduce != nullptr && reduce->combiner != Combiner::kSum);
    if (needs_whole_rows && !KeepsRowsInCache()) return false;
    if (reduce != nullptr && RowsOf(*next) != RowsOf(code)) return false;
  } else {
    next = reduce == nullptr ? OverRows(*next) : std::nullopt;
  }
  if (!next || !ReadsInStep(*next, code)) return false;
  if (!is_pass) next->origin = code.origin;
  if (!Adopt(Splice(code, *std::move(next)), totals_.size() + (reduce != nullptr ? 1 : 0))) {
    return false;
  }
  if (reduce != nullptr) totals_.push_back({operation.results[0].value, reduce->combiner});
  passes_ += is_pass ? 1 : 0;
  return true;
}

std::optional<Operation> RowGroup::Finish(absl::FunctionRef<bool(ValueId)> is_needed) && {
  const Layout rows = RowsOf(code_);
  const Dims kept = MovingAxes(rows);
  Dims order = kept;
  for (int axis = 0; axis < rows.rank(); ++axis) {
    if (rows.strides[axis] == 0) order.push_back(axis);
  }
  const auto total_number = [&](ValueId value) -> size_t {
    return std::ranges::find(totals_, value, &Total::value) - totals_.begin();
  };

  Operation launch = {.kind = Launch{}, .origin = code_.origin};
  std::vector<size_t> input_numbers;
  for (const Access& operand : code_.operands) {
    input_numbers.push_back(launch.operands.size());
    if (total_number(operand.value) < totals_.size()) continue;
    launch.operands.push_back({operand.value, operand.offset, Permuted(operand.layout, order)});
  }
  const Expression& joined = *ExpressionOf(code_);
  MapRows map = {{joined.terms, {}}, {}, static_cast<int>(order.size() - kept.size())};
  for (Term& term : map.expression.terms) {
    if (term.op != ScalarOp::kInput) continue;
    const size_t total = total_number(code_.operands[term.immediate].value);
    term.immediate =
        total < totals_.size() ? launch.operands.size() + total : input_numbers[term.immediate];
  }

  std::vector<int32_t> outputs;
  for (size_t i = 0; i < code_.results.size(); ++i) {
    const Access& result = code_.results[i];
    if (result.value == kCombined) {
      map.expression.results.push_back(joined.results[i]);
    } else if (is_needed(result.value)) {
      outputs.push_back(joined.results[i]);
      launch.results.push_back(
          {result.value, 0, Permuted(result.layout, IsFull(result) ? order : kept)});
    }
  }
  for (size_t i = 0; i < totals_.size(); ++i) {
    map.combiners.push_back(totals_[i].combiner);
    if (!is_needed(totals_[i].value)) continue;
    outputs.push_back(
        map.expression.Add({ScalarOp::kInput, DType::kFloat32, {}, launch.operands.size() + i}));
    launch.results.push_back({totals_[i].value, 0, Permuted(rows, kept)});
  }
  if (outputs.empty() || launch.operands.empty()) return std::nullopt;
  map.expression.results.insert(map.expression.results.end(), outputs.begin(), outputs.end());
  launch.kind = Launch{std::move(map)};
  return launch;
}

}  // namespace berth
