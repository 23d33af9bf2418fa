#include "core/io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <random>
#include <shared_mutex>

#include "absl/time/clock.h"
#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/io/file_context.h"

namespace berth {
namespace {

struct OpenFile {
  Descriptor descriptor;
  struct stat facts;
};

InputFile::Stamp StampOf(const struct stat& facts) {
  // A file system's clock ticks every few milliseconds or, if it has no fractions, seconds.
  const absl::Time changed = absl::TimeFromTimespec(facts.st_ctim);
  const absl::Duration tick = absl::Milliseconds(facts.st_ctim.tv_nsec == 0 ? 2000 : 50);
  return {absl::StrCat(facts.st_dev, " ", facts.st_ino, " ", facts.st_size, " ",
                       absl::ToUnixNanos(absl::TimeFromTimespec(facts.st_mtim)), " ",
                       absl::ToUnixNanos(changed)),
          absl::Now() - changed > tick};
}

absl::StatusOr<OpenFile> OpenRegular(const FilePlace& place, int flags) {
  // Without O_NONBLOCK, opening a pipe would wait for its other end.
  Descriptor file(openat(place.directory.get(), place.name.c_str(),
                         flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666));
  struct stat facts{};
  if (!file.valid() || fstat(file.get(), &facts) != 0) return FileError("open", place.path);
  if (!S_ISREG(facts.st_mode)) {
    return FailedPrecondition(place.path, " on ", FileContext::Current().disk,
                              " is not a regular file");
  }
  return OpenFile{std::move(file), facts};
}

absl::StatusOr<std::unique_ptr<HostCharge>> ChargeDescriptors(const FilePlace& place, int count) {
  auto charge = std::make_unique<HostCharge>(
      "opening " + place.path, "Keep fewer files open, as with a smaller cycle_length.",
      HostGood::kFiles);
  BERTH_RETURN_IF_ERROR(charge->Add(count));
  return charge;
}

// Between making a temporary file and locking it, it would pass for abandoned.
std::shared_mutex temporary_files_mutex;

absl::Status WriteAll(const Descriptor& file, std::string_view path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError("write", path);
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

class LocalSource : public InputFile::Source {
 public:
  LocalSource(Descriptor file, std::unique_ptr<HostCharge> charge, std::string path)
      : file_(std::move(file)), charge_(std::move(charge)), path_(std::move(path)) {}

  absl::StatusOr<int64_t> ReadUpTo(int64_t offset, int64_t bytes,
                                   void* destination) const override {
    int64_t done = 0;
    while (done < bytes) {
      const ssize_t count =
          pread(file_.get(), static_cast<char*>(destination) + done, bytes - done, offset + done);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return FileError("read", path_);
      if (count > 0) done += count;
    }
    return done;
  }

 private:
  const Descriptor file_;
  const std::unique_ptr<HostCharge> charge_;
  const std::string path_;
};

class LocalOutput : public OutputFile {
 public:
  LocalOutput(FilePlace place, const std::string& suffix)
      : place_(std::move(place)),
        temporary_name_(place_.name + suffix),
        temporary_path_(place_.path + suffix) {}

  ~LocalOutput() override {
    if (file_.valid()) unlinkat(place_.directory.get(), temporary_name_.c_str(), 0);
  }

  absl::Status Open() {
    BERTH_ASSIGN_OR_RETURN(charge_, ChargeDescriptors(place_, 2));
    const std::shared_lock lock(temporary_files_mutex);
    file_ = Descriptor(openat(place_.directory.get(), temporary_name_.c_str(),
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_.valid()) return FileError("create", place_.path);
    flock(file_.get(), LOCK_EX | LOCK_NB);  // Where there are no locks, nothing is removed.
    return absl::OkStatus();
  }

  const std::string& temporary_path() const override { return temporary_path_; }

  absl::Status Append(std::string_view bytes) override {
    return WriteAll(file_, place_.path, bytes);
  }

  absl::Status Sync() override {
    return fsync(file_.get()) == 0 ? absl::OkStatus() : FileError("write", place_.path);
  }

  absl::Status Commit() override {
    BERTH_RETURN_IF_ERROR(Sync());
    const int directory = place_.directory.get();
    if (renameat(directory, temporary_name_.c_str(), directory, place_.name.c_str()) != 0) {
      return FileError("replace", place_.path);
    }
    file_ = Descriptor();
    return place_.SyncDirectory();
  }

 private:
  const FilePlace place_;
  const std::string temporary_name_;
  const std::string temporary_path_;
  std::unique_ptr<HostCharge> charge_;
  Descriptor file_;
};

}  // namespace

Descriptor::~Descriptor() {
  const int saved = errno;
  if (valid()) close(number_);
  errno = saved;
}

absl::Status FileError(std::string_view action, std::string_view path) {
  const int cause = errno;
  absl::Status error = absl::ErrnoToStatus(
      cause, absl::StrCat("cannot ", action, " ", path, " on ", FileContext::Current().disk));
  // On these codes TensorFlow's clients take the server for lost, and retry for ever.
  if (absl::IsUnavailable(error) || absl::IsAborted(error))
    return absl::UnknownError(error.message());
  return error;
}

absl::Status FilePlace::SyncDirectory() const {
  const Descriptor readable(openat(directory.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A directory that may not be read, or whose file system cannot sync one, has to do without.
  if (readable.valid() && fsync(readable.get()) != 0 && errno != EINVAL) {
    return FileError("sync the directory of", path);
  }
  return absl::OkStatus();
}

absl::Status FilePlace::Append(std::string_view bytes) const {
  BERTH_ASSIGN_OR_RETURN(const OpenFile file, OpenRegular(*this, O_WRONLY | O_APPEND | O_CREAT));
  absl::Status written = WriteAll(file.descriptor, path, bytes);
  if (!written.ok() && ftruncate(file.descriptor.get(), file.facts.st_size) != 0) {
    return FileError("undo a failed write to", path);
  }
  return written;
}

absl::StatusOr<InputFile> OpenLocalFile(const FilePlace& place) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<HostCharge> charge, ChargeDescriptors(place, 1));
  BERTH_ASSIGN_OR_RETURN(OpenFile file, OpenRegular(place, O_RDONLY));
  return InputFile(
      std::make_unique<LocalSource>(std::move(file.descriptor), std::move(charge), place.path),
      place.path, file.facts.st_size, StampOf(file.facts));
}

absl::StatusOr<std::unique_ptr<OutputFile>> CreateLocalFile(FilePlace place) {
  auto output = std::make_unique<LocalOutput>(
      std::move(place), absl::StrCat(".tmp-", absl::Hex(std::random_device()(), absl::kZeroPad8)));
  BERTH_RETURN_IF_ERROR(output->Open());
  return output;
}

void RemoveIfAbandoned(const FilePlace& place) {
  const std::unique_lock lock(temporary_files_mutex);
  const absl::StatusOr<OpenFile> file = OpenRegular(place, O_WRONLY);
  if (file.ok() && flock(file->descriptor.get(), LOCK_EX | LOCK_NB) == 0) {
    unlinkat(place.directory.get(), place.name.c_str(), 0);
  }
}

}  // namespace berth
