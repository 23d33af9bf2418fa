#include "core/runtime/string_pool.h"

#include "core/base/status.h"

namespace berth {
namespace {

constexpr int64_t kOverheadBytes = 64;

absl::Status TooManyBytes() {
  return ResourceExhausted("the step's strings take more than the limit of 4 GiB");
}

}  // namespace

absl::StatusOr<HostTensor> StringPool::ToIds(const HostTensor& strings) {
  HostTensor ids(DType::kInt64, strings.shape());
  int64_t* id = ids.values<int64_t>().data();
  for (const std::string& text : strings.values<std::string>()) {
    if (const auto known = ids_.find(text); known != ids_.end()) {
      *id = known->second;
    } else if (!text.empty()) {
      bytes_ += std::ssize(text) + kOverheadBytes;
      if (bytes_ > kMaxBytes) return TooManyBytes();
      strings_.push_back(text);
      *id = ids_[strings_.back()] = std::ssize(strings_);
    }
    ++id;
  }
  return ids;
}

absl::StatusOr<HostTensor> StringPool::ToStrings(const HostTensor& ids) const {
  // After a fault, a buffer may hold anything.
  const auto text_of = [this](int64_t id) {
    return id > 0 && id <= std::ssize(strings_) ? std::string_view(strings_[id - 1]) : "";
  };
  int64_t bytes = 0;
  for (const int64_t id : ids.values<int64_t>()) {
    bytes += std::ssize(text_of(id)) + kOverheadBytes;
    if (bytes > kMaxBytes) return TooManyBytes();
  }
  HostTensor strings(DType::kString, ids.shape());
  std::ranges::transform(ids.values<int64_t>(), strings.values<std::string>().begin(), text_of);
  return strings;
}

}  // namespace berth
