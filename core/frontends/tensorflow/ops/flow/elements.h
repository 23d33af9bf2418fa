#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/ir/host_call.h"

namespace berth {

// A vector whose gaps and copies cost nothing. In each iteration, the gradient of a loop makes a
// list as long as the loop to write one element, and changes another while it still reads it.
class Elements {
 public:
  int64_t size() const { return size_; }

  // A gap holds nothing. REQUIRES, for these three: the index is in range.
  const Datum& operator[](int64_t index) const;
  void Set(int64_t index, Datum value);
  Datum Take(int64_t index);

  void Resize(int64_t size);

  // All but the gaps, in no order.
  std::vector<std::pair<int64_t, Datum>> written() const;
  int64_t written_count() const { return written_count_; }

 private:
  // Of a digital search tree: an index is sought along its bits, from the lowest. Copies share
  // the nodes, and a change copies the shared ones on its path.
  struct Node;
  using Link = std::shared_ptr<Node>;

  static Node& Unshared(Link& link);
  Link& LinkToChange(int64_t index);

  int64_t size_ = 0;
  int64_t written_count_ = 0;
  Link root_;
};

}  // namespace berth
