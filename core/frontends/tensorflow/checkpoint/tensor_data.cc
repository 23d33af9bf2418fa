#include "core/frontends/tensorflow/checkpoint/tensor_data.h"

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/checkpoint/coding.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

std::string_view BytesOf(const HostTensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.bytes())};
}

absl::Status Damaged(const InputFile& file) {
  return absl::DataLossError("its checksum does not match: " + file.path() + " is damaged");
}

// Strings are stored as a varint length each, a checksum of those, and then all their bytes. Both
// checksums see the lengths as 32-bit values.
absl::StatusOr<std::string> EncodeStrings(const HostTensor& tensor, Checksum& checksum) {
  std::string bytes;
  for (const std::string& element : tensor.values<std::string>()) {
    if (element.size() > std::numeric_limits<uint32_t>::max()) {
      return InvalidArgument("a string in a checkpoint must be shorter than 4 GiB");
    }
    AppendVarint(element.size(), bytes);
    checksum.Add(Fixed32(element.size()));
  }
  const size_t length_bytes = bytes.size();
  bytes += Fixed32(checksum.Masked());
  for (const std::string& element : tensor.values<std::string>()) bytes += element;
  checksum.Add(std::string_view(bytes).substr(length_bytes));
  return bytes;
}

// Fills `tensor` and returns the checksum, or nothing if the lengths do not add up.
std::optional<uint32_t> DecodeStrings(std::string_view bytes, const HostTensor& tensor) {
  Checksum checksum;
  std::vector<uint64_t> lengths(tensor.elements());
  for (uint64_t& length : lengths) {
    length = TakeVarint(bytes).value_or(std::numeric_limits<uint64_t>::max());
    checksum.Add(Fixed32(length));
  }
  if (bytes.size() < 4) return std::nullopt;
  checksum.Add(bytes);
  bytes.remove_prefix(4);
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] > bytes.size()) return std::nullopt;
    tensor.values<std::string>()[i] = bytes.substr(0, lengths[i]);
    bytes.remove_prefix(lengths[i]);
  }
  return checksum.Masked();
}

}  // namespace

absl::StatusOr<tensorflow::BundleEntryProto> WriteTensorData(const HostTensor& tensor,
                                                             OutputFile& file) {
  Checksum checksum;
  std::string encoded;
  std::string_view bytes;
  if (tensor.dtype() == DType::kString) {
    BERTH_ASSIGN_OR_RETURN(encoded, EncodeStrings(tensor, checksum));
    bytes = encoded;
  } else {
    bytes = BytesOf(tensor);
    checksum.Add(bytes);
  }
  BERTH_RETURN_IF_ERROR(file.Append(bytes));
  tensorflow::BundleEntryProto entry;
  entry.set_dtype(DTypeToProto(tensor.dtype()));
  *entry.mutable_shape() = ShapeToProto(tensor.shape());
  entry.set_size(std::ssize(bytes));
  entry.set_crc32c(checksum.Masked());
  return entry;
}

absl::StatusOr<HostTensor> ReadTensorData(const tensorflow::BundleEntryProto& entry,
                                          const InputFile& file) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(entry.dtype()));
  BERTH_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(entry.shape()));
  const bool strings = dtype == DType::kString;
  const int64_t elements = NumElements(shape);
  if (entry.offset() < 0 ||
      (strings ? entry.size() < elements : entry.size() != elements * SizeOf(dtype))) {
    return absl::DataLossError("the index gives it an impossible size or offset");
  }
  if (entry.size() > file.size() - entry.offset()) {
    return absl::DataLossError(
        absl::StrCat(file.path(), " is cut short at ", FormatExactBytes(file.size())));
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(dtype, shape));
  HostTensor raw = tensor;
  if (strings) {
    BERTH_ASSIGN_OR_RETURN(raw, HostTensor::Allocate(DType::kUint8, {entry.size()}));
  }
  BERTH_RETURN_IF_ERROR(file.ReadAt(entry.offset(), entry.size(), raw.data()));
  const std::optional<uint32_t> checksum =
      strings ? DecodeStrings(BytesOf(raw), tensor) : Checksum().Add(BytesOf(raw)).Masked();
  if (checksum != entry.crc32c()) return Damaged(file);
  if (dtype == DType::kBool) {
    for (uint8_t& flag : tensor.values<uint8_t>()) flag = flag != 0;
  }
  return tensor;
}

}  // namespace berth
