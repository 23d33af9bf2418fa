// Open files of the server's disk. Storage makes them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/io/file_system.h"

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

  // See FileSystem::AppendToFile.
  absl::Status Append(std::string_view bytes) const;
};

// An error from errno: "cannot <action> <path> on the server's disk: <cause>".
absl::Status FileError(std::string_view action, std::string_view path);

// Of a regular file. Both are charged to the current HostBudget while they are open.
absl::StatusOr<InputFile> OpenLocalFile(const FilePlace& place);
absl::StatusOr<std::unique_ptr<OutputFile>> CreateLocalFile(FilePlace place);

// For a file under a temporary name: removes it unless its writer, in any process, is still alive.
void RemoveIfAbandoned(const FilePlace& place);

}  // namespace berth
