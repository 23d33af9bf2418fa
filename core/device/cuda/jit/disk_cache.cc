// An entry is the checksum of the value in eight hexadecimal digits, the whole key, and the value.

#include "core/device/cuda/jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>
#include <tuple>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"

namespace berth::cuda {
namespace {

constexpr size_t kChecksumDigits = 8;
constexpr std::string_view kSuffix = ".entry";

std::string Checksum(std::string_view bytes) {
  return absl::StrCat(
      absl::Hex(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), absl::kZeroPad8));
}

bool MakePrivateDirectory(const std::string& path) {
  for (size_t slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), 0777);
  }
  mkdir(path.c_str(), 0700);
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

std::string DiskCache::DefaultDirectory(std::string_view name) {
  for (const auto& [variable, below] :
       {std::pair{"BERTH_CACHE", "/"}, {"XDG_CACHE_HOME", "/berth/"}, {"HOME", "/.cache/berth/"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') return absl::StrCat(root, below, name);
  }
  return "";
}

DiskCache::DiskCache(std::string directory, int64_t limit_bytes) {
  if (directory.empty() || !MakePrivateDirectory(directory)) return;
  directory_ = std::move(directory);
  Trim(limit_bytes);
}

std::string DiskCache::PathOf(std::string_view key) const {
  const size_t hash = std::hash<std::string_view>()(key);
  return absl::StrCat(directory_, "/", absl::Hex(hash, absl::kZeroPad16), kSuffix);
}

std::optional<std::string> DiskCache::Get(std::string_view key) const {
  if (directory_.empty()) return std::nullopt;
  const std::string path = PathOf(key);
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string_view entry = contents.view();
  if (entry.size() < kChecksumDigits || !entry.substr(kChecksumDigits).starts_with(key)) {
    return std::nullopt;
  }
  const std::string_view value = entry.substr(kChecksumDigits + key.size());
  if (!entry.starts_with(Checksum(value))) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // For Trim().
  return std::string(value);
}

void DiskCache::Put(std::string_view key, std::string_view value) const {
  if (directory_.empty()) return;
  std::string temporary = absl::StrCat(directory_, "/XXXXXX", kSuffix);
  const int file = mkostemps(temporary.data(), kSuffix.size(), O_CLOEXEC);
  if (file < 0) return;
  const std::string entry = absl::StrCat(Checksum(value), key, value);
  const bool written = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !written || std::rename(temporary.c_str(), PathOf(key).c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

void DiskCache::Trim(int64_t limit_bytes) const {
  DIR* directory = opendir(directory_.c_str());
  if (directory == nullptr) return;
  std::vector<std::tuple<int64_t, int64_t, std::string>> entries;  // Time, bytes and name.
  while (const dirent* entry = readdir(directory)) {
    struct stat status{};
    if (std::string_view(entry->d_name).ends_with(kSuffix) &&
        fstatat(dirfd(directory), entry->d_name, &status, 0) == 0) {
      entries.emplace_back(status.st_mtime, status.st_size, entry->d_name);
    }
  }
  std::ranges::sort(entries, std::greater());
  for (const auto& [time, bytes, name] : entries) {
    limit_bytes -= bytes;
    if (limit_bytes < 0) unlinkat(dirfd(directory), name.c_str(), 0);
  }
  closedir(directory);
}

}  // namespace berth::cuda
