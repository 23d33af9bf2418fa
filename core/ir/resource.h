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

class Archive;

// State that outlives a step: a variable, a queue, a table, an iterator. Steps of one session may
// use it at the same time.
class Resource : public Object {
 public:
  explicit Resource(std::string name) : name_(std::move(name)) {}

  // As the user knows it: its shared name, or the name of its node.
  const std::string& name() const { return name_; }

  // What the front end can make an empty one like it from, or null. Only the first counts.
  std::shared_ptr<Object> declaration() const;
  void Declare(std::shared_ptr<Object> declaration);

  // Writes what it has come to hold, or reads that into a new one. REQUIRES: no step uses it.
  virtual void Keep(Archive& /*archive*/) {}

 private:
  const std::string name_;
  mutable Mutex declaration_mutex_;
  std::shared_ptr<Object> declaration_ ABSL_GUARDED_BY(declaration_mutex_);
};

// The resources of one session. Thread-safe.
class ResourceStore {
 public:
  using Factory = absl::FunctionRef<absl::StatusOr<std::shared_ptr<Resource>>()>;
  using Resources = std::map<std::string, std::shared_ptr<Resource>, std::less<>>;
  using Contents = std::map<std::string, std::string, std::less<>>;

  // The resource under `key`, which `make` creates if there is none.
  absl::StatusOr<std::shared_ptr<Resource>> FindOrCreate(std::string_view key, Factory make);

  // Null if there is none.
  std::shared_ptr<Resource> Find(std::string_view key);

  Resources All();

  // For resources without a declaration: what Keep() has written, by key. One reads it back when it
  // is next created.
  absl::StatusOr<Contents> UndeclaredContents();
  void SetUndeclaredContents(Contents contents);

 private:
  Mutex mutex_;
  Resources resources_ ABSL_GUARDED_BY(mutex_);
  Contents awaiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
