#include "core/frontends/tensorflow/resources/queues/staging_map.h"

#include <algorithm>

#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/archive.h"

namespace berth {

absl::Status StagingMap::CheckIndices(const Dims& indices) const {
  if (indices.empty() ||
      std::ranges::adjacent_find(indices, std::greater_equal()) != indices.end()) {
    return InvalidArgument("Indices are not strictly ordered: ", ShapeString(indices));
  }
  if (indices.front() < 0 || indices.back() >= std::ssize(spec_.types)) {
    return InvalidArgument("Index out of bounds: ", ShapeString(indices), " of a tuple of ",
                           spec_.types.size());
  }
  return absl::OkStatus();
}

absl::Status StagingMap::Put(StepServices& step, int64_t key, const Dims& indices,
                             const HostTensors& values) {
  BERTH_RETURN_IF_ERROR(CheckIndices(indices));
  if (values.size() != indices.size()) {
    return InvalidArgument("there are ", indices.size(), " indices and ", values.size(), " values");
  }
  int64_t bytes = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].dtype() != spec_.types[indices[i]]) {
      return InvalidArgument("component ", indices[i], " must be ", spec_.types[indices[i]],
                             ", not ", values[i].Describe());
    }
    bytes += values[i].bytes();
  }
  if (spec_.memory_limit > 0 && bytes > spec_.memory_limit) {
    return ResourceExhausted("Attempted to insert tensors with combined size of '", bytes,
                             "' bytes into Staging Area with a memory limit of '",
                             spec_.memory_limit, "'.");
  }
  MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return (spec_.capacity <= 0 || std::ssize(complete_) < spec_.capacity) &&
           (spec_.memory_limit <= 0 || bytes_ + bytes <= spec_.memory_limit);
  }));
  if (complete_.contains(key)) return absl::OkStatus();  // As in TensorFlow, the first one stays.
  const auto known = incomplete_.find(key);
  for (const int64_t index : indices) {
    if (known == incomplete_.end() || !known->second[index]) continue;
    return InvalidArgument("The tensor for index '", index, "' for key '", key,
                           "' was already initialized");
  }
  BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(values)));
  bytes_ += bytes;
  auto& tuple = incomplete_.try_emplace(key, spec_.types.size()).first->second;
  for (size_t i = 0; i < values.size(); ++i) tuple[indices[i]] = values[i];
  if (std::ranges::all_of(tuple, &std::optional<HostTensor>::has_value)) {
    complete_.insert(incomplete_.extract(key));
    changed_.notify_all();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<int64_t, HostTensors>> StagingMap::Get(StepServices& step,
                                                                std::optional<int64_t> key,
                                                                const Dims& indices, bool removes) {
  BERTH_RETURN_IF_ERROR(CheckIndices(indices));
  MutexLock lock(mutex_);
  Tuples::iterator found;
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    found = key ? complete_.find(*key) : complete_.begin();
    return found != complete_.end();
  }));
  std::pair<int64_t, HostTensors> result(found->first, {});
  auto& tuple = found->second;
  for (const int64_t index : indices) {
    const std::optional<HostTensor>& component = tuple[index];
    if (!component) {
      return InvalidArgument("Tensor at index '", index, "' for key '", result.first,
                             "' has already been removed.");
    }
    result.second.push_back(*component);
  }
  if (!removes) return result;
  charge_.Remove(KeptBytes(result.second));
  for (const HostTensor& taken : result.second) bytes_ -= taken.bytes();
  for (const int64_t index : indices) tuple[index].reset();
  if (std::ranges::none_of(tuple, &std::optional<HostTensor>::has_value)) complete_.erase(found);
  changed_.notify_all();
  return result;
}

void StagingMap::Clear() {
  const MutexLock lock(mutex_);
  complete_.clear();
  incomplete_.clear();
  bytes_ = 0;
  charge_.Clear();
  changed_.notify_all();
}

int64_t StagingMap::CountComplete() const {
  const MutexLock lock(mutex_);
  return std::ssize(complete_);
}

int64_t StagingMap::CountIncomplete() const {
  const MutexLock lock(mutex_);
  return std::ssize(incomplete_);
}

void StagingMap::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  archive(complete_, incomplete_);
  if (!archive.is_reading()) return;
  for (const Tuples* tuples : {&complete_, &incomplete_}) {
    for (const auto& [key, tuple] : *tuples) {
      archive.Require(tuple.size() == spec_.types.size());
      for (const std::optional<HostTensor>& component : tuple) {
        if (!component) continue;
        archive.Update(charge_.Add(KeptBytes(*component)));
        bytes_ += component->bytes();
      }
    }
  }
}

}  // namespace berth
