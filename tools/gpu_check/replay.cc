#include "tools/gpu_check/replay.h"

#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/tensor/tensor_proto.h"
#include "grpcpp/grpcpp.h"
#include "proto/tensorflow/master_service.grpc.pb.h"

namespace berth {
namespace {

using Stub = tensorflow::MasterService::Stub;
using Clock = std::chrono::steady_clock;

// recording.py describes the format.
struct Event {
  std::string kind;
  std::string first;
  std::string second;
};

absl::StatusOr<std::vector<Event>> ReadEvents(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (file == nullptr) return NotFound("cannot read ", path);
  const auto read = [&](std::string& part) {
    uint32_t length = 0;
    if (gzfread(&length, sizeof(length), 1, file.get()) != 1) return false;
    part.resize(length);
    return gzfread(part.data(), 1, length, file.get()) == length;
  };
  std::vector<Event> events;
  for (Event event; read(event.kind) && read(event.first) && read(event.second);) {
    if (event.kind == "end") return events;
    events.push_back(std::exchange(event, {}));
  }
  return InvalidArgument(path, " is cut short");
}

struct Tolerance {
  double relative = 0;      // For float32.
  bool to_largest = false;  // Of the largest magnitude in a tensor, and not of each element's or 1.
};

double ToleranceFor(DType dtype, double relative) {
  if (dtype == DType::kFloat64) return relative * 1e-2;
  return std::max(relative, dtype == DType::kFloat16 ? 1e-2 : dtype == DType::kBfloat16 ? 4e-2 : 0);
}

std::optional<std::string> Difference(const HostTensor& got, const HostTensor& right,
                                      Tolerance tolerance) {
  if (got.dtype() != right.dtype() || got.shape() != right.shape()) {
    return absl::StrCat("is ", got.Describe(), ", not ", right.Describe());
  }
  if (right.dtype() == DType::kString) {
    // A program's strings may hold floats, as its summaries do.
    const bool agrees = tolerance.to_largest ||
                        std::ranges::equal(got.values<std::string>(), right.values<std::string>());
    return agrees ? std::nullopt : std::optional("has other strings");
  }
  double least_scale = tolerance.to_largest ? 0 : 1;
  for (int64_t i = 0; tolerance.to_largest && i < right.elements(); ++i) {
    const double magnitude = std::abs(right.DoubleAt(i));
    if (std::isfinite(magnitude)) least_scale = std::max(least_scale, magnitude);
  }
  const double relative = ToleranceFor(right.dtype(), tolerance.relative);
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < right.elements(); ++i) {
    const double a = got.DoubleAt(i);
    const double b = right.DoubleAt(i);
    const bool agrees = !IsFloat(right.dtype()) ? got.IntegerAt(i) == right.IntegerAt(i)
                        : std::isfinite(b)
                            ? std::abs(a - b) <= relative * std::max(least_scale, std::abs(b))
                            : a == b || (std::isnan(a) && std::isnan(b));
    if (!agrees && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return absl::StrCat("differs in ", wrong, " of ", right.elements(), " elements: [", first,
                      "] is ", got.DoubleAt(first), ", not ", right.DoubleAt(first));
}

class Player {
 public:
  explicit Player(const ReplayOptions& options) : options_(options) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    stub_ = tensorflow::MasterService::NewStub(
        grpc::CreateCustomChannel(options.address, grpc::InsecureChannelCredentials(), arguments));
  }

  absl::Status Play(const Event& event) {
    const std::vector<std::string> words = absl::StrSplit(event.kind, ' ');
    const std::string& kind = words[0];
    if (kind == "folder") {
      folder_ = event.first;
    } else if (kind == "tolerance" && absl::SimpleAtod(event.first, &tolerance_.relative)) {
      tolerance_ = {tolerance_.relative * options_.slack, event.second == "largest"};
    } else if (kind == "file") {
      const std::filesystem::path path = Relocated(event.first);
      std::error_code ignored;  // The call that reads it will tell.
      std::filesystem::create_directories(path.parent_path(), ignored);
      if (path.has_filename()) std::ofstream(path, std::ios::binary) << Relocated(event.second);
    } else if (int code = 0; words.size() > 1 && absl::SimpleAtoi(words[1], &code)) {
      return Dispatch(kind, event, code);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> TakeMismatches() { return std::move(mismatches_); }
  Clock::duration last_call_time() const { return last_call_time_; }

 private:
  absl::Status Dispatch(const std::string& method, const Event& event, int code) {
    if (method == "CreateSession") return Call(&Stub::CreateSession, event, code);
    if (method == "ExtendSession") return Call(&Stub::ExtendSession, event, code);
    if (method == "PartialRunSetup") return Call(&Stub::PartialRunSetup, event, code);
    if (method == "RunStep") return Call(&Stub::RunStep, event, code);
    if (method == "CloseSession") return Call(&Stub::CloseSession, event, code);
    if (method == "MakeCallable") return Call(&Stub::MakeCallable, event, code);
    if (method == "RunCallable") return Call(&Stub::RunCallable, event, code);
    if (method == "ReleaseCallable") return Call(&Stub::ReleaseCallable, event, code);
    return Unimplemented("cannot replay ", method);
  }

  // The two folders' names have one length, so messages stay well formed.
  std::string Relocated(const std::string& bytes) const {
    return folder_.empty() ? bytes : absl::StrReplaceAll(bytes, {{folder_, options_.folder}});
  }

  template <typename Request, typename Response>
  absl::Status Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                    const Event& event, int expected_code) {
    Request request;
    Response expected;
    if (!request.ParseFromString(Relocated(event.first)) ||
        !expected.ParseFromString(Relocated(event.second))) {
      return InvalidArgument(options_.path, " is damaged");
    }
    Adapt(request);
    grpc::ClientContext context;
    context.set_deadline(
        std::chrono::system_clock::now() +
        std::chrono::milliseconds(std::lround(1000 * options_.seconds_for_a_call)));
    Response actual;
    const Clock::time_point start = Clock::now();
    const grpc::Status status = (*stub_.*method)(&context, request, &actual);
    last_call_time_ = Clock::now() - start;
    ++calls_;

    int code = status.error_code();
    std::string message = status.error_message();
    if constexpr (requires { actual.status_code(); }) {
      if (code == 0) message = actual.status_error_message();
      if (code == 0) code = actual.status_code();
      if (expected_code == 0) expected_code = expected.status_code();
    }
    if (code != expected_code) {
      const absl::Status outcome(static_cast<absl::StatusCode>(code), message);
      if (absl::IsDeadlineExceeded(outcome) || absl::IsUnavailable(outcome)) {
        return MakeError(outcome.code(), "call ", calls_, " got no answer: ", message);
      }
      Report("gives ", absl::StrReplaceAll(outcome.ToString(), {{"\n", " "}}), ", not ",
             absl::StatusCodeToString(static_cast<absl::StatusCode>(expected_code)));
    } else if (code == 0) {
      Compare(actual, expected);
    }
    return absl::OkStatus();
  }

  // Puts in this replay's handles and options.
  template <typename Request>
  void Adapt(Request& request) {
    if constexpr (requires { request.handle(); }) {
      request.set_handle(callables_[{session_ = request.session_handle(), request.handle()}]);
    }
    if constexpr (requires { request.session_handle(); }) {
      request.set_session_handle(handles_[session_ = request.session_handle()]);
    }
    if constexpr (requires { request.partial_run_handle(); }) {
      request.set_partial_run_handle(handles_[request.partial_run_handle()]);
    }
    if constexpr (requires { request.request_id(); }) request.clear_request_id();
    if constexpr (requires { request.config(); }) Configure(*request.mutable_config());
  }

  void Configure(tensorflow::ConfigProto& config) const {
    constexpr auto kOn = tensorflow::RewriterConfig::ON;
    auto& rewrites = *config.mutable_graph_options()->mutable_rewrite_options();
    if (options_.precision == "float16") rewrites.set_auto_mixed_precision(kOn);
    if (options_.precision == "bfloat16") rewrites.set_auto_mixed_precision_onednn_bfloat16(kOn);
    if (options_.precision == "tf32") (*config.mutable_device_count())["berth.tf32"] = 1;
    if (!options_.token.empty())
      (*config.mutable_device_count())["berth.token=" + options_.token] = 1;
  }

  template <typename Response>
  void Compare(const Response& actual, const Response& expected) {
    if constexpr (requires { actual.session_handle(); }) {
      handles_[expected.session_handle()] = actual.session_handle();
    } else if constexpr (requires { actual.partial_run_handle(); }) {
      handles_[expected.partial_run_handle()] = actual.partial_run_handle();
    } else if constexpr (requires { actual.handle(); }) {
      callables_[{session_, expected.handle()}] = actual.handle();
    } else if constexpr (requires { actual.tensor(); }) {
      if (actual.tensor_size() != expected.tensor_size()) return Report("gives other tensors");
      for (int i = 0; i < actual.tensor_size(); ++i) {
        Compare(expected.tensor(i).name(), actual.tensor(i).tensor(), expected.tensor(i).tensor());
      }
    } else if constexpr (requires { actual.fetch(); }) {
      if (actual.fetch_size() != expected.fetch_size()) return Report("gives other tensors");
      for (int i = 0; i < actual.fetch_size(); ++i) {
        Compare(absl::StrCat("fetch ", i), actual.fetch(i), expected.fetch(i));
      }
    }
  }

  void Compare(const std::string& name, const tensorflow::TensorProto& actual,
               const tensorflow::TensorProto& expected) {
    const absl::StatusOr<HostTensor> got = DecodeTensor(actual);
    const absl::StatusOr<HostTensor> right = DecodeTensor(expected);
    if (!got.ok() || !right.ok()) {
      if (got.ok() != right.ok()) Report(name, " is another kind of value");
    } else if (const auto difference = Difference(*got, *right, tolerance_)) {
      Report(name, " ", *difference);
    }
  }

  template <typename... Pieces>
  void Report(const Pieces&... pieces) {
    mismatches_.push_back(absl::StrCat("call ", calls_, ": ", pieces...));
  }

  const ReplayOptions& options_;
  std::unique_ptr<Stub> stub_;
  std::string folder_;
  Tolerance tolerance_;
  std::string session_;  // The recorded handle in the call at hand.
  std::map<std::string, std::string> handles_;
  std::map<std::pair<std::string, int64_t>, int64_t> callables_;
  int calls_ = 0;
  Clock::duration last_call_time_{};
  std::vector<std::string> mismatches_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Replay(const ReplayOptions& options) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Event> events, ReadEvents(options.path));
  Player player(options);
  for (const Event& event : events) BERTH_RETURN_IF_ERROR(player.Play(event));
  return player.TakeMismatches();
}

absl::StatusOr<double> TimeReplay(const ReplayOptions& options) {
  constexpr int kWarmingSteps = 5;  // By then a step is a CUDA graph.
  BERTH_ASSIGN_OR_RETURN(const std::vector<Event> events, ReadEvents(options.path));
  const auto timed = std::ranges::find_if(
      events, [](const Event& event) { return event.kind.ends_with(" timed"); });
  if (timed == events.end()) return InvalidArgument(options.path, " has no call to time");
  Player player(options);
  for (auto event = events.begin(); event <= timed; ++event)
    BERTH_RETURN_IF_ERROR(player.Play(*event));
  if (const auto wrong = player.TakeMismatches(); !wrong.empty()) return Internal(wrong.front());
  for (int i = 0; i < kWarmingSteps; ++i) BERTH_RETURN_IF_ERROR(player.Play(*timed));
  std::vector<std::chrono::duration<double, std::milli>> times;
  for (const auto end = Clock::now() + std::chrono::seconds(1);
       times.size() < 3 || Clock::now() < end;) {
    BERTH_RETURN_IF_ERROR(player.Play(*timed));
    times.emplace_back(player.last_call_time());
  }
  std::ranges::sort(times);
  return times[times.size() / 2].count();
}

}  // namespace berth
