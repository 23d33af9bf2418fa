// Where a request of several messages ends in its stream.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "core/base/status.h"
#include "core/rpc/tensor_chunks.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/sync_stream.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {

template <typename Request>
class RequestReader {
 public:
  virtual ~RequestReader() = default;

  // False after the request's last message, and an error if it broke off.
  virtual absl::StatusOr<bool> Next(Request& message) = 0;
};

// A request that is all that the client sends.
template <typename Request>
class WholeCall final : public RequestReader<Request> {
 public:
  WholeCall(const grpc::ServerContext& context, grpc::internal::ReaderInterface<Request>& stream)
      : context_(context), stream_(stream) {}

  absl::StatusOr<bool> Next(Request& message) override {
    // Read() fails alike at the end and on a malformed message, but only parsing clears this.
    constexpr std::string_view kUnread = "unread";
    message.set_session(kUnread);
    if (stream_.Read(&message)) return true;
    if (message.session() != kUnread) return InvalidArgument("a message of the call is malformed");
    if (context_.IsCancelled()) return absl::CancelledError("the call was cancelled");
    return false;
  }

 private:
  const grpc::ServerContext& context_;
  grpc::internal::ReaderInterface<Request>& stream_;
};

// The runs of a RunEach call, and their replies.
class RunFraming final : public RequestReader<v1::RunRequest> {
 public:
  using Stream = grpc::ServerReaderWriter<v1::RunEvents, v1::RunRequest>;

  explicit RunFraming(Stream& stream) : stream_(stream) {}

  // Waits for the run after the first. False if the client has ended the call instead.
  bool AwaitRun() { return is_ahead_ = stream_.Read(&ahead_); }

  absl::StatusOr<bool> Next(v1::RunRequest& message) override {
    if (std::exchange(is_ahead_, false)) {
      message.Swap(&ahead_);
    } else if (!expects_more_) {
      return false;
    } else if (!stream_.Read(&message)) {
      return InvalidArgument("a message of the run is malformed or missing");
    }
    expects_more_ = message.more();
    return true;
  }

  // Small fetches wait for their step's report. Returns false if the client has gone.
  bool Send(v1::RunResponse&& event, bool last) {
    waiting_bytes_ += static_cast<int64_t>(event.ByteSizeLong());
    const bool may_wait = event.has_fetch() && waiting_bytes_ < kChunkBytes;
    *waiting_.add_events() = std::move(event);
    if (may_wait) return true;
    waiting_bytes_ = 0;
    waiting_.set_finished(last);
    return stream_.Write(std::exchange(waiting_, {}));
  }

 private:
  Stream& stream_;
  v1::RunRequest ahead_;
  bool is_ahead_ = false;
  bool expects_more_ = true;
  v1::RunEvents waiting_;
  int64_t waiting_bytes_ = 0;
};

}  // namespace berth
