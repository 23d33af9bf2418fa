#include "core/frontends/torch/tensor_session.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "core/frontends/torch/ops/aten_ops.h"
#include "core/frontends/torch/recorded_program.h"
#include "core/frontends/torch/storages.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

constexpr int64_t kPieceBytes = 2 << 20;

}  // namespace

class TensorSession::Contents {
 public:
  explicit Contents(const Seat& seat) : state_(seat.state), options_(seat.options) {}

  SessionState& state() const { return *state_; }

  // Gives the number of runs in `steps`.
  absl::Status Apply(v1::TensorRequest& request, const Cancellation& cancellation, Sink sink,
                     std::atomic<int64_t>& steps) {
    const MutexLock lock(mutex_);
    if (request.number() > last_number_) {
      last_number_ = request.number();
      // Until now, the client might have asked again for the reply that told it.
      if (std::exchange(is_failure_told_, false)) failure_ = absl::OkStatus();
      for (v1::TensorCommand& command : *request.mutable_commands()) {
        failure_.Update(Obey(command, cancellation));
        steps += command.has_run() ? 1 : 0;
      }
    }
    if (!request.has_read()) return absl::OkStatus();
    is_failure_told_ = true;
    BERTH_RETURN_IF_ERROR(failure_);
    return Read(request.read(), cancellation, sink);
  }

  void Keep(Archive& archive) {
    const MutexLock lock(mutex_);
    if (!archive.KeepFormat("Berth tensors").ok()) return;
    std::map<int32_t, std::string> recordings;
    for (const auto& [number, program] : programs_)
      recordings[number] = program->proto().SerializeAsString();
    archive(last_number_, failure_, is_failure_told_, recordings);
    for (const auto& [number, bytes] : recordings) {
      v1::Recording recording;
      if (!archive.is_reading() || !archive.Require(recording.ParseFromString(bytes))) break;
      archive.Update(Define(number, std::move(recording)));
    }
    const Cancellation never;
    Turn turn(*this, never);
    storages_.Keep(archive, turn.context);
  }

 private:
  // Gives the device back when it ends.
  struct Turn {
    Turn(Contents& contents, const Cancellation& cancellation)
        : shared{*contents.state_,
                 contents.options_,
                 cancellation,
                 &strings,
                 {*contents.state_, &waited}},
          context(shared, strings, nullptr) {}

    std::chrono::nanoseconds waited{};
    StringPool strings;
    StepContext::Shared shared;
    StepContext context;
  };

  absl::Status Obey(v1::TensorCommand& command, const Cancellation& cancellation) {
    Turn turn(*this, cancellation);
    switch (command.kind_case()) {
      case v1::TensorCommand::kUpload:
        return storages_.Upload(command.upload(), turn.context);
      case v1::TensorCommand::kDefine:
        return Define(command.define().program(),
                      std::move(*command.mutable_define()->mutable_recording()));
      case v1::TensorCommand::kRun:
        return Run(command.run(), turn);
      case v1::TensorCommand::kFree:
        for (const int64_t storage : command.free().storages()) storages_.Free(storage);
        return absl::OkStatus();
      case v1::TensorCommand::kLabel:
        return storages_.Label(command.label(), turn.context);
      default:
        return Unimplemented("the server does not know this command");
    }
  }

  absl::Status Define(int32_t number, v1::Recording recording) {
    if (number < 0 || number >= kMaxPrograms) {
      return InvalidArgument("a program's number must be from 0 to ", kMaxPrograms - 1);
    }
    programs_.erase(number);
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<RecordedProgram> program,
                           RecordedProgram::Define(std::move(recording)));
    programs_[number] = std::move(program);
    return absl::OkStatus();
  }

  absl::Status Run(const v1::TensorCommand::Run& run, Turn& turn) {
    const auto found = programs_.find(run.program());
    if (found == programs_.end()) return NotFound("there is no program ", run.program());
    const auto start = std::chrono::steady_clock::now();
    absl::Status status = found->second->Run(run, storages_, turn.context);
    state_->account().RecordStep(status.ok(), std::chrono::steady_clock::now() - start,
                                 turn.waited);
    return status;
  }

  absl::Status Read(const v1::TensorRequest::Read& read, const Cancellation& cancellation,
                    Sink sink) {
    if (read.bytes() != 0) {
      BERTH_RETURN_IF_ERROR(storages_.Part(read.storage(), read.offset(), read.bytes()).status());
    }
    int64_t done = 0;
    std::string piece;
    do {
      piece.assign(std::min(kPieceBytes, read.bytes() - done), 0);
      if (piece.empty()) continue;
      Turn turn(*this, cancellation);
      BERTH_RETURN_IF_ERROR(turn.context.AcquireTurn());
      BERTH_ASSIGN_OR_RETURN(
          const DeviceTensor part,
          storages_.Part(read.storage(), read.offset() + done, std::ssize(piece)));
      BERTH_RETURN_IF_ERROR(turn.context.CopyToHost(part, piece.data()));
      done += std::ssize(piece);
    } while (sink(std::exchange(piece, {}), done == read.bytes()) && done < read.bytes());
    return absl::OkStatus();
  }

  const std::shared_ptr<SessionState> state_;  // First, so that it outlives the buffers.
  const SessionOptions options_;

  Mutex mutex_;  // Held for the whole of a request.
  TensorStorages storages_;
  std::map<int32_t, std::unique_ptr<RecordedProgram>> programs_;
  int64_t last_number_ = 0;
  absl::Status failure_;
  bool is_failure_told_ = false;
};

absl::StatusOr<std::shared_ptr<TensorSession>> TensorSession::Open(Engine& engine,
                                                                   SessionOptions options) {
  const auto make = [](const Seat& seat) { return std::make_shared<TensorSession>(seat); };
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session,
                         engine.CreateSession(std::move(options), make));
  return std::static_pointer_cast<TensorSession>(session);
}

std::vector<std::string> TensorSession::OpNames() { return AtenOps().Names(); }

TensorSession::TensorSession(const Seat& seat) : Session(seat) {
  const HostBudget::Scope on_budget(host_budget());
  contents_ = std::make_shared<Contents>(seat);
}

absl::Status TensorSession::Serve(absl::FunctionRef<absl::Status(Contents&)> work) {
  MutexLock lock(mutex_);
  const std::shared_ptr<Contents> contents = contents_;
  lock.Unlock();
  if (contents == nullptr) return closing();
  const HostBudget::Scope on_budget(host_budget());
  const Activity::Call on_session(activity_);
  const Activity::Call on_state(contents->state().activity());
  return work(*contents);
}

absl::Status TensorSession::Apply(v1::TensorRequest& request, const Cancellation& cancellation,
                                  Sink sink) {
  const Cancellation or_closing{
      .poll = [&] { return closing().ok() ? cancellation.Check() : closing(); }};
  return Serve(
      [&](Contents& contents) { return contents.Apply(request, or_closing, sink, steps_); });
}

void TensorSession::Keep(Archive& archive) {
  int64_t steps = steps_;
  archive(steps);
  steps_ = steps;
  archive.Update(Serve([&](Contents& contents) {
    contents.Keep(archive);
    return absl::OkStatus();
  }));
}

void TensorSession::Release() {
  std::shared_ptr<Contents> contents;  // Freed last, and outside the lock.
  const MutexLock lock(mutex_);
  contents = std::move(contents_);
}

}  // namespace berth
