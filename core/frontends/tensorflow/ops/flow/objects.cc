#include "core/frontends/tensorflow/ops/flow/objects.h"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

bool IsGap(const Datum& datum) { return std::holds_alternative<std::monostate>(datum); }

Type WithoutConstants(Type type) {
  type.constant = {};
  for (Type& part : type.parts) part = WithoutConstants(std::move(part));
  return type;
}

absl::StatusOr<Datum> ZerosLike(const Datum& datum, StepServices& step) {
  if (const Shape* shape = ShapeIn(datum)) return ZerosOnDevice(DTypeIn(datum), *shape, step);
  if (const auto list = ObjectIn<List>(datum)) {
    // Gaps cost nothing to make or to add.
    auto zeros = std::make_shared<List>(*list);
    for (const auto& [index, element] : list->elements.written()) {
      const Shape* shape = ShapeIn(element);
      if (shape != nullptr && !zeros->zeros_shape) zeros->zeros_shape = *shape;
      const bool becomes_gap = shape != nullptr && *shape == zeros->zeros_shape;
      BERTH_ASSIGN_OR_RETURN(Datum zero, becomes_gap ? Datum() : ZerosLike(element, step));
      zeros->elements.Set(index, std::move(zero));
    }
    return zeros;
  }
  const auto optional = ObjectIn<Optional>(datum);
  if (optional == nullptr || !optional->values) return datum;
  std::vector<Datum> zeros;
  for (const Datum& value : *optional->values) {
    BERTH_ASSIGN_OR_RETURN(zeros.emplace_back(), ZerosLike(value, step));
  }
  return std::make_shared<Optional>(std::move(zeros));
}

absl::StatusOr<Datum> Add(Datum a, Datum b, StepServices& step);

absl::Status RequireEqualLengths(size_t a, size_t b) {
  return a == b ? absl::OkStatus()
                : InvalidArgument("Trying to add two lists of tensors with different lengths: ", a,
                                  " and ", b);
}

// Takes time only for what is written in the emptier one.
absl::StatusOr<Datum> AddLists(std::shared_ptr<List> a, std::shared_ptr<List> b,
                               StepServices& step) {
  BERTH_RETURN_IF_ERROR(RequireEqualLengths(a->elements.size(), b->elements.size()));
  if (a->elements.written_count() < b->elements.written_count()) std::swap(a, b);
  if (a.use_count() > 1) a = std::make_shared<List>(*a);
  if (!a->zeros_shape) a->zeros_shape = b->zeros_shape;
  for (const auto& [index, addend] : b->elements.written()) {
    BERTH_ASSIGN_OR_RETURN(Datum sum, Add(a->elements.Take(index), addend, step));
    a->elements.Set(index, std::move(sum));
  }
  return a;
}

absl::StatusOr<Datum> Add(Datum a, Datum b, StepServices& step) {
  if (IsGap(a) || IsGap(b)) return IsGap(a) ? std::move(b) : std::move(a);
  if (ShapeIn(a) != nullptr) return step.Add(a, b);
  if (auto left = ObjectIn<List>(a), right = ObjectIn<List>(b); left && right) {
    a = b = {};
    return AddLists(std::move(left), std::move(right), step);
  }
  const auto first = ObjectIn<Optional>(a);
  const auto second = ObjectIn<Optional>(b);
  if (first == nullptr || second == nullptr) return InvalidArgument("these values cannot be added");
  if (!first->values || !second->values) return first->values ? a : b;
  std::vector<Datum> sums = *first->values;
  BERTH_RETURN_IF_ERROR(RequireEqualLengths(sums.size(), second->values->size()));
  for (size_t i = 0; i < sums.size(); ++i) {
    BERTH_ASSIGN_OR_RETURN(sums[i], Add(std::move(sums[i]), (*second->values)[i], step));
  }
  return std::make_shared<Optional>(std::move(sums));
}

}  // namespace

Type List::type() const {
  Type type = ListType(dtype, element_shape, std::ssize(elements));
  if (zeros_shape) type.parts[0] = Type::Tensor(dtype, *zeros_shape);
  for (const auto& [index, element] : elements.written())
    type.parts[0] = Join(type.parts[0], Type::Of(element));
  return type;
}

std::shared_ptr<Sequence> List::ForWriting(std::shared_ptr<Sequence> self) const {
  return self.use_count() == 1 ? self : std::make_shared<List>(*this);
}

std::optional<Shape> List::GapShape(int64_t index) const {
  return zeros_shape ? zeros_shape : Sequence::GapShape(index);
}

Type Optional::type() const {
  Type type{Type::Kind::kOptional};
  for (const Datum& value : values.value_or(std::vector<Datum>()))
    type.parts.push_back(Type::Of(value));
  return type;
}

Value ZerosLikeObject(const Value& object) {
  Builder& builder = object.builder();
  const auto zeros = [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(call.results[0], ZerosLike(call.arguments[0], call.step));
    return absl::OkStatus();
  };
  return builder.Emit({"zeros like", zeros, /*pure=*/true}, {object},
                      {WithoutConstants(builder.TypeOf(object))})[0];
}

Value AddObjects(absl::Span<const Value> objects) {
  Builder& builder = objects.front().builder();
  Type type;
  for (const Value& object : objects) type = Join(type, WithoutConstants(builder.TypeOf(object)));
  const auto add = [](HostCall& call) -> absl::Status {
    Datum& sum = call.results[0];
    for (Datum& addend : call.arguments) {
      BERTH_ASSIGN_OR_RETURN(sum, Add(std::move(sum), std::exchange(addend, {}), call.step));
    }
    return absl::OkStatus();
  };
  return builder.Emit({"add", add, /*pure=*/true}, objects, {type})[0];
}

}  // namespace berth
