#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/memory/device_memory.h"
#include "core/memory/residue.h"

namespace berth {

// A reserved range of device addresses, which of its pages have memory behind them, and whose data
// that may hold.
class PageTable {
 public:
  static absl::StatusOr<std::unique_ptr<PageTable>> Reserve(DeviceMemory& device, int64_t bytes);

  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable();

  std::byte* base() const { return base_; }
  int64_t size() const { return static_cast<int64_t>(mapped_.size()) << page_shift_; }
  int64_t mapped_bytes() const { return mapped_bytes_; }

  // What Map() of these bytes would add to mapped_bytes().
  int64_t MissingBytes(int64_t begin, int64_t end) const;

  // Maps every page that bytes [begin, end) touch. After a failure some may be mapped.
  absl::Status Map(int64_t begin, int64_t end);

  // Unmaps every page that lies wholly within bytes [begin, end).
  absl::Status Unmap(int64_t begin, int64_t end);

  // Makes the mapped bytes [begin, end) fit for `user`: wipes what others have left in them, except
  // before `written_end`, which the caller is about to overwrite.
  absl::Status HandOver(int64_t begin, int64_t end, int64_t user, int64_t written_end = 0);

 private:
  PageTable(DeviceMemory& device, std::byte* base, int64_t bytes);

  int64_t PageBelow(int64_t offset) const { return offset >> page_shift_; }
  int64_t PageAbove(int64_t offset) const { return -(-offset >> page_shift_); }
  absl::Status Set(int64_t first_page, int64_t end_page, bool mapped);

  DeviceMemory& device_;
  std::byte* const base_;
  const int page_shift_;
  std::vector<char> mapped_;
  int64_t mapped_bytes_ = 0;
  Residue residue_;
};

}  // namespace berth
