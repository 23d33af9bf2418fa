#include "client/files/file.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "core/base/status.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

absl::Status SystemError(std::string_view verb, std::string_view path) {
  return FailedPrecondition("cannot ", verb, " ", path, ": ",
                            std::generic_category().message(errno));
}

bool WriteAll(const std::string& path, const absl::Cord& contents) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (!file) return false;
  for (const std::string_view chunk : contents.Chunks()) {
    if (std::fwrite(chunk.data(), 1, chunk.size(), file.get()) != chunk.size()) return false;
  }
  return std::fflush(file.get()) == 0;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const File file(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
  if (!file) return SystemError("read", path);
  std::string contents;
  std::error_code unknown_size;
  if (const auto size = fs::file_size(path, unknown_size); !unknown_size) contents.reserve(size);
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    contents.append(block.data(), count);
  }
  if (std::ferror(file.get())) return SystemError("read", path);
  return contents;
}

absl::Status WriteFile(const std::string& path, const absl::Cord& contents) {
  std::error_code reported_below;
  fs::create_directories(fs::path(path).parent_path(), reported_below);
  const std::string draft = absl::StrCat(path, ".", getpid(), ".tmp");
  if (WriteAll(draft, contents) && std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status error = SystemError("write", path);
  std::remove(draft.c_str());
  return error;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool IsDirectory(const std::string& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

bool IsFile(const std::string& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

std::string AbsolutePath(const std::string& path) {
  std::error_code no_working_directory;
  const fs::path absolute = fs::absolute(path, no_working_directory);
  return no_working_directory ? path : absolute.string();
}

std::optional<std::string_view> RecognizeFile(std::string_view contents) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kBeginnings = {{
      {"\x93NUMPY"sv, "a NumPy array"},
      {"PK\3\4"sv, "a zip archive, such as an .npz or .keras file"},
      {"\x89HDF"sv, "an HDF5 file, such as a Keras .h5 model"},
      {"\x1f\x8b"sv, "a gzip file"},
      {"version https://git-lfs"sv, "a Git LFS pointer, whose contents `git lfs pull` fetches"},
      {"model_checkpoint_path"sv, "a list of checkpoints"},
  }};
  if (contents.empty()) return "empty";
  for (const auto& [beginning, kind] : kBeginnings) {
    if (contents.starts_with(beginning)) return kind;
  }
  if (contents.size() > 8 && contents.substr(4, 4) == "TFL3") return "a TensorFlow Lite model";
  if (contents.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb")) return "the index of a checkpoint";
  return std::nullopt;
}

absl::Status About(std::string_view subject, const absl::Status& status) {
  return status.ok() ? status : MakeError(status.code(), subject, ": ", status.message());
}

}  // namespace berth
