#pragma once

#include <atomic>

#include "core/ir/resource.h"

namespace berth {

// A table or an iterator: a resource that cannot be read until an op has initialized it.
class Initializable : public Resource {
 public:
  using Resource::Resource;

  bool initialized() const { return initialized_; }

 protected:
  void MarkInitialized() { initialized_ = true; }

 private:
  std::atomic<bool> initialized_ = false;
};

}  // namespace berth
