#include "core/ops/array/constant_sum.h"

#include <algorithm>
#include <map>
#include <utility>

namespace berth {
namespace {

constexpr int64_t kMaxTracedElements = 2 * kMaxRank;
constexpr int kMaxSteps = 64;

int64_t OffsetAt(const View& view, int64_t position) {
  int64_t offset = view.offset;
  for (int axis = view.layout.rank(); axis-- > 0; position /= view.layout.shape[axis]) {
    offset += position % view.layout.shape[axis] * view.layout.strides[axis];
  }
  return offset;
}

bool IsLinear(const Term& term) {
  using enum ScalarOp;
  return (term.dtype == DType::kInt32 || term.dtype == DType::kInt64) &&
         (term.op == kInput || term.op == kConstant || term.op == kAdd || term.op == kSub);
}

// A constant plus multiples of elements that are not known.
class LinearSum {
 public:
  explicit LinearSum(Builder& builder) : builder_(builder) {}

  void AddElement(const View& view, int64_t position, int sign) {
    const View element{view.buffer, OffsetAt(view, position), {view.layout.dtype}};
    if (const std::optional<HostTensor> constant = builder_.ConstantOf({&builder_, element})) {
      AddConstant(constant->IntegerAt(0), sign);
    } else if (!AddDefinition(element, sign)) {
      unknowns_[{element.buffer, element.offset}] += sign;
    }
  }

  std::optional<int64_t> Total(DType dtype) const {
    if (std::ranges::any_of(unknowns_, [](const auto& entry) { return entry.second != 0; })) {
      return std::nullopt;
    }
    return dtype == DType::kInt32 ? static_cast<int32_t>(total_) : static_cast<int64_t>(total_);
  }

 private:
  void AddConstant(uint64_t value, int sign) { total_ += sign > 0 ? value : -value; }

  // Adds the formula that gave `element`, if that is linear.
  bool AddDefinition(const View& element, int sign) {
    const absl::Span<const Instruction> launches = builder_.DefinitionOf(element.buffer);
    if (++steps_ > kMaxSteps) return false;
    for (auto launch = launches.rbegin(); launch != launches.rend(); ++launch) {
      if (!IsTraceable(*launch, element.layout.dtype)) return false;
      const Expression& formula = launch->Launches<Map>()->expression;
      for (int64_t position = 0; position < launch->outputs[0].layout.elements(); ++position) {
        if (OffsetAt(launch->outputs[0], position) != element.offset) continue;
        if (!std::ranges::all_of(launch->inputs, [&](const View& x) { return IsFixed(x); })) {
          return false;
        }
        AddTerm(*launch, formula.results[0], position, sign);
        return true;
      }
    }
    return false;
  }

  static bool IsTraceable(const Instruction& launch, DType dtype) {
    const Map* map = launch.Launches<Map>();
    return map != nullptr && std::ranges::all_of(map->expression.terms, IsLinear) &&
           launch.outputs.size() == 1 && launch.outputs[0].layout.dtype == dtype &&
           launch.outputs[0].layout.elements() <= kMaxTracedElements;
  }

  // Whether two reads of the buffer are sure to see the same value.
  bool IsFixed(const View& view) const {
    const BufferSpec::Kind kind = builder_.program().buffers[view.buffer].kind;
    return kind == BufferSpec::Kind::kConstant || kind == BufferSpec::Kind::kUnboxed ||
           !builder_.DefinitionOf(view.buffer).empty();
  }

  void AddTerm(const Instruction& launch, int32_t index, int64_t position, int sign) {
    const Term& term = launch.Launches<Map>()->expression.terms[index];
    if (term.op == ScalarOp::kInput) {
      AddElement(launch.inputs[term.immediate], position, sign);
    } else if (term.op == ScalarOp::kConstant) {
      AddConstant(term.immediate, sign);
    } else {
      AddTerm(launch, term.arguments[0], position, sign);
      AddTerm(launch, term.arguments[1], position, term.op == ScalarOp::kSub ? -sign : sign);
    }
  }

  Builder& builder_;
  uint64_t total_ = 0;  // Wraps around, as the formulas do.
  std::map<std::pair<BufferId, int64_t>, int> unknowns_;
  int steps_ = 0;
};

}  // namespace

std::optional<int64_t> ConstantSum(absl::Span<const Value> scalars) {
  LinearSum sum(scalars.front().builder());
  for (const Value& scalar : scalars) {
    if (!IsInteger(scalar.dtype()) || !scalar.builder().status().ok()) return std::nullopt;
    sum.AddElement(scalar.view(), 0, 1);
  }
  return sum.Total(scalars.front().dtype());
}

}  // namespace berth
