#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/base/mutex.h"
#include "core/base/status.h"
#include "core/ir/datum.h"

namespace berth {

// State that outlives a step: a variable, a queue, a table, an iterator. Steps of one session may
// use it at the same time.
class Resource : public Object {
 public:
  explicit Resource(std::string name) : name_(std::move(name)) {}

  // As the user knows it: its shared name, or the name of its node.
  const std::string& name() const { return name_; }

 private:
  const std::string name_;
};

// The resources of one session. Thread-safe.
class ResourceStore {
 public:
  using Factory = absl::FunctionRef<absl::StatusOr<std::shared_ptr<Resource>>()>;

  // The resource under `key`, which `make` creates if there is none.
  absl::StatusOr<std::shared_ptr<Resource>> FindOrCreate(std::string_view key, Factory make) {
    const MutexLock lock(mutex_);
    if (const auto found = resources_.find(key); found != resources_.end()) return found->second;
    BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Resource> resource, make());
    resources_.emplace(key, resource);
    return resource;
  }

  // Null if there is none.
  std::shared_ptr<Resource> Find(std::string_view key) {
    const MutexLock lock(mutex_);
    const auto found = resources_.find(key);
    return found == resources_.end() ? nullptr : found->second;
  }

 private:
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Resource>, std::less<>> resources_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
