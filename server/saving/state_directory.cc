#include "server/saving/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/io/storage.h"
#include "server/access/tokens.h"
#include "server/saving/state_file.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

// What a file counts for at least, which bounds their number.
constexpr int64_t kLeastFileBytes = kMiB;

std::string FileOf(const std::string& key) {
  const std::string hash = HashToken(key);
  return absl::StrCat(hash.substr(hash.find(':') + 1), kStateFileSuffix);
}

// Reads the label and, unless `rest` is null, all that follows. Gives the file's size.
absl::StatusOr<int64_t> ReadAt(const FilePlace& place, StateLabel& label,
                               const StateDirectory::Keeper* rest) {
  BERTH_ASSIGN_OR_RETURN(const InputFile file, OpenLocalFile(place));
  const absl::Status status = ReadStateFile(file, rest != nullptr, [&](Archive& archive) {
    archive(label);
    if (rest != nullptr && archive.ok()) (*rest)(archive);
  });
  if (status.ok()) return file.size();
  return MakeError(status.code(), "cannot bring back ", place.path, ": ", status.message(),
                   ". The file is kept.");
}

}  // namespace

absl::Status StateDirectory::Open(Options options) {
  const MutexLock lock(mutex_);
  options_ = std::move(options);
  absl::Status status = Attach(options_.is_required);
  if (!status.ok()) options_ = {};
  return status;
}

bool StateDirectory::is_open() const {
  const MutexLock lock(mutex_);
  return !options_.path.empty() && options_.limit_bytes > 0;
}

absl::Status StateDirectory::Attach(bool create) {
  if (directory_.valid()) return absl::OkStatus();
  const std::string& path = options_.path;
  std::error_code ignored;  // To open it fails too.
  if (create) {
    fs::create_directories(fs::path(path).parent_path(), ignored);
    if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return FileError("make the state directory", path);
    }
  }
  Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory.valid()) {
    return create ? FileError("open the state directory", path) : absl::OkStatus();
  }
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return FailedPrecondition("another server has the state directory ", path,
                              ": give each its own with --state-dir");
  }
  directory_ = std::move(directory);
  for (fs::directory_iterator file(path, ignored); file != fs::end(file); file.increment(ignored)) {
    const std::string name = file->path().filename();
    if (!absl::StrContains(name, kStateFileSuffix)) continue;
    BERTH_ASSIGN_OR_RETURN(const FilePlace place, PlaceOf(name));
    StateLabel label;
    if (!name.ends_with(kStateFileSuffix)) {
      if (absl::StrContains(name, ".tmp-")) RemoveIfAbandoned(place);
    } else if (const absl::StatusOr<int64_t> size = ReadAt(place, label, nullptr); size.ok()) {
      Index(name, std::move(label), *size);
    } else {
      log_(size.status().message());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<FilePlace> StateDirectory::PlaceOf(const std::string& file) const {
  if (!directory_.valid()) return NotFound("nothing has been saved");
  FilePlace place = {Descriptor(fcntl(directory_.get(), F_DUPFD_CLOEXEC, 0)), file,
                     absl::StrCat(options_.path, "/", file)};
  if (!place.directory.valid()) return FileError("reach", place.path);
  return place;
}

void StateDirectory::Index(const std::string& file, StateLabel label, int64_t bytes) {
  entries_[file] = {absl::StrCat("saved ", ++entries_named_), std::move(label), bytes};
}

absl::Status StateDirectory::Write(const std::string& key, StateLabel label, Keeper write) {
  const std::string name = FileOf(key);
  MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(Attach(/*create=*/true));
  int64_t used = 0;
  for (const auto& [file, entry] : entries_) {
    if (entry.label.user == label.user) used += std::max(entry.bytes, kLeastFileBytes);
  }
  const absl::Status too_large = ResourceExhausted(
      "it does not fit in the ", FormatBytes(options_.limit_bytes),
      " that a user may have in the state directory (--state-limit), of which ", FormatBytes(used),
      " are taken. `berth sessions` lists what is saved, and `berth kill` removes it");
  const int64_t room = label.loss.empty() ? options_.limit_bytes - used : INT64_MAX;
  BERTH_ASSIGN_OR_RETURN(FilePlace place, PlaceOf(name));
  lock.Unlock();

  label.saved_at = absl::ToUnixSeconds(absl::Now());
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, CreateLocalFile(std::move(place)));
  if (chmod(file->temporary_path().c_str(), S_IRUSR | S_IWUSR) != 0) {
    return FileError("protect", file->temporary_path());
  }
  BERTH_ASSIGN_OR_RETURN(const int64_t size,
                         WriteStateFile(*file, room, too_large, [&](Archive& archive) {
                           archive(label);
                           write(archive);
                         }));
  BERTH_RETURN_IF_ERROR(file->Commit());
  lock.Relock();
  Index(name, std::move(label), size);
  return absl::OkStatus();
}

absl::StatusOr<StateLabel> StateDirectory::LabelOf(const std::string& key) const {
  MutexLock lock(mutex_);
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, PlaceOf(FileOf(key)));
  lock.Unlock();
  StateLabel label;
  BERTH_RETURN_IF_ERROR(ReadAt(place, label, nullptr).status());
  return label;
}

absl::Status StateDirectory::Read(const std::string& key, Keeper read) {
  MutexLock lock(mutex_);
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, PlaceOf(FileOf(key)));
  lock.Unlock();
  StateLabel label;
  absl::Status status = ReadAt(place, label, &read).status();
  lock.Relock();
  if (entries_.contains(place.name)) entries_[place.name].is_refused = !status.ok();
  return status;
}

bool StateDirectory::HasRefused(const std::string& key) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(FileOf(key));
  return found != entries_.end() && found->second.is_refused;
}

absl::Status StateDirectory::Unlink(const std::string& file) {
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, PlaceOf(file));
  if (unlinkat(place.directory.get(), file.c_str(), 0) != 0) return FileError("remove", place.path);
  entries_.erase(file);
  return place.SyncDirectory();
}

absl::Status StateDirectory::Remove(const std::string& key) {
  const MutexLock lock(mutex_);
  return Unlink(FileOf(key));
}

std::vector<StateDirectory::Entry> StateDirectory::List() const {
  const MutexLock lock(mutex_);
  std::vector<Entry> entries;
  entries.reserve(entries_.size());
  for (const auto& [file, entry] : entries_) entries.push_back(entry);
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.label.saved_at; });
  return entries;
}

std::vector<StateDirectory::Entry> StateDirectory::RemoveIf(
    absl::FunctionRef<bool(const Entry&)> chosen) {
  const MutexLock lock(mutex_);
  std::vector<Entry> removed;
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (!chosen(next++->second)) continue;
    auto [file, entry] = *std::prev(next);
    if (Unlink(file).ok()) removed.push_back(std::move(entry));
  }
  return removed;
}

}  // namespace berth
