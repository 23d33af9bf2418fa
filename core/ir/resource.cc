#include "core/ir/resource.h"

#include "core/ir/archive.h"

namespace berth {

std::shared_ptr<Object> Resource::declaration() const {
  const MutexLock lock(declaration_mutex_);
  return declaration_;
}

void Resource::Declare(std::shared_ptr<Object> declaration) {
  const MutexLock lock(declaration_mutex_);
  if (declaration_ == nullptr) declaration_ = std::move(declaration);
}

absl::StatusOr<std::shared_ptr<Resource>> ResourceStore::FindOrCreate(std::string_view key,
                                                                      Factory make) {
  const MutexLock lock(mutex_);
  if (const auto found = resources_.find(key); found != resources_.end()) return found->second;
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Resource> resource, make());
  if (const auto saved = awaiting_.find(key); saved != awaiting_.end()) {
    Archive archive = Archive::From(saved->second);
    resource->Keep(archive);
    BERTH_RETURN_IF_ERROR(archive.status());
    awaiting_.erase(saved);
  }
  resources_.emplace(key, resource);
  return resource;
}

std::shared_ptr<Resource> ResourceStore::Find(std::string_view key) {
  const MutexLock lock(mutex_);
  const auto found = resources_.find(key);
  return found == resources_.end() ? nullptr : found->second;
}

ResourceStore::Resources ResourceStore::All() {
  const MutexLock lock(mutex_);
  return resources_;
}

absl::StatusOr<ResourceStore::Contents> ResourceStore::UndeclaredContents() {
  MutexLock lock(mutex_);
  Contents contents = awaiting_;
  lock.Unlock();
  for (const auto& [key, resource] : All()) {
    if (resource->declaration() != nullptr) continue;
    Archive archive = Archive::Into(contents[key]);
    resource->Keep(archive);
    BERTH_RETURN_IF_ERROR(archive.status());
  }
  return contents;
}

void ResourceStore::SetUndeclaredContents(Contents contents) {
  const MutexLock lock(mutex_);
  awaiting_ = std::move(contents);
}

}  // namespace berth
