#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/ir/host_call.h"
#include "core/ir/resource.h"

namespace berth {

// Tuples under int64 keys, whose components may come and go one by one. A tuple can be taken once
// it has been complete. Steps that have to wait are suspended. Thread-safe.
class StagingMap : public Resource {
 public:
  // A limit of 0 is none.
  struct Spec {
    std::vector<DType> types;
    int64_t capacity = 0;
    int64_t memory_limit = 0;
  };

  StagingMap(std::string name, Spec spec) : Resource(std::move(name)), spec_(std::move(spec)) {}

  const Spec& spec() const { return spec_; }

  // `indices` say which components are meant, in increasing order.
  absl::Status Put(StepServices& step, int64_t key, const Dims& indices, const HostTensors& values);

  // Without a key, it is the least one there is.
  absl::StatusOr<std::pair<int64_t, HostTensors>> Get(StepServices& step,
                                                      std::optional<int64_t> key,
                                                      const Dims& indices, bool removes);

  void Clear();
  int64_t CountComplete() const;
  int64_t CountIncomplete() const;
  void Keep(Archive& archive) override;

 private:
  using Tuples = std::map<int64_t, std::vector<std::optional<HostTensor>>>;

  absl::Status CheckIndices(const Dims& indices) const;

  const Spec spec_;

  mutable Mutex mutex_;
  std::condition_variable changed_;
  Tuples complete_ ABSL_GUARDED_BY(mutex_);
  Tuples incomplete_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  HostCharge charge_ ABSL_GUARDED_BY(mutex_) = {"a staging area", "Give it a capacity."};
};

}  // namespace berth
