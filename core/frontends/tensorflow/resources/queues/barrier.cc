#include "core/frontends/tensorflow/resources/queues/barrier.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// The number and the key come before a tuple's components.
constexpr size_t kFirstComponent = 2;

// Each component pays for the key too, which keeps the sums simple.
int64_t BarrierCost(const std::string& key, const HostTensor& component) {
  return std::ssize(key) + KeptBytes(component);
}

int64_t BarrierCost(const HostTensors& row) {
  int64_t bytes = 0;
  for (size_t i = kFirstComponent; i < row.size(); ++i)
    bytes += BarrierCost(row[1].values<std::string>()[0], row[i]);
  return bytes;
}

}  // namespace

absl::Status Barrier::CheckInsertion(int64_t component, const HostTensor& keys,
                                     const HostTensor& values) const {
  if (component < 0 || component >= std::ssize(spec_.types)) {
    return InvalidArgument("The component ID is out of range: ", component, " of ",
                           spec_.types.size());
  }
  if (values.dtype() != spec_.types[component] || values.rank() == 0 ||
      values.shape()[0] != keys.elements()) {
    return InvalidArgument("Shapes of keys and values are not compatible: ", keys.Describe(),
                           " need a row of ", spec_.types[component], " each, but got ",
                           values.Describe());
  }
  const Shape row(values.shape().begin() + 1, values.shape().end());
  if (keys.elements() > 0 && values.elements() == 0) {
    return InvalidArgument("Tensors with no elements are not supported by a barrier: ",
                           values.Describe());
  }
  if (keys.elements() > 0 && !spec_.shapes.empty() && !spec_.shapes[component].Admits(row)) {
    return InvalidArgument("Shape mismatch in tuple component ", component, ". Expected ",
                           spec_.shapes[component].ToString(), ", got ", ShapeString(row));
  }
  const auto closed = [this](const auto&... more) {
    return MakeError(absl::StatusCode::kCancelled, "Barrier ", name(), " is closed", more...);
  };
  if (closed_ && incomplete_.empty()) return closed(".");
  std::set<std::string_view> seen;
  for (const std::string& key : keys.values<std::string>()) {
    const auto known = incomplete_.find(key);
    if (closed_ && known == incomplete_.end())
      return closed(", but attempted to insert a brand new key: ", key);
    if (!seen.insert(key).second ||
        (known != incomplete_.end() && known->second.components[component])) {
      return InvalidArgument("Key ", key, " already has a value for component ", component,
                             " in barrier ", name());
    }
  }
  return absl::OkStatus();
}

absl::Status Barrier::Insert(int64_t component, const HostTensor& keys, const HostTensor& values) {
  const MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckInsertion(component, keys, values));
  HostTensors rows;
  int64_t bytes = 0;
  for (const std::string& key : keys.values<std::string>()) {
    bytes += BarrierCost(key, rows.emplace_back(CopyOfRow(values, std::ssize(rows))));
  }
  BERTH_RETURN_IF_ERROR(charge_.Add(bytes));
  bool began_any = false;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string& key = keys.values<std::string>()[i];
    const auto [place, is_new] = incomplete_.try_emplace(key, Entry{next_number_, {}});
    began_any |= is_new;
    Entry& entry = place->second;
    entry.components.resize(spec_.types.size());
    entry.components[component] = std::move(rows[i]);
    HostTensors tuple = {HostTensor::Scalar(entry.number), HostTensor::Scalar(key)};
    for (const std::optional<HostTensor>& part : entry.components) {
      if (part) tuple.push_back(*part);
    }
    if (tuple.size() < kFirstComponent + spec_.types.size()) continue;
    complete_.emplace(entry.number, std::move(tuple));
    incomplete_.erase(place);
  }
  if (began_any) ++next_number_;
  changed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<HostTensors> Barrier::Take(StepServices& step, int64_t count, bool or_fewer) {
  if (count < 0) return InvalidArgument("cannot take ", count, " tuples from a barrier");
  MutexLock lock(mutex_);
  const bool settles_now = or_fewer && closed_;
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const int64_t possible = std::ssize(complete_) + std::ssize(incomplete_);
    return std::ssize(complete_) >= count || settles_now ||
           (closed_ && (or_fewer ? incomplete_.empty() : possible < count));
  }));
  if (std::ssize(complete_) < (or_fewer ? std::min<int64_t>(count, 1) : count)) {
    return OutOfRange("Barrier '", name(), "' is closed and has insufficient elements (requested ",
                      count, ", total size ", complete_.size() + incomplete_.size(), ")");
  }
  const auto end = std::next(complete_.begin(), std::min(count, std::ssize(complete_)));
  HostTensors batch;
  for (size_t i = 0; i < kFirstComponent + spec_.types.size(); ++i) {
    HostTensors column;
    for (auto row = complete_.begin(); row != end; ++row) column.push_back(row->second[i]);
    if (!column.empty()) {
      BERTH_ASSIGN_OR_RETURN(batch.emplace_back(), StackTensors(column));
    } else if (i < kFirstComponent) {
      batch.emplace_back(i == 0 ? DType::kInt64 : DType::kString, Shape{0});
    } else {
      const PartialShape declared =
          spec_.shapes.empty() ? PartialShape() : spec_.shapes[i - kFirstComponent];
      const Shape row = declared.IsComplete() ? declared.dims.value_or(Shape()) : Shape();
      batch.emplace_back(spec_.types[i - kFirstComponent], BatchShape(0, row));
    }
  }
  for (auto row = complete_.begin(); row != end; ++row) charge_.Remove(BarrierCost(row->second));
  complete_.erase(complete_.begin(), end);
  changed_.notify_all();
  return batch;
}

absl::Status Barrier::Close(bool cancel) {
  const MutexLock lock(mutex_);
  if (closed_ && !cancel) {
    return MakeError(absl::StatusCode::kCancelled, "Barrier '", name(), "' is already closed.");
  }
  closed_ = true;
  if (cancel) {
    for (const auto& [key, entry] : std::exchange(incomplete_, {})) {
      for (const auto& part : entry.components) charge_.Remove(part ? BarrierCost(key, *part) : 0);
    }
  }
  changed_.notify_all();
  return absl::OkStatus();
}

int64_t Barrier::CountComplete() const {
  const MutexLock lock(mutex_);
  return std::ssize(complete_);
}

int64_t Barrier::CountIncomplete() const {
  const MutexLock lock(mutex_);
  return std::ssize(incomplete_);
}

void Barrier::Entry::Keep(Archive& archive) { archive(number, components); }

void Barrier::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  archive(incomplete_, complete_, next_number_, closed_);
  if (!archive.is_reading()) return;
  for (const auto& [key, entry] : incomplete_) {
    archive.Require(entry.components.size() == spec_.types.size());
    for (const auto& part : entry.components)
      archive.Update(charge_.Add(part ? BarrierCost(key, *part) : 0));
  }
  for (const auto& [number, row] : complete_) {
    if (!archive.Require(row.size() == kFirstComponent + spec_.types.size() &&
                         row[1].dtype() == DType::kString && row[1].rank() == 0))
      return;
    archive.Update(charge_.Add(BarrierCost(row)));
  }
}

}  // namespace berth
