#include "client/run_calls.h"

#include <chrono>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/rpc/tensor_chunks.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

// After a longer pause the connection may have broken unseen, which only a new call survives.
constexpr std::chrono::seconds kLongestPause(1);

}  // namespace

class RunCalls::Call {
 public:
  explicit Call(Connection& connection) {
    connection.Authorize(context_);
    context_.set_initial_metadata_corked(true);  // Goes out with the first message.
    stream_ = connection.stub().RunEach(&context_);
  }

  ~Call() {
    if (is_open_) Cancel();
  }

  bool IsStale() const { return Clock::now() - last_used_ > kLongestPause; }

  // Small feeds share a message. A failed write shows later, in the call's status.
  void Send(v1::RunRequest request, const std::vector<NamedTensor>& feeds) {
    int64_t bytes = 0;
    const auto add = [&](v1::TensorChunk&& chunk) {
      if (bytes >= kChunkBytes) {
        request.set_more(true);
        if (!stream_->Write(std::exchange(request, {}))) return false;
        bytes = 0;
      }
      bytes += static_cast<int64_t>(chunk.ByteSizeLong());
      *request.add_feeds() = std::move(chunk);
      return true;
    };
    for (const auto& [name, tensor] : feeds) {
      if (!SendInChunks(name, tensor, add)) return;
    }
    stream_->Write(request);
  }

  // The run's outcome, or nothing if the server ended the call before it began.
  std::optional<absl::Status> Receive(Listener listener) {
    bool may_be_declined = last_used_ != Clock::time_point();
    for (v1::RunEvents reply; stream_->Read(&reply); may_be_declined = false) {
      for (const v1::RunResponse& event : reply.events()) {
        if (absl::Status status = listener(event); !status.ok()) return status;
      }
      if (reply.finished()) {
        last_used_ = Clock::now();
        return absl::OkStatus();
      }
    }
    is_open_ = false;
    if (absl::Status status = FromGrpc(stream_->Finish()); !status.ok()) return status;
    if (may_be_declined) return std::nullopt;
    return Internal("the server ended the call within a run");
  }

 private:
  void Cancel() {
    context_.TryCancel();
    for (v1::RunEvents reply; stream_->Read(&reply);) continue;
    stream_->Finish();
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::RunRequest, v1::RunEvents>> stream_;
  bool is_open_ = true;
  Clock::time_point last_used_;
};

RunCalls::RunCalls(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

RunCalls::~RunCalls() = default;

absl::Status RunCalls::Run(const v1::RunRequest& request, const std::vector<NamedTensor>& feeds,
                           Listener listener) {
  for (std::unique_ptr<Call> call = Take();; call = std::make_unique<Call>(*connection_)) {
    call->Send(request, feeds);
    const std::optional<absl::Status> outcome = call->Receive(listener);
    if (!outcome) continue;
    if (outcome->ok()) {
      const MutexLock lock(mutex_);
      idle_.push_back(std::move(call));
    }
    return *outcome;
  }
}

void RunCalls::Clear() {
  const MutexLock lock(mutex_);
  idle_.clear();
}

std::unique_ptr<RunCalls::Call> RunCalls::Take() {
  const MutexLock lock(mutex_);
  std::erase_if(idle_, [](const std::unique_ptr<Call>& call) { return call->IsStale(); });
  if (idle_.empty()) return std::make_unique<Call>(*connection_);
  std::unique_ptr<Call> call = std::move(idle_.back());
  idle_.pop_back();
  return call;
}

}  // namespace berth
