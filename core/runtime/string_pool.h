#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "core/base/host_budget.h"
#include "core/ir/datum.h"

namespace berth {

// The strings of one step. Programs hold them as int64 ids, so that the primitives which move and
// compare numbers serve strings too. Equal strings have equal ids, and 0 is the empty string.
class StringPool {
 public:
  using Ids = absl::flat_hash_set<int64_t>;

  absl::StatusOr<HostTensor> ToIds(const HostTensor& strings);
  absl::StatusOr<HostTensor> ToStrings(const HostTensor& ids) const;

  // Call for each tensor that leaves a program's own buffers.
  void NoteEscape(const DeviceTensor& tensor);

  // Those of their buffers that still exist, each once.
  std::vector<std::shared_ptr<Buffer>> EscapedBuffers();

  // Whether it has doubled since the last sweep.
  bool wants_sweep() const { return charge_ != nullptr && charge_->amount() > sweep_at_bytes_; }

  // Frees all other strings. The next sweep will be worth a search of `searched_bytes`.
  void Sweep(const Ids& used, int64_t searched_bytes);

  bool Has(int64_t id) const { return strings_.contains(id); }

 private:
  static constexpr int64_t kLeastSweptBytes = 8 << 20;

  absl::node_hash_map<int64_t, std::string> strings_;
  absl::flat_hash_map<std::string_view, int64_t> ids_;
  int64_t last_id_ = 0;
  std::unique_ptr<HostCharge> charge_;  // Made for the first string.
  int64_t sweep_at_bytes_ = kLeastSweptBytes;

  std::vector<std::weak_ptr<Buffer>> escaped_;
  size_t prune_at_size_ = 64;
};

}  // namespace berth
