#include "server/saving/state_file.h"

#include <array>
#include <string>

#include "core/base/status.h"
#include "crc32c/crc32c.h"

namespace berth {
namespace {

constexpr std::string_view kFormat = "Berth state";
constexpr size_t kBlockBytes = 1 << 20;

using Head = std::array<uint32_t, 2>;

Head HeadOf(uint32_t number, std::string_view bytes) {
  return {static_cast<uint32_t>(bytes.size()),
          crc32c::Extend(number, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())};
}

}  // namespace

absl::StatusOr<int64_t> WriteStateFile(OutputFile& file, int64_t most_bytes,
                                       const absl::Status& too_large,
                                       absl::FunctionRef<void(Archive&)> write) {
  std::string block;
  uint32_t number = 0;
  int64_t size = 0;
  const auto flush = [&] {
    const Head head = HeadOf(++number, block);
    size += static_cast<int64_t>(sizeof(head) + block.size());
    if (size > most_bytes) return too_large;
    absl::Status status = file.Append({reinterpret_cast<const char*>(head.data()), sizeof(head)});
    status.Update(file.Append(block));
    block.clear();
    return status;
  };
  Archive archive([&](std::string_view bytes) {
    while (!bytes.empty()) {
      if (block.size() == kBlockBytes) BERTH_RETURN_IF_ERROR(flush());
      const std::string_view part = bytes.substr(0, kBlockBytes - block.size());
      block += part;
      bytes.remove_prefix(part.size());
    }
    return absl::OkStatus();
  });
  BERTH_RETURN_IF_ERROR(archive.KeepFormat(kFormat));
  write(archive);
  BERTH_RETURN_IF_ERROR(archive.status());
  BERTH_RETURN_IF_ERROR(flush());
  BERTH_RETURN_IF_ERROR(flush());  // The empty one.
  return size;
}

absl::Status ReadStateFile(const InputFile& file, bool is_whole,
                           absl::FunctionRef<void(Archive&)> read) {
  const absl::Status damaged = absl::DataLossError("the saved state is damaged");
  std::string block;
  size_t taken = 0;
  uint32_t number = 0;
  int64_t position = 0;
  const auto next_block = [&] {
    Head head = {};
    BERTH_RETURN_IF_ERROR(file.ReadAt(position, sizeof(head), head.data()));
    if (head[0] > kBlockBytes) return damaged;
    position += sizeof(head);
    block.resize(head[0]);
    BERTH_RETURN_IF_ERROR(file.ReadAt(position, head[0], block.data()));
    position += head[0];
    taken = 0;
    return head == HeadOf(++number, block) ? absl::OkStatus() : damaged;
  };
  const auto source = [&](int64_t bytes, void* destination) {
    for (int64_t done = 0; done < bytes;) {
      if (taken == block.size()) BERTH_RETURN_IF_ERROR(next_block());
      const size_t count = block.copy(static_cast<char*>(destination) + done, bytes - done, taken);
      taken += count;
      done += static_cast<int64_t>(count);
    }
    return absl::OkStatus();
  };
  Archive archive(source, file.size());
  BERTH_RETURN_IF_ERROR(archive.KeepFormat(kFormat));
  read(archive);
  if (!is_whole || !archive.Require(taken == block.size())) return archive.status();
  BERTH_RETURN_IF_ERROR(next_block());
  return block.empty() && position == file.size() ? absl::OkStatus() : damaged;
}

}  // namespace berth
