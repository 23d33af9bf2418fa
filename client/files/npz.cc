#include "client/files/npz.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#define ZLIB_CONST
#include <zlib.h>

#include "client/files/file.h"
#include "client/files/npy.h"
#include "core/base/status.h"

namespace berth {
namespace {

// A 32-bit field with this value is continued in a Zip64 record.
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr int kStored = 0;
constexpr int kDeflated = 8;

// Never out of range: what lies past the end is empty, or zero, and fails a later check.
std::string_view Slice(std::string_view bytes, uint64_t at, uint64_t count = UINT64_MAX) {
  return bytes.substr(std::min<uint64_t>(at, bytes.size()), count);
}

uint64_t LittleEndian(std::string_view bytes, uint64_t at, int width) {
  uint64_t number = 0;
  Slice(bytes, at, width).copy(reinterpret_cast<char*>(&number), width);
  return number;
}

struct Member {
  std::string_view name;
  uint64_t method, checksum, size, stored_size, offset;
};

void ReadZip64Fields(std::string_view extra, Member& member) {
  while (!extra.empty() && LittleEndian(extra, 0, 2) != 1)
    extra = Slice(extra, 4 + LittleEndian(extra, 2, 2));
  uint64_t at = 4;
  for (uint64_t* field : {&member.size, &member.stored_size, &member.offset}) {
    if (*field != kSeeZip64) continue;
    *field = LittleEndian(extra, at, 8);
    at += 8;
  }
}

Member ConsumeDirectoryEntry(std::string_view& entry) {
  Member member = {.name = Slice(entry, 46, LittleEndian(entry, 28, 2)),
                   .method = LittleEndian(entry, 10, 2),
                   .checksum = LittleEndian(entry, 16, 4),
                   .size = LittleEndian(entry, 24, 4),
                   .stored_size = LittleEndian(entry, 20, 4),
                   .offset = LittleEndian(entry, 42, 4)};
  const std::string_view extra = Slice(entry, 46 + member.name.size(), LittleEndian(entry, 30, 2));
  ReadZip64Fields(extra, member);
  entry = Slice(entry, 46 + member.name.size() + extra.size() + LittleEndian(entry, 32, 2));
  return member;
}

std::optional<std::string_view> FindDirectory(std::string_view archive) {
  const size_t end = archive.rfind("PK\5\6");
  if (end == std::string_view::npos || archive.size() - end < 22) return std::nullopt;
  uint64_t offset = LittleEndian(archive, end + 16, 4);
  if (offset == kSeeZip64)
    offset = LittleEndian(Slice(archive, archive.rfind("PK\6\6", end)), 48, 8);
  return Slice(archive, offset);
}

// Stops at damage, and soon after `limit` bytes.
std::string Inflate(std::string_view input, uint64_t limit) {
  std::string output;
  z_stream stream = {};
  std::array<Bytef, 1 << 16> block;
  for (int state = inflateInit2(&stream, -MAX_WBITS); state == Z_OK && output.size() <= limit;) {
    const std::string_view rest = Slice(input, stream.total_in, 1 << 30);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = rest.size();
    stream.next_out = block.data();
    stream.avail_out = block.size();
    state = inflate(&stream, Z_NO_FLUSH);
    output.append(reinterpret_cast<const char*>(block.data()), block.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  return output;
}

absl::StatusOr<HostTensor> DecodeMember(std::string_view archive, const Member& member) {
  if (member.method != kStored && member.method != kDeflated) {
    return InvalidArgument("it is compressed in a way that NumPy does not use");
  }
  const std::string_view local = Slice(archive, member.offset);
  std::string_view contents = Slice(
      local, 30 + LittleEndian(local, 26, 2) + LittleEndian(local, 28, 2), member.stored_size);
  std::string inflated;
  if (member.method == kDeflated) contents = inflated = Inflate(contents, member.size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) !=
      member.checksum) {
    return InvalidArgument("it is damaged: its checksum does not match");
  }
  return DecodeNpy(contents);
}

}  // namespace

bool IsNpz(std::string_view contents) { return contents.starts_with("PK"); }

absl::StatusOr<std::map<std::string, HostTensor>> DecodeNpz(std::string_view contents) {
  std::optional<std::string_view> directory = FindDirectory(contents);
  if (!directory) return InvalidArgument("it is cut short: the archive's directory is missing");
  std::map<std::string, HostTensor> arrays;
  while (directory->starts_with("PK\1\2")) {
    const Member member = ConsumeDirectoryEntry(*directory);
    if (!member.name.ends_with(".npy") || member.name.starts_with("__MACOSX/")) continue;
    const absl::StatusOr<HostTensor> array = DecodeMember(contents, member);
    BERTH_RETURN_IF_ERROR(About(member.name, array.status()));
    arrays.emplace(member.name.substr(0, member.name.size() - 4), *array);
  }
  if (arrays.empty()) return InvalidArgument("it is a zip archive with no NumPy array in it");
  return arrays;
}

}  // namespace berth
