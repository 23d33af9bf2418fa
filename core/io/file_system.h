// The interface through which a step reaches files.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace berth {

// A file that is open for reading. ReadAt() may be called from several threads.
class InputFile {
 public:
  // What a FileSystem implements.
  class Source {
   public:
    virtual ~Source() = default;

    // Returns fewer than `bytes` only at the end.
    virtual absl::StatusOr<int64_t> ReadUpTo(int64_t offset, int64_t bytes,
                                             void* destination) const = 0;
  };

  // Tells a file's contents from all others, and from its own at other times.
  struct Stamp {
    std::string text;
    bool is_settled = false;  // Otherwise it is so new that the next change may leave it the same.
  };

  InputFile(std::unique_ptr<const Source> source, std::string path, int64_t size, Stamp stamp)
      : source_(std::move(source)), path_(std::move(path)), size_(size), stamp_(std::move(stamp)) {}

  const std::string& path() const { return path_; }

  // When it was opened.
  int64_t size() const { return size_; }
  const Stamp& stamp() const { return stamp_; }

  // DataLoss if the file ends too soon.
  absl::Status ReadAt(int64_t offset, int64_t bytes, void* destination) const;

  // Reads on from the last call, unbuffered. Returns fewer than `bytes` only at the end.
  absl::StatusOr<int64_t> Read(int64_t bytes, void* destination);
  void Seek(int64_t position) { position_ = position; }

  // ResourceExhausted if the file is larger than `limit_bytes`.
  absl::StatusOr<std::string> ReadAll(int64_t limit_bytes) const;

 private:
  std::unique_ptr<const Source> source_;
  std::string path_;
  int64_t size_;
  Stamp stamp_;
  int64_t position_ = 0;
};

// A file that is written under a temporary name. Until Commit(), what has its real name is
// untouched; if it is destroyed before, nothing is left.
class OutputFile {
 public:
  virtual ~OutputFile() = default;

  // REQUIRES: Sync() has succeeded.
  virtual const std::string& temporary_path() const = 0;

  virtual absl::Status Append(std::string_view bytes) = 0;

  // Waits until the contents are on the disk.
  virtual absl::Status Sync() = 0;

  // Syncs, and gives the file its real name in one step.
  virtual absl::Status Commit() = 0;
};

// Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual absl::StatusOr<InputFile> Open(std::string_view path) const = 0;

  // Makes the missing directories above the file too.
  virtual absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(std::string_view path) const = 0;

  // Makes the file, and the directories above it, if they are missing. Does not sync. If not all of
  // the bytes can be written, none stays. REQUIRES: nobody else appends to the file meanwhile.
  virtual absl::Status AppendToFile(std::string_view path, std::string_view bytes) const = 0;

  // The paths, in order, that match a pattern with *, ? and [...]. Not finding any is no error.
  virtual absl::StatusOr<std::vector<std::string>> Match(std::string_view pattern) const = 0;

  // Both replace `to`, make the missing directories above it, and sync its directory. Only Rename()
  // does so in one step.
  virtual absl::Status Rename(std::string_view from, std::string_view to) const = 0;
  virtual absl::Status HardLink(std::string_view from, std::string_view to) const = 0;

  // Removes what killed writers of checkpoints and caches have left in the directory of `path`.
  virtual void RemoveLeftoversBeside(std::string_view path) const = 0;

  virtual absl::Status Remove(std::string_view path) const = 0;
  virtual absl::Status RemoveEmptyDirectory(std::string_view path) const = 0;

  // For a change of several steps around `path`, which others must not interleave with.
  virtual std::mutex& MutexFor(std::string_view path) const = 0;

  // Replaces the file in one step, and syncs it.
  absl::Status WriteFile(std::string_view path, std::string_view contents) const;
};

}  // namespace berth
