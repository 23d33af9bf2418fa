#include "core/ir/builder/padding.h"

#include "core/base/status.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status Shorten(int axis, HostCall& call) {
  const int64_t size = call.tensor(1).IntegerAt(0);
  if (auto* tensor = std::get_if<DeviceTensor>(&call.arguments[0])) {
    tensor->shape[axis] = size;
    call.results[0] = std::move(*tensor);
    return absl::OkStatus();
  }
  const auto whole = std::make_shared<HostTensor>(call.tensor(0));
  Shape shape = whole->shape();
  shape[axis] = size;
  call.results[0] = HostTensor::Wrap(whole->dtype(), std::move(shape), whole->data(), whole);
  return absl::OkStatus();
}

}  // namespace

bool IsWorthPadding(DType dtype, const Shape& bound) {
  return (IsNumeric(dtype) || dtype == DType::kBool) && !bound.empty() && bound[0] > 1 &&
         NumElements(bound) > 0 && NumElements(bound) <= kMostPaddedElements;
}

bool HaveSameRows(const Value& a, const Value& b) {
  return a.rows() != nullptr && b.rows() != nullptr && a.rows()->access() == b.rows()->access();
}

Value FillPadding(const Value& padded, const Value& fill) {
  return Select(Iota(padded.builder(), DType::kInt32, padded.shape()) < *padded.rows(), padded,
                fill);
}

Value Shortened(const Value& x, int axis, const Value& size, Builder::Side side) {
  Builder& builder = x.builder();
  return builder.Emit({"trim", std::bind_front(Shorten, axis), /*pure=*/true},
                      {builder.Boxed(x, side), size}, {Type::OpenTensor(x.dtype())})[0];
}

Value Trim(const Value& padded, Builder::Side side) {
  return Shortened(padded, 0, *padded.rows(), side);
}

Value PaddedTruePositions(const Value& mask) {
  Builder& builder = mask.builder();
  const Value flags = Flatten(Cast(mask, DType::kBool));
  const Value counts = Accumulate(Combiner::kSum, Cast(flags, DType::kInt32), 0);
  return ScatterRows(builder.Zeros(DType::kInt64, flags.shape()), Select(flags, counts - 1, -1),
                     Iota(builder, DType::kInt64, flags.shape()), Combiner::kReplace)
      .WithRows(Pick(counts, 0, flags.dim(0) - 1));
}

// The bound is spelled in the module, as a least of two, which changes nothing.
Value CountRows(const Value& padded, DType dtype) {
  Expression least;
  const int32_t rows = least.Add({ScalarOp::kInput, DType::kInt32});
  const int32_t bound =
      least.Add({ScalarOp::kConstant, DType::kInt32, {}, static_cast<uint64_t>(padded.dim(0))});
  least.results = {least.Add(
      {ScalarOp::kCast, dtype, {least.Add({ScalarOp::kMin, DType::kInt32, {rows, bound}})}})};
  return padded.builder().Apply(Map{std::move(least)}, {*padded.rows()}, dtype, {});
}

std::optional<BoundedCount> BoundOf(const Value& count) {
  if (!count.is_tensor() || count.elements() != 1) return std::nullopt;
  Builder& builder = count.builder();
  const Operation* definition = builder.DefinitionOf(count.access().value);
  if (definition != nullptr && definition->Is<Concatenation>() && count.access().offset == 0) {
    definition = builder.DefinitionOf(definition->operands[0].value);
  }
  const Map* map = definition == nullptr ? nullptr : definition->Launches<Map>();
  constexpr std::array kSpelling = {ScalarOp::kInput, ScalarOp::kConstant, ScalarOp::kMin,
                                    ScalarOp::kCast};
  if (map == nullptr || definition->results[0].layout.rank() != 0 ||
      !std::ranges::equal(map->expression.terms, kSpelling, {}, &Term::op) ||
      map->expression.terms[1].dtype != DType::kInt32 || map->expression.terms[1].immediate < 2 ||
      map->expression.terms[1].immediate > kMostPaddedElements) {
    return std::nullopt;
  }
  return BoundedCount{{&builder, definition->operands[0]},
                      static_cast<int64_t>(map->expression.terms[1].immediate)};
}

}  // namespace berth
