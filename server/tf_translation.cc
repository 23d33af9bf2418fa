#include "server/tf_translation.h"

#include <chrono>
#include <limits>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/memory/heap.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

std::string DeviceName(std::string_view type) {
  return absl::StrCat("/job:localhost/replica:0/task:0/device:", type, ":0");
}

int64_t Microseconds(std::chrono::nanoseconds duration) {
  return std::chrono::ceil<std::chrono::microseconds>(duration).count();
}

// `option` is "NAME" or "NAME=TEXT".
absl::Status SetOption(std::string_view option, bool on, TfSessionOptions& options) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(option, absl::MaxSplits('=', 1));
  const auto [name, text] = parts;
  if (option == "ignore_bad_indices") {
    options.session.ignore_bad_indices = on;
  } else if (option == "optimize") {
    options.session.optimize = on;
  } else if (name == "state" && !text.empty()) {
    if (on) options.session.state_name = text;
  } else if (name == "token" && !text.empty()) {
    if (on) options.token = text;
  } else {
    // What follows the name may be a token.
    return InvalidArgument("\"berth.", name.substr(0, name.find("berth_")),
                           "\" is an unknown option, or lacks its text. Berth's are "
                           "berth.ignore_bad_indices, berth.optimize, berth.state=NAME and "
                           "berth.token=TOKEN.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TfSessionOptions> SessionOptionsFrom(
    const tensorflow::CreateSessionRequest& request) {
  TfSessionOptions options;
  // Above 1, TensorFlow overflows into host memory, which eviction does here in any case.
  const double fraction = request.config().gpu_options().per_process_gpu_memory_fraction();
  if (fraction > 0 && fraction < 1) options.session.memory_fraction = fraction;
  if (const size_t mark = request.target().find('?'); mark != std::string::npos) {
    std::string_view query = std::string_view(request.target()).substr(mark + 1);
    query = query.substr(0, query.rfind(':'));  // TensorFlow insists on what looks like a port.
    for (const std::string_view option : absl::StrSplit(query, '&', absl::SkipEmpty())) {
      BERTH_RETURN_IF_ERROR(SetOption(absl::StripPrefix(option, "berth."), true, options));
    }
  }
  for (const auto& [key, value] : request.config().device_count()) {
    std::string_view option = key;
    if (absl::ConsumePrefix(&option, "berth.")) {
      BERTH_RETURN_IF_ERROR(SetOption(option, value != 0, options));
    }
  }
  return options;
}

Callable CallableFrom(const tensorflow::CallableOptions& options) {
  Callable callable = {.signature = {{options.feed().begin(), options.feed().end()},
                                     {options.fetch().begin(), options.fetch().end()},
                                     {options.target().begin(), options.target().end()}},
                       .connected = {},
                       .timeout_ms = options.run_options().timeout_in_ms(),
                       .trace = options.run_options().trace_level() > 0};
  for (const auto& connection : options.tensor_connection()) {
    callable.connected.push_back(connection.from_tensor());
    callable.signature.feeds.push_back(connection.to_tensor());
  }
  return callable;
}

absl::StatusOr<HostTensor> DecodeFeed(std::string_view name, const tensorflow::TensorProto& proto) {
  absl::StatusOr<HostTensor> tensor = DecodeTensor(proto);
  if (tensor.ok()) return tensor;
  return MakeError(tensor.status().code(), "The value fed to \"", name,
                   "\" cannot be read: ", tensor.status().message());
}

absl::Status CheckReplySize(const google::protobuf::MessageLite& reply) {
  const size_t bytes = reply.ByteSizeLong();
  if (bytes <= std::numeric_limits<int32_t>::max()) return absl::OkStatus();
  return ResourceExhausted("The step ran, but its fetches take ",
                           FormatBytes(static_cast<int64_t>(bytes)),
                           " and a TensorFlow client can receive less than 2 GiB. Fetch less at a "
                           "time, or use Berth's own API, which sends tensors in chunks.");
}

void ListDevices(const Engine& engine, tensorflow::ListDevicesResponse& response) {
  const auto add = [&](const DeviceDescription& device) {
    tensorflow::DeviceAttributes& attributes = *response.add_local_device();
    attributes.set_name(DeviceName(device.type));
    attributes.set_device_type(device.type);
    attributes.set_physical_device_desc(device.name);
    attributes.set_memory_limit(engine.heap().stats().limit_bytes);
  };
  if (engine.device().type != "CPU") add({.type = "CPU", .name = "host"});
  add(engine.device());
}

void AddStepStats(const Engine& engine, const std::vector<TraceEvent>& trace,
                  tensorflow::RunMetadata& metadata) {
  tensorflow::DeviceStepStats& device = *metadata.mutable_step_stats()->add_dev_stats();
  device.set_device(DeviceName(engine.device().type));
  for (const TraceEvent& event : trace) {
    tensorflow::NodeExecStats& stats = *device.add_node_stats();
    stats.set_node_name(event.node);
    stats.set_all_start_micros(Microseconds(event.start.time_since_epoch()));
    stats.set_op_end_rel_micros(Microseconds(event.duration));
    stats.set_all_end_rel_micros(Microseconds(event.duration));
    stats.set_timeline_label(
        absl::StrCat(event.node, " = ", event.op, "(", absl::StrJoin(event.inputs, ", "), ")"));
  }
}

}  // namespace berth
