#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/io/file.h"

namespace berth {

// No graph may reach a file that has this in its name, wherever it lies: it is a saved session.
inline constexpr std::string_view kStateFileSuffix = ".berth-state";

// `path` without "file://". Fails if it is empty, too long, or has another scheme.
absl::StatusOr<std::string_view> LocalPath(std::string_view path);

// The one door from a graph to this machine's disk. Whatever lies outside its directories, by way
// of
// ".." or of a symbolic link too, is refused with PermissionDenied and left untouched.
//
// A path is first resolved, and then opened name by name from its storage directory without
// following links, so a link that appears in between leads nowhere. Directories are known by their
// paths, so one that has been replaced is the new one. Thread-safe.
class Storage : public FileSystem {
 public:
  // The directories must exist. With none, every path is refused.
  static absl::StatusOr<std::shared_ptr<const Storage>> Create(
      const std::vector<std::string>& directories);

  // For one person on loopback: the working directory (unless it is "/"), the home directory
  // without its hidden entries, and the temporary directory.
  static std::shared_ptr<const Storage> CreateDefault();

  // What `berth connect` offers of its user's files for a program that works in `directory`: that,
  // unless it is the home directory or "/", the user's own files in the temporary directory, and
  // `shared`, whose directories must exist. Hidden entries beneath them are left out.
  static absl::StatusOr<std::shared_ptr<const Storage>> CreateOffer(
      const std::string& directory, const std::vector<std::string>& shared);

  // A relative path starts at the first directory. In the result it starts at `start`, which is
  // absolute, or else is refused with that error.
  std::shared_ptr<const Storage> StartingAt(absl::StatusOr<std::string> start) const;

  bool Allows(std::string_view path) const;

  // Whether the path is absolute, and lies in a directory that somebody has named for this storage.
  bool Claims(std::string_view path) const;

  // Absolute, and free of links.
  std::vector<std::string> directories() const;

  absl::StatusOr<InputFile> Open(std::string_view path) const override;
  absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(std::string_view path) const override;
  absl::Status AppendToFile(std::string_view path, std::string_view bytes) const override;
  absl::StatusOr<std::vector<std::string>> Match(std::string_view pattern) const override;
  absl::Status Rename(std::string_view from, std::string_view to) const override;
  absl::Status HardLink(std::string_view from, std::string_view to) const override;
  void RemoveLeftoversBeside(std::string_view path) const override;
  absl::Status Remove(std::string_view path) const override;
  absl::Status RemoveEmptyDirectory(std::string_view path) const override;
  std::mutex& MutexFor(std::string_view path) const override;

 private:
  struct Root {
    std::string path;
    bool hides_dot_files = false;  // Those directly in it.
    bool has_only_own = false;     // Other Unix users' entries are refused.
    bool is_barred = false;        // Even where it lies within another.
  };

  enum class Purpose : uint8_t { kNamed, kDefault, kOffer };

  // Reading follows a link in the last name of a path. The others act on the link itself.
  enum class Intent : uint8_t { kRead, kChange, kCreate };

  Storage() = default;

  absl::Status AddRoot(const std::string& directory);
  absl::StatusOr<FilePlace> Locate(std::string_view path, Intent intent) const;
  const Root* InnermostRoot(const std::string& resolved) const;
  bool Withholds(const Root& root, const std::vector<std::string>& names) const;
  absl::StatusOr<FilePlace> LocateRegular(std::string_view path) const;
  absl::Status Refusal(std::string_view path) const;
  std::vector<std::string> List(std::string_view directory) const;
  absl::Status Unlink(std::string_view path, int flags) const;
  bool Exists(std::string_view path) const;

  Purpose purpose_ = Purpose::kNamed;
  std::vector<Root> roots_;
  absl::StatusOr<std::string> start_ = std::string();  // Empty for the first directory.
};

}  // namespace berth
