// Open files. Storage makes them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/host_budget.h"

namespace berth {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// A name in an open directory. It need not exist.
struct FilePlace {
  Descriptor directory;
  std::string name;
  std::string path;  // Absolute, for messages.

  // Makes changes to the directory's entries survive a crash.
  absl::Status SyncDirectory() const;

  // See Storage::AppendToFile.
  absl::Status Append(std::string_view bytes) const;
};

// An error from errno: "cannot <action> <path> on the server's disk: <cause>".
absl::Status FileError(std::string_view action, std::string_view path);

// A regular file, which is charged to the current HostBudget while it is open. ReadAt() may be
// called from several threads.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const FilePlace& place);

  const std::string& path() const { return path_; }

  // When it was opened.
  int64_t size() const { return size_; }

  // DataLoss if the file ends too soon.
  absl::Status ReadAt(int64_t offset, int64_t bytes, void* destination) const;

  // Reads on from the last call, unbuffered. Returns fewer than `bytes` only at the end.
  absl::StatusOr<int64_t> Read(int64_t bytes, void* destination);

  // ResourceExhausted if the file is larger than `limit_bytes`.
  absl::StatusOr<std::string> ReadAll(int64_t limit_bytes) const;

 private:
  InputFile(Descriptor file, std::unique_ptr<HostCharge> charge, std::string path, int64_t size)
      : file_(std::move(file)), charge_(std::move(charge)), path_(std::move(path)), size_(size) {}

  absl::StatusOr<int64_t> ReadUpTo(int64_t offset, int64_t bytes, void* destination) const;

  Descriptor file_;
  std::unique_ptr<HostCharge> charge_;
  std::string path_;
  int64_t size_;
  int64_t position_ = 0;
};

// A file that is written under a temporary name. Until Commit(), what has its real name is
// untouched; if it is destroyed before, nothing is left.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(FilePlace place);

  // For a file under such a name: removes it unless its writer, in any process, is still alive.
  static void RemoveIfAbandoned(const FilePlace& place);

  OutputFile(OutputFile&&) = default;
  ~OutputFile();

  const std::string& temporary_path() const { return temporary_path_; }

  absl::Status Append(std::string_view bytes);

  // Waits until the contents are on the disk.
  absl::Status Sync();

  // Syncs, and gives the file its real name in one step.
  absl::Status Commit();

 private:
  OutputFile(FilePlace place, const std::string& suffix);

  FilePlace place_;
  std::string temporary_name_;
  std::string temporary_path_;
  std::unique_ptr<HostCharge> charge_;
  Descriptor file_;
};

}  // namespace berth
