#pragma once

#include "core/base/status.h"
#include "core/io/file_system.h"

namespace berth {

// For tests: another FileSystem, in which the n-th change fails, and with `for_good` all later ones
// too, as if the process had died. For one thread.
class FailingFiles : public FileSystem {
 public:
  FailingFiles(const FileSystem& real, int n, bool for_good)
      : real_(real), changes_left_(n), for_good_(for_good) {}

  bool has_failed() const { return changes_left_ < 0; }

  absl::StatusOr<InputFile> Open(std::string_view path) const override { return real_.Open(path); }
  absl::StatusOr<std::vector<std::string>> Match(std::string_view pattern) const override {
    return real_.Match(pattern);
  }
  absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(std::string_view path) const override {
    BERTH_RETURN_IF_ERROR(Change());
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> file, real_.CreateFile(path));
    return std::make_unique<Output>(*this, std::move(file));
  }
  absl::Status AppendToFile(std::string_view path, std::string_view bytes) const override {
    BERTH_RETURN_IF_ERROR(Change());
    return real_.AppendToFile(path, bytes);
  }
  absl::Status Rename(std::string_view from, std::string_view to) const override {
    BERTH_RETURN_IF_ERROR(Change());
    return real_.Rename(from, to);
  }
  absl::Status HardLink(std::string_view from, std::string_view to) const override {
    BERTH_RETURN_IF_ERROR(Change());
    return real_.HardLink(from, to);
  }
  void RemoveLeftoversBeside(std::string_view path) const override {
    if (Change().ok()) real_.RemoveLeftoversBeside(path);
  }
  absl::Status Remove(std::string_view path) const override {
    BERTH_RETURN_IF_ERROR(Change());
    return real_.Remove(path);
  }
  absl::Status RemoveEmptyDirectory(std::string_view path) const override {
    BERTH_RETURN_IF_ERROR(Change());
    return real_.RemoveEmptyDirectory(path);
  }
  std::mutex& MutexFor(std::string_view path) const override { return real_.MutexFor(path); }

 private:
  class Output : public OutputFile {
   public:
    Output(const FailingFiles& files, std::unique_ptr<OutputFile> real)
        : files_(files), real_(std::move(real)) {}

    const std::string& temporary_path() const override { return real_->temporary_path(); }
    absl::Status Append(std::string_view bytes) override {
      BERTH_RETURN_IF_ERROR(files_.Change());
      return real_->Append(bytes);
    }
    absl::Status Sync() override {
      BERTH_RETURN_IF_ERROR(files_.Change());
      return real_->Sync();
    }
    absl::Status Commit() override {
      BERTH_RETURN_IF_ERROR(files_.Change());
      return real_->Commit();
    }

   private:
    const FailingFiles& files_;
    const std::unique_ptr<OutputFile> real_;
  };

  absl::Status Change() const {
    const int left = changes_left_--;
    return left == 0 || (left < 0 && for_good_) ? absl::UnknownError("an injected fault")
                                                : absl::OkStatus();
  }

  const FileSystem& real_;
  mutable int changes_left_;
  const bool for_good_;
};

}  // namespace berth
