#include "core/frontends/tensorflow/resources/datasets/iterator_closer.h"

namespace berth {

absl::StatusOr<std::shared_ptr<IteratorCloser>> IteratorCloser::Of(ResourceStore& store) {
  constexpr std::string_view kKey = "closer of iterators";
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Resource> found, store.FindOrCreate(kKey, [] {
    return std::make_shared<IteratorCloser>();
  }));
  auto closer = std::dynamic_pointer_cast<IteratorCloser>(found);
  if (closer == nullptr) return InvalidArgument("the name '", kKey, "' is reserved");
  return closer;
}

IteratorCloser::~IteratorCloser() {
  for (const std::weak_ptr<Iterator>& entry : iterators_) {
    if (const std::shared_ptr<Iterator> iterator = entry.lock()) iterator->Abandon();
  }
}

void IteratorCloser::Hold(const std::shared_ptr<Iterator>& iterator) {
  const MutexLock lock(mutex_);
  held_.Put(iterator->handle(), iterator, 1);
}

std::shared_ptr<Iterator> IteratorCloser::Find(const std::string& handle) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<Iterator>* found = held_.Find(handle);
  return found == nullptr ? nullptr : *found;
}

void IteratorCloser::Add(const std::shared_ptr<Iterator>& iterator) {
  const MutexLock lock(mutex_);
  if (iterators_.size() > 2 * count_after_sweep_) {
    std::erase_if(iterators_, [](const std::weak_ptr<Iterator>& entry) { return entry.expired(); });
    count_after_sweep_ = iterators_.size();
  }
  iterators_.emplace(iterator);
}

}  // namespace berth
