#include "core/frontends/torch/ops/aten_op.h"

#include <algorithm>

#include "absl/strings/str_split.h"

namespace berth {
namespace {

constexpr int64_t kLargestConstant = int64_t{1} << 31;
constexpr int64_t kLargestWindowEntry = 1 << 20;

int CategoryOf(DType dtype) { return IsFloat(dtype) ? 2 : IsInteger(dtype) ? 1 : 0; }

DType Promoted(DType a, DType b) {
  if (a == b) return a;
  if (CategoryOf(a) != CategoryOf(b)) return CategoryOf(a) > CategoryOf(b) ? a : b;
  if (SizeOf(a) != SizeOf(b)) return SizeOf(a) > SizeOf(b) ? a : b;
  return IsFloat(a) ? DType::kFloat32 : DType::kInt64;
}

}  // namespace

const AtenArgument* AtenOp::Find(std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &AtenArgument::name);
  return found == arguments_.end() ? nullptr : &*found;
}

bool AtenOp::Require(bool holds, std::string_view fault) const {
  if (!holds) builder_.Fail(InvalidArgument(fault));
  return ok();
}

Value AtenOp::Tensor(std::string_view name) const {
  const AtenArgument* argument = Find(name);
  if (argument != nullptr && argument->tensors.size() == 1) return argument->tensors[0];
  return As(name, argument != nullptr && argument->is_real ? DType::kFloat64 : DType::kInt64);
}

std::vector<Value> AtenOp::Tensors(std::string_view name) const {
  const AtenArgument* argument = Find(name);
  return argument == nullptr ? std::vector<Value>() : argument->tensors;
}

Value AtenOp::As(std::string_view name, DType dtype) const {
  if (const AtenArgument* x = Find(name)) {
    if (x->parameter >= 0) return parameters_.Number(x->is_real, x->parameter, dtype);
    if (x->tensors.size() == 1) return Cast(x->tensors[0], dtype);
    if (x->integers.size() == 1) return builder_.Integer(dtype, x->integers[0]);
    if (x->reals.size() == 1) return Cast(builder_.Scalar(DType::kFloat64, x->reals[0]), dtype);
  }
  return builder_.Fail(InvalidArgument("`", name, "` must be a tensor or a number"));
}

Value AtenOp::WideOr(std::string_view name, double absent) const {
  return Has(name) ? Wide(name) : builder_.Scalar(wide(), absent);
}

DType AtenOp::CommonType(std::string_view a, std::string_view b) const {
  // Within a category, a tensor with axes outranks one without, and that a number.
  const auto standing = [this](std::string_view name) -> std::pair<int, DType> {
    const AtenArgument* x = Find(name);
    if (x == nullptr || x->tensors.empty()) {
      return {0, x != nullptr && x->is_real ? DType::kFloat32 : DType::kInt64};
    }
    return {x->tensors[0].rank() == 0 ? 1 : 2, x->tensors[0].dtype()};
  };
  const auto [low, high] = std::minmax({standing(a), standing(b)});
  if (low.first == high.first) return Promoted(low.second, high.second);
  return CategoryOf(low.second) > CategoryOf(high.second) ? low.second : high.second;
}

Dims AtenOp::Ints(std::string_view name) const {
  const AtenArgument* argument = Find(name);
  if (argument == nullptr) return {};
  const auto is_small = [](int64_t n) { return n >= -kLargestConstant && n <= kLargestConstant; };
  if (argument->parameter < 0 && std::ranges::all_of(argument->integers, is_small)) {
    return argument->integers;
  }
  builder_.Fail(InvalidArgument("`", name, "` must be constant, and at most 2^31 in size"));
  return {};
}

int64_t AtenOp::Int(std::string_view name, int64_t absent) const {
  const Dims integers = Ints(name);
  return integers.empty() ? absent : integers[0];
}

std::vector<double> AtenOp::Reals(std::string_view name) const {
  const AtenArgument* argument = Find(name);
  return argument == nullptr ? std::vector<double>() : argument->reals;
}

std::optional<double> AtenOp::Constant(std::string_view name) const {
  const AtenArgument* x = Find(name);
  if (x != nullptr && x->reals.size() == 1) return x->reals[0];
  if (x != nullptr && x->integers.size() == 1) return static_cast<double>(x->integers[0]);
  return std::nullopt;
}

std::string_view AtenOp::Text(std::string_view name) const {
  const AtenArgument* argument = Find(name);
  return argument == nullptr ? "" : argument->text;
}

Dims AtenOp::IntsFor(std::string_view name, int count, int64_t least) const {
  Dims integers = Ints(name);
  if (integers.size() <= 1) integers = Dims(count, integers.empty() ? least : integers[0]);
  const auto fits = [least](int64_t n) { return n >= least && n <= kLargestWindowEntry; };
  if (std::ssize(integers) == count && std::ranges::all_of(integers, fits)) return integers;
  builder_.Fail(InvalidArgument("`", name, "` must be ", count, " numbers from ", least, " to ",
                                kLargestWindowEntry, ", but is ", ShapeString(integers)));
  integers.assign(count, least);
  return integers;
}

int64_t AtenOp::Axis(std::string_view name, int rank) const {
  const int64_t axis = Int(name);
  rank = std::max(rank, 1);
  return Require(axis >= -rank && axis < rank, "a dimension is out of range") ? (axis + rank) % rank
                                                                              : 0;
}

Dims AtenOp::Axes(std::string_view name, int rank) const {
  Dims axes = Ints(name);
  if (axes.empty() || rank == 0) return AxisRange(0, rank);
  for (int64_t& axis : axes) {
    if (!Require(axis >= -rank && axis < rank, "a dimension is out of range")) return {};
    axis = (axis + rank) % rank;
  }
  std::ranges::sort(axes);
  return Require(std::ranges::adjacent_find(axes) == axes.end(), "a dimension appears twice")
             ? axes
             : Dims();
}

const Layout& AtenOp::result(size_t i) const {
  static const Layout* const none = new Layout();
  return i < results_.size() ? results_[i] : *none;
}

DType AtenOp::wide() const {
  const auto first = std::ranges::find_if(
      results_, [](const Layout& layout) { return layout.dtype != DType::kInvalid; });
  if (first == results_.end()) return DType::kFloat32;
  return first->dtype == DType::kBool ? DType::kInt32 : ComputeType(first->dtype);
}

Value AtenOp::RandomKey() const {
  const AtenArgument* seed = Find("seed");
  const AtenArgument* offset = Find("offset");
  const auto is_given = [](const AtenArgument* x) {
    return x != nullptr && x->parameter >= 0 && !x->is_real;
  };
  if (!Require(is_given(seed) && is_given(offset), "`seed` and `offset` must be parameters")) {
    return builder_.Invalid();
  }
  return parameters_.RandomKey(seed->parameter, offset->parameter);
}

void AtenOp::Check(const Value& integers, int64_t low, int64_t high,
                   std::function<absl::Status(int64_t)> explain) const {
  RequireInRange(integers, low, high,
                 [explain = std::move(explain), note = on_failure_](int64_t, int64_t value) {
                   note();
                   return explain(value);
                 });
}

Value AtenOp::Checked(const Value& indices, int64_t size, bool wraps) const {
  Require(IsInteger(indices.dtype()), "indices must be integers");
  const Value longs = Cast(indices, DType::kInt64);
  Check(longs, wraps ? -size : 0, size, [size](int64_t index) {
    return OutOfRange("index ", index, " is out of bounds for a dimension with size ", size);
  });
  return wraps ? Select(longs < 0, longs + size, longs) : longs;
}

Dims AtenOp::TurnToMemoryOrder() {
  const Shape shape = result().shape;
  Dims order = AxisRange(0, std::ssize(shape));
  const auto leads = [&](const AtenArgument& argument) {
    if (argument.tensors.size() != 1 || argument.tensors[0].shape() != shape) return false;
    const Dims& strides = argument.tensors[0].access().layout.strides;
    return std::ranges::all_of(order, [&](int64_t i) { return shape[i] == 1 || strides[i] != 0; });
  };
  const auto lead = std::ranges::find_if(arguments_, leads);
  if (lead == arguments_.end() || lead->tensors[0].access().layout.IsDense()) return order;
  order = MemoryOrder(lead->tensors[0].access().layout);
  for (AtenArgument& argument : arguments_) {
    for (Value& tensor : argument.tensors) {
      if (tensor.rank() > 0) tensor = Transpose(BroadcastTo(tensor, shape), order);
    }
  }
  return order;
}

void AtenTable::AddSeveral(std::string_view overloads, const Lowering& lowering) {
  for (const std::string_view name : absl::StrSplit(overloads, ' ')) {
    lowerings_.emplace(name, lowering);
  }
}

void AtenTable::Add(std::string_view overloads, SingleLowering lowering) {
  AddSeveral(overloads,
             [lower = std::move(lowering)](AtenOp& op) { return AtenResults{lower(op)}; });
}

void AtenTable::AddPointwise(std::string_view overloads, SingleLowering lowering) {
  Add(overloads, [lower = std::move(lowering)](AtenOp& op) {
    const Dims order = op.TurnToMemoryOrder();
    Shape turned;
    for (const int64_t axis : order) turned.push_back(op.result().shape[axis]);
    return Transpose(BroadcastTo(Cast(lower(op), op.result().dtype), turned),
                     InversePermutation(order));
  });
}

const AtenTable::Lowering* AtenTable::Find(std::string_view overload) const {
  const auto found = lowerings_.find(overload);
  return found == lowerings_.end() ? nullptr : &found->second;
}

std::vector<std::string> AtenTable::Names() const {
  std::vector<std::string> names;
  names.reserve(lowerings_.size());
  for (const auto& [name, lowering] : lowerings_) names.push_back(name);
  return names;
}

Dims InversePermutation(const Dims& axes) {
  Dims inverse(axes.size());
  for (int64_t i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return inverse;
}

}  // namespace berth
