#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "proto/berth/v1/link.pb.h"

namespace berth {

// One call of Link.Attend, without its transport: requests go out in their order, and replies find
// those who wait for them. To ask never blocks, so a client that does not read holds up only its
// own steps, and those can be cancelled. Thread-safe.
class Line : public std::enable_shared_from_this<Line> {
 public:
  // A request under way. If it is destroyed before it has been sent, it never is.
  class Answer {
   public:
    Answer(std::shared_ptr<Line> line, int64_t id) : line_(std::move(line)), id_(id) {}
    Answer(Answer&&) = default;
    ~Answer();

    bool is_ready() const;

    // Call it once. Fails with the client's error, that of the current FileContext, or Broken().
    absl::StatusOr<v1::LinkReply> Await();

    // Whether the line was cut before there was a reply.
    bool is_lost() const;

   private:
    std::shared_ptr<Line> line_;
    int64_t id_;
  };

  // Not Unavailable, on which TensorFlow would send the step again.
  static absl::Status Broken();

  Answer Ask(v1::LinkRequest request);

  // For a small request whose outcome does not matter.
  void Tell(v1::LinkRequest request);

  // A number for LinkRequest::file.
  int64_t NewFile();

  // For the transport. Next() waits, and gives nothing once the line is cut.
  std::optional<v1::LinkRequest> Next();
  void Deliver(v1::LinkReply reply);
  void Cut();

  bool is_cut() const;

 private:
  static constexpr size_t kMostUnsent = 100'000;

  int64_t Send(v1::LinkRequest request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::condition_variable has_request_;
  std::condition_variable has_reply_;
  int64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<int64_t, v1::LinkRequest> unsent_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, std::optional<v1::LinkReply>> awaited_ ABSL_GUARDED_BY(mutex_);
  bool is_cut_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace berth
