#include "core/memory/page_table.h"

#include <algorithm>
#include <bit>

#include "core/base/status.h"

namespace berth {

absl::StatusOr<std::unique_ptr<PageTable>> PageTable::Reserve(DeviceMemory& device, int64_t bytes) {
  bytes = (bytes + device.page_bytes() - 1) & -device.page_bytes();
  BERTH_ASSIGN_OR_RETURN(std::byte * base, device.Reserve(bytes));
  return std::unique_ptr<PageTable>(new PageTable(device, base, bytes));
}

PageTable::PageTable(DeviceMemory& device, std::byte* base, int64_t bytes)
    : device_(device),
      base_(base),
      page_shift_(std::countr_zero(static_cast<uint64_t>(device.page_bytes()))),
      mapped_(bytes >> page_shift_) {}

PageTable::~PageTable() {
  if (Unmap(0, size()).ok()) device_.Release(base_, size());
}

int64_t PageTable::MissingBytes(int64_t begin, int64_t end) const {
  return std::count(mapped_.begin() + PageBelow(begin), mapped_.begin() + PageAbove(end), 0)
         << page_shift_;
}

absl::Status PageTable::Map(int64_t begin, int64_t end) {
  return Set(PageBelow(begin), PageAbove(end), true);
}

absl::Status PageTable::Unmap(int64_t begin, int64_t end) {
  return Set(PageAbove(begin), PageBelow(end), false);
}

absl::Status PageTable::HandOver(int64_t begin, int64_t end, int64_t user, int64_t written_end) {
  device_.MarkFree(base_ + begin, end - begin, false);
  for (const auto& [first, last] : residue_.HandOver(begin, end, user)) {
    const int64_t start = std::max(first, written_end);
    if (start >= last) continue;
    if (absl::Status wiped = device_.Zero(base_ + start, last - start); !wiped.ok()) {
      residue_.Forget(begin, end);
      return wiped;
    }
  }
  return absl::OkStatus();
}

absl::Status PageTable::Set(int64_t first_page, int64_t end_page, bool mapped) {
  const auto end = mapped_.begin() + end_page;
  for (auto run = mapped_.begin() + first_page; run < end;) {
    run = std::find(run, end, !mapped);
    if (run == end) break;
    const auto run_end = std::find(run, end, mapped);
    std::byte* address = base_ + ((run - mapped_.begin()) << page_shift_);
    const int64_t bytes = (run_end - run) << page_shift_;
    BERTH_RETURN_IF_ERROR(mapped ? device_.Map(address, bytes) : device_.Unmap(address, bytes));
    device_.MarkFree(address, bytes, mapped);
    if (mapped) residue_.Forget(address - base_, address - base_ + bytes);
    std::fill(run, run_end, mapped);
    mapped_bytes_ += mapped ? bytes : -bytes;
    run = run_end;
  }
  return absl::OkStatus();
}

}  // namespace berth
