#include "client/files/npz.h"

#include <zip.h>

#include <array>
#include <memory>

#include "absl/strings/strip.h"
#include "client/files/file.h"
#include "client/files/npy.h"
#include "core/base/status.h"

namespace berth {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::StatusOr<Archive> OpenArchive(std::string_view contents) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(contents.data(), contents.size(), 0, &error);
  Archive archive(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error),
                  zip_discard);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  return InvalidArgument("it is cut short, or the archive's directory is damaged (", cause, ")");
}

absl::StatusOr<HostTensor> DecodeMember(zip_t& archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(&archive, member.index, 0), zip_fclose);
  if (file == nullptr) return InvalidArgument("it cannot be read: ", zip_strerror(&archive));
  // The size that the directory states may be false, so memory is taken as the bytes come.
  std::string contents;
  std::array<char, 1 << 16> block;
  while (contents.size() <= member.size) {
    const zip_int64_t count = zip_fread(file.get(), block.data(), block.size());
    if (count == 0) return DecodeNpy(contents);
    if (count < 0) return InvalidArgument("it is damaged: ", zip_file_strerror(file.get()));
    contents.append(block.data(), count);
  }
  return InvalidArgument("it is damaged: it is longer than the archive says");
}

}  // namespace

bool IsNpz(std::string_view contents) { return contents.starts_with("PK"); }

absl::StatusOr<std::map<std::string, HostTensor>> DecodeNpz(std::string_view contents) {
  BERTH_ASSIGN_OR_RETURN(const Archive archive, OpenArchive(contents));
  std::map<std::string, HostTensor> arrays;
  zip_stat_t member;
  for (zip_uint64_t i = 0; zip_stat_index(archive.get(), i, 0, &member) == 0; ++i) {
    std::string_view name = member.name;
    if (!absl::ConsumeSuffix(&name, ".npy") || name.starts_with("__MACOSX/")) continue;
    const absl::StatusOr<HostTensor> array = DecodeMember(*archive, member);
    BERTH_RETURN_IF_ERROR(About(member.name, array.status()));
    arrays.emplace(name, *array);
  }
  if (arrays.empty()) return InvalidArgument("it is a zip archive with no NumPy array in it");
  return arrays;
}

}  // namespace berth
