#include "client/files/edit_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "client/files/file.h"
#include "core/base/status.h"

namespace berth {
namespace {

absl::Status CannotChange(const std::string& path) {
  return FailedPrecondition("cannot change ", path, ": ", std::generic_category().message(errno));
}

bool WriteToDescriptor(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return fsync(file) == 0;
}

// `old` is null for a new file.
absl::Status Replace(const std::string& path, const struct stat* old, std::string_view contents) {
  std::string draft = path + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return CannotChange(path);
  const absl::Cleanup close_file = [file] { close(file); };
  const bool is_like_old = old == nullptr || (fchown(file, old->st_uid, old->st_gid) == 0 &&
                                              fchmod(file, old->st_mode & ALLPERMS) == 0);
  if (is_like_old && WriteToDescriptor(file, contents) &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status error = CannotChange(path);
  std::remove(draft.c_str());
  return error;
}

}  // namespace

absl::Status EditFile(const std::string& path,
                      absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> edit) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(AbsolutePath(path), error);
  if (error) return FailedPrecondition("cannot change ", path, ": ", error.message());
  const int directory = open(real.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return CannotChange(path);
  const absl::Cleanup unlock = [directory] { close(directory); };
  flock(directory, LOCK_EX);  // A file system that has no locks is no reason to refuse.

  struct stat old = {};
  const bool exists = stat(real.c_str(), &old) == 0;
  std::string contents;
  if (exists) {
    if (!S_ISREG(old.st_mode)) return FailedPrecondition(path, " is not a regular file");
    BERTH_ASSIGN_OR_RETURN(contents, ReadFile(path));
  }
  BERTH_ASSIGN_OR_RETURN(contents, edit(contents));
  BERTH_RETURN_IF_ERROR(Replace(real, exists ? &old : nullptr, contents));
  fsync(directory);
  return absl::OkStatus();
}

}  // namespace berth
