#include "server/tf_translation.h"

#include <chrono>
#include <limits>

#include "absl/strings/str_join.h"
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

void AddMemory(const TraceEvent& event, int64_t id, tensorflow::NodeExecStats& stats) {
  constexpr char kAllocator[] = "berth";
  const int64_t bytes = NumElements(event.shape) * SizeOf(event.dtype);
  tensorflow::TensorDescription& tensor = *stats.add_output()->mutable_tensor_description();
  tensor.set_dtype(DTypeToProto(event.dtype));
  *tensor.mutable_shape() = ShapeToProto(event.shape);
  tensorflow::AllocationDescription& allocation = *tensor.mutable_allocation_description();
  allocation.set_requested_bytes(bytes);
  allocation.set_allocated_bytes(AlignedBytes(bytes));
  allocation.set_allocator_name(kAllocator);
  allocation.set_allocation_id(id);
  tensorflow::AllocatorMemoryUsed& memory = *stats.add_memory();
  memory.set_allocator_name(kAllocator);
  memory.set_total_bytes(bytes);
  memory.set_peak_bytes(bytes);
  memory.set_live_bytes(bytes);
  memory.set_allocator_bytes_in_use(event.session_bytes);
}

}  // namespace

Callable CallableFrom(const tensorflow::CallableOptions& options) {
  Callable callable = {.signature = {{options.feed().begin(), options.feed().end()},
                                     {options.fetch().begin(), options.fetch().end()},
                                     {options.target().begin(), options.target().end()}},
                       .timeout_ms = options.run_options().timeout_in_ms(),
                       .trace = options.run_options().trace_level() > 0};
  for (const auto& connection : options.tensor_connection()) {
    callable.signature.connections.emplace_back(connection.from_tensor(), connection.to_tensor());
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
    if (event.dtype != DType::kInvalid) AddMemory(event, device.node_stats_size(), stats);
  }
}

}  // namespace berth
