#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// The strings of one step. Programs hold them as int64 ids, so that the primitives which move and
// compare numbers serve strings too. Equal strings have equal ids, and 0 is the empty string.
class StringPool {
 public:
  static constexpr int64_t kMaxBytes = int64_t{4} << 30;

  absl::StatusOr<HostTensor> ToIds(const HostTensor& strings);
  absl::StatusOr<HostTensor> ToStrings(const HostTensor& ids) const;

 private:
  std::deque<std::string> strings_;  // From id 1 on.
  absl::flat_hash_map<std::string_view, int64_t> ids_;
  int64_t bytes_ = 0;
};

}  // namespace berth
