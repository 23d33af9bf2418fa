#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/ir/host_call.h"
#include "core/ir/resource.h"

namespace berth {

// Collects the components of tuples under string keys, and gives out those that are complete, in
// the order in which their keys first came. Steps that have to wait are suspended. Thread-safe.
class Barrier : public Resource {
 public:
  struct Spec {
    std::vector<DType> types;
    std::vector<PartialShape> shapes;  // One for each type, or none.
  };

  Barrier(std::string name, Spec spec) : Resource(std::move(name)), spec_(std::move(spec)) {}

  const Spec& spec() const { return spec_; }

  // Gives each key a row of `values`, or changes nothing.
  absl::Status Insert(int64_t component, const HostTensor& keys, const HostTensor& values);

  // For each tuple, the number of the insertion that began it, its key and its components.
  // OutOfRange once it is closed and can never have enough. With `or_fewer` it then gives the rest.
  absl::StatusOr<HostTensors> Take(StepServices& step, int64_t count, bool or_fewer);

  // It takes no new keys afterwards. With `cancel`, the incomplete tuples are dropped too.
  absl::Status Close(bool cancel);

  int64_t CountComplete() const;
  int64_t CountIncomplete() const;
  void Keep(Archive& archive) override;

 private:
  struct Entry {
    int64_t number = 0;
    std::vector<std::optional<HostTensor>> components;

    void Keep(Archive& archive);
  };

  absl::Status CheckInsertion(int64_t component, const HostTensor& keys,
                              const HostTensor& values) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Spec spec_;

  mutable Mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Entry> incomplete_ ABSL_GUARDED_BY(mutex_);
  std::multimap<int64_t, HostTensors> complete_
      ABSL_GUARDED_BY(mutex_);  // Rows of what Take gives.
  int64_t next_number_ ABSL_GUARDED_BY(mutex_) = INT64_MIN;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  HostCharge charge_ ABSL_GUARDED_BY(mutex_) = {"a barrier", "Take its tuples sooner."};
};

}  // namespace berth
