#include "core/frontends/tensorflow/specializer/stretch.h"

#include <algorithm>

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/ir/builder/padding.h"

namespace berth {
namespace {

// A stretch starts once each variable has grown for the equal of so many iterations.
constexpr int64_t kLeastAge = 8;

// It then takes them half as far again, or an eighth if they are large.
constexpr int64_t kLeastIterations = 16;
constexpr int64_t kLargeBytes = int64_t{16} << 20;

// Appends `count` zeros to the first axis.
Value WithRoom(const Value& x, int64_t count) {
  Dims after(x.rank());
  after[0] = count;
  return Pad(x, Dims(x.rank()), after, x.builder().Scalar(x.dtype(), 0));
}

}  // namespace

std::optional<Stretch> Stretch::Plan(Builder& builder, absl::Span<const Value> before,
                                     absl::Span<const Value> after) {
  Stretch stretch;
  stretch.builder_ = &builder;
  int64_t age = INT64_MAX;
  int64_t bytes = 0;
  for (size_t i = 0; i < after.size(); ++i) {
    Variable& variable = stretch.variables_.emplace_back();
    const Value& x = after[i];
    if (x.is_padded()) return std::nullopt;
    if (!x.is_tensor() || !before[i].is_tensor() || x.shape() == before[i].shape()) continue;
    if (x.rank() != before[i].rank() || x.elements() == 0 || x.elements() > INT32_MAX / 4 ||
        !(IsNumeric(x.dtype()) || x.dtype() == DType::kBool)) {
      return std::nullopt;
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t slope = x.dim(axis) - before[i].dim(axis);
      if (slope == 0) continue;
      if (slope < 0 || variable.slope > 0) return std::nullopt;
      variable = {axis, slope};
    }
    age = std::min(age, x.dim(variable.axis) / variable.slope);
    bytes += x.elements() * SizeOf(x.dtype());
  }
  if (bytes == 0 || age < kLeastAge) return std::nullopt;
  stretch.last_iteration_ = bytes > kLargeBytes ? age / 8 : std::max(age / 2, kLeastIterations);
  return stretch;
}

void Stretch::Begin(const Value& counter) {
  counter_ = counter;
  linears_.clear();
}

Value Stretch::HasRoom() const { return counter_ < last_iteration_; }

Value Stretch::FirstStore(size_t variable, const Value& value) const {
  const Variable& known = variables_[variable];
  return WithRoom(MoveAxis(value, known.axis, 0), known.slope * (last_iteration_ + 1));
}

Value Stretch::InBody(size_t variable, const Value& store) {
  Variable& known = variables_[variable];
  Growth growth = {Dims(store.rank()), /*has_zero_padding=*/true};
  growth.slopes[known.axis] = known.slope;
  known.store = store;
  known.in_body = MoveAxis(Narrow(store, 0, 0, store.dim(0) - known.slope), 0, known.axis)
                      .WithGrowth(std::make_shared<const Growth>(std::move(growth)));
  return known.in_body;
}

Value Stretch::NextStore(size_t variable, const Value& value) const {
  const Variable& known = variables_[variable];
  const Growth* growth = value.growth();
  if (growth == nullptr || growth->slopes != known.in_body.growth()->slopes) return {};
  const Value clean = growth->has_zero_padding ? value.WithGrowth(nullptr)
                                               : Filled(value, builder_->Scalar(value.dtype(), 0));
  Value store = MoveAxis(clean, known.axis, 0);
  return store.shape() == known.store.shape() && store.dtype() == known.store.dtype() ? store
                                                                                      : Value();
}

Value Stretch::AfterRegion(size_t variable, const Value& store) const {
  const Variable& known = variables_[variable];
  const Value size = Size(known.in_body, known.axis);
  const Shape shape = MoveAxis(store, 0, known.axis).shape();
  const int64_t outer = NumElements(absl::MakeConstSpan(shape).first(known.axis));
  // What follows the axis makes a row. Those that count go to the front, in the value's order.
  const int64_t rows = outer * store.dim(0);
  const Value row = Iota(*builder_, DType::kInt32, {rows});
  const Value source =
      Binary(ScalarOp::kRem, row, size) * outer + Binary(ScalarOp::kDiv, row, size);
  const Value packed =
      Reshape(Take(Reshape(store, {rows, store.elements() / rows}), source), shape);
  return Shortened(packed, known.axis, size, Builder::Side::kEither);
}

int64_t Stretch::FirstSize(const Value& x, int axis) const {
  return x.dim(axis) - (x.growth() == nullptr ? 0 : x.growth()->slopes[axis] * last_iteration_);
}

Value Stretch::Size(const Value& x, int axis) const {
  return counter_ * x.growth()->slopes[axis] + FirstSize(x, axis);
}

Value Stretch::AtFirst(const Value& x) const {
  Value part = x.WithGrowth(nullptr);
  for (int axis = 0; x.growth() != nullptr && axis < x.rank(); ++axis) {
    part = Narrow(part, axis, 0, FirstSize(x, axis));
  }
  return part;
}

Value Stretch::Filled(const Value& x, const Value& fill) const {
  Value filled = x.WithGrowth(nullptr);
  for (int axis = 0; x.growth() != nullptr && axis < x.rank(); ++axis) {
    if (x.growth()->slopes[axis] == 0) continue;
    Shape line(x.rank(), 1);
    line[axis] = x.dim(axis);
    filled = Select(Iota(*builder_, DType::kInt32, line, axis) < Size(x, axis), filled, fill);
  }
  return filled;
}

Value Stretch::Appended(const Value& x, const Value& rest, int axis) const {
  const int64_t count = rest.dim(axis);
  const auto holder = std::ranges::find_if(variables_, [&](const Variable& variable) {
    return variable.slope == count && variable.axis == axis &&
           variable.in_body.access() == x.access();
  });
  const Value base = holder != variables_.end()
                         ? holder->store
                         : WithRoom(MoveAxis(x.WithGrowth(nullptr), axis, 0), count);
  const Value places = Iota(*builder_, DType::kInt32, {count}) + Size(x, axis);
  return MoveAxis(ScatterRows(base, places, MoveAxis(rest, axis, 0), Combiner::kReplace), 0, axis)
      .WithGrowth(std::make_shared<const Growth>(*x.growth()));
}

void Stretch::NoteLinear(const Value& value, Linear linear) {
  linears_.emplace_back(value.access(), std::move(linear));
}

const Stretch::Linear* Stretch::LinearOf(const Value& value) const {
  const auto found =
      std::ranges::find(linears_, value.access(), &decltype(linears_)::value_type::first);
  return value.is_tensor() && found != linears_.end() ? &found->second : nullptr;
}

}  // namespace berth
