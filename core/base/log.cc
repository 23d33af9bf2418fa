#include "core/base/log.h"

#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <memory>
#include <thread>
#include <utility>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "core/base/mutex.h"
#include "core/base/utf8.h"

namespace berth {
namespace {

// Writes on a thread of its own, so that a reader who stops does not stop the server.
class ErrorWriter {
 public:
  explicit ErrorWriter(bool json) : json_(json) {}

  // Returns once the line is out, unless the reader has fallen behind.
  void Add(std::string_view event) {
    constexpr size_t kMostWaitingBytes = 4 << 20;
    constexpr std::chrono::milliseconds kPatience(200);
    const std::string line = Format(event);
    MutexLock lock(mutex_);
    if (waiting_.size() >= kMostWaitingBytes) {
      ++dropped_;
      return;
    }
    waiting_ += line;
    changed_.notify_all();
    const int64_t number = ++added_;
    if (!is_behind_)
      is_behind_ = !changed_.wait_for(lock, kPatience, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return written_ >= number;
      });
  }

  [[noreturn]] void Run() {
    MutexLock lock(mutex_);
    while (true) {
      changed_.wait(lock,
                    [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !waiting_.empty(); });
      std::string text = std::exchange(waiting_, {});
      if (dropped_ > 0) {
        text += Format(absl::StrCat(std::exchange(dropped_, 0),
                                    " events are missing here: the log was not read"));
      }
      const int64_t number = added_;
      lock.Unlock();
      WriteAll(text);
      lock.Relock();
      written_ = number;
      is_behind_ &= !waiting_.empty();
      changed_.notify_all();
    }
  }

 private:
  std::string Format(std::string_view event) const {
    return FormatLogLine(std::chrono::system_clock::now(), event, json_);
  }

  // Not through stdio, whose lock others would wait for.
  static void WriteAll(std::string_view text) {
    while (!text.empty()) {
      const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
      if (count < 0 && errno != EINTR) return;
      if (count > 0) text.remove_prefix(count);
    }
  }

  const bool json_;
  Mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t added_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t written_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_behind_ ABSL_GUARDED_BY(mutex_) = false;
};

// Takes what gRPC and other libraries would write in a format of their own.
class LibrarySink : public absl::LogSink {
 public:
  explicit LibrarySink(std::shared_ptr<ErrorWriter> writer) : writer_(std::move(writer)) {}

  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() >= absl::LogSeverity::kWarning) writer_->Add(entry.text_message());
  }

 private:
  const std::shared_ptr<ErrorWriter> writer_;
};

}  // namespace

std::string FormatLogLine(std::chrono::system_clock::time_point time, std::string_view event,
                          bool json) {
  const std::string stamp =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
  if (json) return absl::StrCat(R"({"time":")", stamp, R"(","event":)", JsonString(event), "}\n");
  const std::string escaped = absl::Utf8SafeCHexEscape(ToValidUtf8(event));
  return absl::StrCat(stamp, " ", absl::StrReplaceAll(escaped, {{"\\\"", "\""}, {"\\'", "'"}}),
                      "\n");
}

Log StandardErrorLog(bool json) {
  const auto writer = std::make_shared<ErrorWriter>(json);
  std::thread(&ErrorWriter::Run, writer).detach();
  // Abseil holds the sink for good.
  absl::AddLogSink(new LibrarySink(writer));  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  return std::bind_front(&ErrorWriter::Add, writer);
}

}  // namespace berth
