// Gives one of ATen's ops arguments of any kind, and then changes the request anywhere.
#include <iostream>

#include "core/device/cpu/cpu_device.h"
#include "core/frontends/torch/tensor_session.h"
#include "proto/berth/v1/tensors.pb.h"
#include "re2/re2.h"
#include "tests/fuzz/targets.h"

namespace berth {
namespace {

using Recording = v1::Recording;

constexpr int64_t kStorageBytes = 1 << 14;
constexpr int kMostArguments = 12;

constexpr const char* kOptionalIntegers[] = {
    "dim",       "dims",       "k",           "kernel_size",       "stride",
    "padding",   "dilation",   "groups",      "transposed",        "pad",
    "size",      "training",   "train",       "normalized_shape",  "is_causal",
    "reduction", "accumulate", "num_weights", "count_include_pad", "align_corners"};
constexpr const char* kOptionalTensors[] = {"indices",      "tensors",     "bias",     "weight",
                                            "running_mean", "running_var", "attn_mask"};

// Most views of one op are alike, so that it often gets as far as running.
class CallMaker {
 public:
  CallMaker(Mutator& mutator, Recording& recording) : mutator_(mutator), recording_(recording) {
    for (int rank = mutator.Below(6); rank > 0; --rank)
      sizes_.push_back(mutator.OneIn(12) ? 0 : 1 + mutator.Below(4));
    dtype_ = mutator.OneIn(3) ? AnyType() : tensorflow::DT_FLOAT;
    Recording::Call& call = *recording.add_calls();
    recording.add_order(0);
    for (const auto use : {Recording::Slot::EXISTING, Recording::Slot::NEW}) {
      Recording::Slot& slot = *recording.add_slots();
      slot.set_use(use);
      slot.set_dtype(dtype_);
      slot.set_bytes(kStorageBytes);
    }
    for (const char* name : kOptionalIntegers) {
      if (!mutator.OneIn(3)) continue;
      Recording::Argument& argument = Add(name, Recording::Argument::INTEGERS);
      for (int count = mutator.OneIn(4) ? mutator.Below(4) : 1; count > 0; --count) {
        argument.add_integers(mutator.OneIn(10) ? mutator.Integer(1) : mutator.Below(3));
      }
    }
    for (const std::string name : kOptionalTensors) {
      if (mutator.OneIn(3)) AddTensor(name);
    }
    for (int count = mutator.OneIn(3) ? 3 : 1; count > 0; --count)
      Fill(*call.add_results(), dtype_);
  }

  void AddTensor(const std::string& name) {
    const bool is_index = name.starts_with("ind") || name == "target";
    Fill(*Add(name, Recording::Argument::TENSORS).add_views(),
         is_index ? tensorflow::DT_INT64 : dtype_);
  }

  void PlaceViews() {
    recording_.clear_view_slots();
    recording_.clear_view_offsets();
    for (int view = 0; view < 3 * kMostArguments; ++view) {
      recording_.add_view_slots(mutator_.OneIn(4) ? 1 : 0);
      recording_.add_view_offsets(mutator_.Below(8));
    }
  }

 private:
  tensorflow::DataType AnyType() {
    constexpr int kTypes[] = {1, 2, 3, 4, 5, 6, 9, 10, 14, 19, 23};
    return static_cast<tensorflow::DataType>(mutator_.Pick(kTypes));
  }

  Recording::Argument& Add(const std::string& name, Recording::Argument::Kind kind) {
    Recording::Argument& argument = *recording_.mutable_calls(0)->add_arguments();
    argument.set_name(name);
    argument.set_kind(kind);
    return argument;
  }

  void Fill(Recording::View& view, tensorflow::DataType dtype) {
    view.set_dtype(mutator_.OneIn(12) ? AnyType() : dtype);
    Shape sizes = sizes_;
    if (mutator_.OneIn(4)) sizes.resize(mutator_.Below(6), 2);
    for (const int64_t size : sizes) {
      view.add_sizes(mutator_.OneIn(12) ? mutator_.Below(5) : size);
      view.add_strides(mutator_.Below(40));
    }
  }

  Mutator& mutator_;
  Recording& recording_;
  Shape sizes_;
  tensorflow::DataType dtype_;
};

absl::Status TryRecording(Engine& engine, const FuzzSetting& setting, Mutator& mutator) {
  v1::TensorRequest request;
  v1::TensorCommand::Upload& upload = *request.add_commands()->mutable_upload();
  upload.set_storage_bytes(kStorageBytes);
  upload.mutable_data()->resize(kStorageBytes);
  for (int i = 0; i < 64; ++i)
    mutator.Pick(*upload.mutable_data()) = static_cast<char>(mutator.Below(256));
  Recording& recording = *request.add_commands()->mutable_define()->mutable_recording();
  CallMaker maker(mutator, recording);
  const std::vector<std::string> names = TensorSession::OpNames();
  recording.mutable_calls(0)->set_op(mutator.Pick(names));
  v1::TensorCommand::Run& run = *request.add_commands()->mutable_run();
  run.add_storages(0);
  run.add_storages(1);
  request.mutable_read()->set_bytes(kStorageBytes);

  const std::shared_ptr<TensorSession> session = TensorSession::Open(engine).value();
  const auto apply = [&](v1::TensorRequest sent) {
    if (setting.verbose) std::cerr << sent.commands(1).ShortDebugString() << "\n";
    const auto deadline = Cancellation::Clock::now() + std::chrono::milliseconds(300);
    return session->Apply(sent, {deadline}, [](const std::string&, bool) { return true; });
  };
  // An op's refusal names the next argument that it needs.
  static const LazyRE2 kWanted = {"`(\\w+)` must be a tensor"};
  absl::Status status;
  for (int number = 1; number <= kMostArguments; ++number) {
    request.set_number(number);
    maker.PlaceViews();
    status = apply(request);
    std::string name;
    if (!RE2::PartialMatch(status.message(), *kWanted, &name)) break;
    maker.AddTensor(name);
  }
  request.set_number(kMostArguments + 1);
  for (int count = 1 + mutator.Below(3); count > 0; --count)
    mutator.Change(mutator.Pick(*request.mutable_commands()));
  apply(request).IgnoreError();
  engine.CloseSession(session->handle()).IgnoreError();
  return status;
}

}  // namespace

FuzzTarget MakeRecordingTarget(const FuzzSetting& setting) {
  const std::shared_ptr<Engine> engine =
      Engine::Create(CreateCpuDevice(1).value(), {.memory_limit_bytes = 16 << 20,
                                                  .host_memory_limit_bytes = 0,
                                                  .verifies_each_pass = true})
          .value();
  return [engine, &setting](Mutator& mutator) { return TryRecording(*engine, setting, mutator); };
}

}  // namespace berth
