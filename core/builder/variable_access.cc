#include "core/builder/variable_access.h"

#include <utility>

#include "core/resources/variable.h"

namespace berth {
namespace {

constexpr int64_t kLeastFilledElements = 256;

// A string variable has no buffer, so its storage is only a stand-in for its shape.
Value NewStorage(Builder& builder, const std::shared_ptr<Variable>& variable, const Shape& shape) {
  if (variable->dtype() == DType::kString) return builder.Zeros(DType::kString, shape);
  const BufferId id = builder.AddBuffer({.kind = BufferSpec::Kind::kVariable,
                                         .dtype = variable->dtype(),
                                         .shape = shape,
                                         .variable = variable});
  return {&builder, builder.program().Whole(id)};
}

}  // namespace

Value& VariableTracker::StorageOf(const std::shared_ptr<Variable>& variable) {
  const auto [entry, added] = storage_.try_emplace(variable.get(), builder_.Invalid());
  if (added) {
    std::optional<Shape> shape = variable->shape();
    assumptions_.push_back({variable, shape});
    if (!shape && assume_initialized_ && variable->declared_shape().IsComplete()) {
      shape = variable->declared_shape().dims;
    }
    if (shape) entry->second = NewStorage(builder_, variable, *shape);
  }
  return entry->second;
}

std::string VariableAccess::name() const { return variable_ == nullptr ? "" : variable_->name(); }

bool VariableAccess::initialized() const {
  return variable_ != nullptr && tracker_->StorageOf(variable_).valid();
}

Value VariableAccess::Storage() const {
  if (initialized()) return tracker_->StorageOf(variable_);
  return builder().Fail(FailedPrecondition("Attempting to use uninitialized value ", name()));
}

Value VariableAccess::Read() const {
  const Value storage = Storage();
  if (!storage.valid()) return storage;
  const DType dtype = storage.dtype();
  if (dtype != DType::kString) {
    return builder().Apply(Map{Expression::Identity(dtype)}, {storage}, dtype, storage.shape());
  }
  return builder().Call("read strings", {}, {Type::Tensor(dtype, storage.shape())},
                        [variable = variable_](HostCall& call) {
                          call.results[0] = variable->strings();
                          return absl::OkStatus();
                        })[0];
}

Value VariableAccess::Snapshot() const {
  const Value storage = Storage();
  if (!storage.valid() || storage.dtype() == DType::kString) return Read();
  Value snapshot = builder().Temporary(storage.dtype(), storage.shape());
  Instruction copy = Builder::CopyInto(snapshot.view(), storage);
  std::get<Launch>(copy.op).is_snapshot = true;
  builder().Define({std::move(copy)});
  return snapshot;
}

void VariableAccess::Write(const Value& value, bool may_reshape) const {
  if (variable_ == nullptr || !builder().RequireTensor(value)) return;
  if (value.dtype() != variable_->dtype()) {
    builder().Fail(InvalidArgument("cannot assign ", value.Describe(), " to the ",
                                   variable_->dtype(), " variable \"", name(), "\""));
    return;
  }
  const Value storage = tracker_->StorageOf(variable_);
  const bool keeps_shape = storage.valid() && storage.shape() == value.shape();
  const PartialShape current =
      storage.valid() ? PartialShape{storage.shape()} : variable_->declared_shape();
  if (!may_reshape && !current.Admits(value.shape())) {
    builder().Fail(InvalidArgument(
        "Assign requires shapes of both tensors to match. lhs shape= ", current.ToString(),
        " rhs shape= ", ShapeString(value.shape()),
        ". The assignment would change the shape of the variable \"", name(),
        "\"; if that is meant, create and assign it with validate_shape=False."));
  } else if (!keeps_shape && builder().depth() > 0) {
    builder().Interrupt().IgnoreError();  // What follows needs to know whether this happened.
  } else if (keeps_shape && value.dtype() != DType::kString && builder().CameInSlot(value) &&
             value.elements() >= kLeastFilledElements) {
    // So a restore needs no second copy on the device.
    builder().Append({FillVariable{}, {builder().Boxed(value).view()}, {storage.view()}});
  } else if (keeps_shape && value.dtype() != DType::kString) {
    builder().Append(Builder::CopyInto(storage.view(), value));
  } else {
    Bind(value);
  }
}

void VariableAccess::Bind(const Value& value) const {
  const Value storage = NewStorage(builder(), variable_, value.shape());
  if (value.dtype() == DType::kString) {
    builder().Call("write strings", {value}, {}, [variable = variable_](HostCall& call) {
      variable->Set(call.step.identity(), nullptr, call.tensor(0));
      return absl::OkStatus();
    });
  } else if (const Value box = builder().Boxed(value); box.valid()) {
    builder().Append({BindVariable{}, {box.view()}, {storage.view()}});
  }
  tracker_->StorageOf(variable_) = storage;
}

void VariableAccess::WriteSlice(absl::Span<const Range> ranges, const Value& update) const {
  const Value storage = Storage();
  if (storage.dtype() == DType::kString || storage.dtype() != update.dtype()) {
    Write(UpdateSlice(Read(), ranges, update));
    return;
  }
  const Value region = Slice(storage, ranges);
  builder().Append(Builder::CopyInto(region.view(), BroadcastTo(update, region.shape())));
}

void VariableAccess::ScatterRows(const Value& indices, const Value& updates, Combiner combiner,
                                 int row_axes) const {
  const Value storage = Storage();
  if (row_axes < 0 || row_axes > storage.rank()) {
    builder().Fail(InvalidArgument("cannot index ", row_axes, " axes of the variable \"", name(),
                                   "\", which is ", storage.Describe()));
    return;
  }
  Shape rows(storage.shape().begin() + row_axes, storage.shape().end());
  rows.insert(rows.begin(), NumElements(absl::MakeConstSpan(storage.shape()).first(row_axes)));
  const DType dtype = storage.dtype();
  const bool in_place = combiner == Combiner::kReplace
                            ? dtype != DType::kString
                            : IsNumeric(dtype) && ComputeType(dtype) == dtype;
  if (!in_place) {
    Write(Reshape(berth::ScatterRows(Reshape(Read(), rows), indices, updates, combiner),
                  storage.shape()));
  } else if (auto scatter = ScatterInto(Reshape(storage, rows), indices, updates, combiner)) {
    builder().Append(*std::move(scatter));
  }
}

void VariableAccess::Destroy() const {
  if (!initialized()) return;
  if (builder().depth() > 0) {
    builder().Interrupt().IgnoreError();
    return;
  }
  builder().Call("destroy variable", {}, {}, [variable = variable_](HostCall& call) {
    variable->Set(call.step.identity(), nullptr);
    return absl::OkStatus();
  });
  tracker_->StorageOf(variable_) = builder().Invalid();
}

}  // namespace berth
