#include "core/io/file_system.h"

#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {

absl::Status InputFile::ReadAt(int64_t offset, int64_t bytes, void* destination) const {
  BERTH_ASSIGN_OR_RETURN(const int64_t count, source_->ReadUpTo(offset, bytes, destination));
  if (count < bytes) return absl::DataLossError(path_ + " is cut short");
  return absl::OkStatus();
}

absl::StatusOr<int64_t> InputFile::Read(int64_t bytes, void* destination) {
  BERTH_ASSIGN_OR_RETURN(const int64_t count, source_->ReadUpTo(position_, bytes, destination));
  position_ += count;
  return count;
}

absl::StatusOr<std::string> InputFile::ReadAll(int64_t limit_bytes) const {
  if (size_ > limit_bytes) {
    return ResourceExhausted(path_, " has ", FormatBytes(size_),
                             ", and the most that is read whole is ", FormatBytes(limit_bytes));
  }
  BERTH_RETURN_IF_ERROR(HostCharge(path_, "Read it in parts.").Add(size_));
  std::string contents(size_, '\0');
  BERTH_RETURN_IF_ERROR(ReadAt(0, size_, contents.data()));
  return contents;
}

absl::Status FileSystem::WriteFile(std::string_view path, std::string_view contents) const {
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, CreateFile(path));
  BERTH_RETURN_IF_ERROR(file->Append(contents));
  return file->Commit();
}

}  // namespace berth
