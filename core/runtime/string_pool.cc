#include "core/runtime/string_pool.h"

#include <algorithm>

#include "core/base/status.h"

namespace berth {
namespace {

constexpr int64_t kMaxTensorBytes = int64_t{4} << 30;

int64_t CostOf(std::string_view text) { return std::ssize(text) + 96; }

}  // namespace

absl::StatusOr<HostTensor> StringPool::ToIds(const HostTensor& strings) {
  if (charge_ == nullptr) {
    charge_ = std::make_unique<HostCharge>("the step's strings", "Use smaller batches.");
  }
  HostTensor ids(DType::kInt64, strings.shape());
  int64_t* id = ids.values<int64_t>().data();
  for (const std::string& text : strings.values<std::string>()) {
    if (const auto known = ids_.find(text); known != ids_.end()) {
      *id = known->second;
    } else if (!text.empty()) {
      BERTH_RETURN_IF_ERROR(charge_->Add(CostOf(text)));
      *id = ++last_id_;
      ids_[strings_[*id] = text] = *id;
    }
    ++id;
  }
  return ids;
}

absl::StatusOr<HostTensor> StringPool::ToStrings(const HostTensor& ids) const {
  // After a fault, a buffer may hold anything.
  const auto text_of = [this](int64_t id) {
    const auto found = strings_.find(id);
    return found == strings_.end() ? std::string_view() : found->second;
  };
  int64_t bytes = 0;
  for (const int64_t id : ids.values<int64_t>()) {
    bytes += CostOf(text_of(id));
    if (bytes > kMaxTensorBytes) {
      return ResourceExhausted("a tensor's strings take more than the limit of 4 GiB");
    }
  }
  BERTH_RETURN_IF_ERROR(HostCharge("a tensor of strings", "Use smaller batches.").Add(bytes));
  HostTensor strings(DType::kString, ids.shape());
  std::ranges::transform(ids.values<int64_t>(), strings.values<std::string>().begin(), text_of);
  return strings;
}

void StringPool::NoteEscape(const DeviceTensor& tensor) {
  if (tensor.dtype != DType::kString) return;
  if (escaped_.size() >= prune_at_size_) prune_at_size_ = 2 * EscapedBuffers().size() + 64;
  escaped_.push_back(tensor.buffer);
}

std::vector<std::shared_ptr<Buffer>> StringPool::EscapedBuffers() {
  std::vector<std::shared_ptr<Buffer>> buffers;
  absl::flat_hash_set<const Buffer*> seen = {nullptr};
  for (const std::weak_ptr<Buffer>& escaped : escaped_) {
    if (auto buffer = escaped.lock(); seen.insert(buffer.get()).second) buffers.push_back(buffer);
  }
  escaped_.assign(buffers.begin(), buffers.end());
  return buffers;
}

void StringPool::Sweep(const Ids& used, int64_t searched_bytes) {
  absl::erase_if(strings_, [&](const auto& entry) {
    if (used.contains(entry.first)) return false;
    ids_.erase(entry.second);
    charge_->Remove(CostOf(entry.second));
    return true;
  });
  sweep_at_bytes_ = 2 * charge_->amount() + searched_bytes + kLeastSweptBytes;
}

}  // namespace berth
