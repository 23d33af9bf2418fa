#include "core/frontends/tensorflow/ops/array/constant_sum.h"

#include <algorithm>
#include <map>
#include <utility>

namespace berth {
namespace {

constexpr int64_t kMaxTracedElements = 2 * kMaxRank;
constexpr int kMaxSteps = 64;

int64_t OffsetAt(const Access& access, int64_t position) {
  int64_t offset = access.offset;
  for (int axis = access.layout.rank(); axis-- > 0; position /= access.layout.shape[axis]) {
    offset += position % access.layout.shape[axis] * access.layout.strides[axis];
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

  void AddElement(const Access& access, int64_t position, int sign) {
    const Access element{access.value, OffsetAt(access, position), {access.layout.dtype}};
    if (const std::optional<HostTensor> constant = builder_.ConstantOf({&builder_, element})) {
      AddConstant(constant->IntegerAt(0), sign);
    } else if (!AddDefinition(element, sign)) {
      unknowns_[{element.value, element.offset}] += sign;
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

  // Adds what gave `element`: a linear formula, or an element of a part.
  bool AddDefinition(const Access& element, int sign) {
    const Operation* definition = builder_.DefinitionOf(element.value);
    if (++steps_ > kMaxSteps || definition == nullptr ||
        definition->results[0].layout.elements() > kMaxTracedElements) {
      return false;
    }
    if (const Map* map = definition->Launches<Map>()) {
      if (!std::ranges::all_of(map->expression.terms, IsLinear)) return false;
      AddTerm(*definition, map->expression.results[0], element.offset, sign);
      return true;
    }
    if (!definition->Is<Concatenation>() && !definition->Is<SliceUpdate>()) return false;
    const std::vector<Access> places = PlacementsOf(*definition);
    for (size_t part = 0; part < places.size(); ++part) {
      for (int64_t position = 0; position < places[part].layout.elements(); ++position) {
        if (OffsetAt(places[part], position) != element.offset) continue;
        AddElement(definition->operands[part], position, sign);
        return true;
      }
    }
    return false;
  }

  void AddTerm(const Operation& launch, int32_t index, int64_t position, int sign) {
    const Term& term = launch.Launches<Map>()->expression.terms[index];
    if (term.op == ScalarOp::kInput) {
      AddElement(launch.operands[term.immediate], position, sign);
    } else if (term.op == ScalarOp::kConstant) {
      AddConstant(term.immediate, sign);
    } else {
      AddTerm(launch, term.arguments[0], position, sign);
      AddTerm(launch, term.arguments[1], position, term.op == ScalarOp::kSub ? -sign : sign);
    }
  }

  Builder& builder_;
  uint64_t total_ = 0;  // Wraps around, as the formulas do.
  std::map<std::pair<ValueId, int64_t>, int> unknowns_;
  int steps_ = 0;
};

}  // namespace

std::optional<int64_t> ConstantSum(absl::Span<const Value> scalars) {
  LinearSum sum(scalars.front().builder());
  for (const Value& scalar : scalars) {
    if (!IsInteger(scalar.dtype()) || !scalar.builder().status().ok()) return std::nullopt;
    sum.AddElement(scalar.access(), 0, 1);
  }
  return sum.Total(scalars.front().dtype());
}

}  // namespace berth
