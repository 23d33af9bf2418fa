#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/io/file.h"
#include "core/ir/archive.h"

namespace berth {

// What a file of the state directory says of itself.
struct StateLabel {
  std::string user;
  std::string state_name;
  bool is_session = true;       // Otherwise a named state.
  std::string token_hash = "";  // Of the token for which the session's handle stands, if it does.
  int64_t nodes = 0;
  int64_t steps = 0;
  int64_t saved_at = 0;   // In seconds of Unix time.
  std::string loss = "";  // If set, why it could not be saved. Then the file has nothing else.

  void Keep(Archive& archive) {
    archive(user, state_name, is_session, token_hash, nodes, steps, saved_at, loss);
  }
};

// Where sessions and named states wait while they are not in memory, one in a file. A file is named
// by the hash of its key, since a handle is a secret. Thread-safe, but only one thread may write,
// and only one may use a key at a time.
class StateDirectory {
 public:
  struct Options {
    std::string path;
    int64_t limit_bytes = 0;   // For each user.
    bool is_required = false;  // Otherwise it is made only when there is something to write.
  };

  struct Entry {
    std::string name;  // "saved 3"
    StateLabel label;
    int64_t bytes = 0;
    bool is_refused = false;
  };

  using Keeper = absl::FunctionRef<void(Archive&)>;

  explicit StateDirectory(Log log) : log_(std::move(log)) {}

  // Until then it has nothing, and takes nothing. Fails if another server has the directory.
  absl::Status Open(Options options);
  bool is_open() const;

  absl::Status Write(const std::string& key, StateLabel label, Keeper write);

  // NotFound if there is no file. Any other error names the file, which stays.
  absl::StatusOr<StateLabel> LabelOf(const std::string& key) const;
  absl::Status Read(const std::string& key, Keeper read);

  // Whether the last Read() of the key has failed.
  bool HasRefused(const std::string& key) const;

  absl::Status Remove(const std::string& key);

  // Damaged files are in neither.
  std::vector<Entry> List() const;
  std::vector<Entry> RemoveIf(absl::FunctionRef<bool(const Entry&)> chosen);

 private:
  absl::Status Attach(bool create) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<FilePlace> PlaceOf(const std::string& file) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Unlink(const std::string& file) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Index(const std::string& file, StateLabel label, int64_t bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Log log_;

  mutable Mutex mutex_;
  Options options_ ABSL_GUARDED_BY(mutex_);
  Descriptor directory_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);  // By the name of the file.
  int64_t entries_named_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
