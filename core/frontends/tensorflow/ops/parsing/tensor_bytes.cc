#include "core/frontends/tensorflow/ops/parsing/tensor_bytes.h"

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/tensor/tensor_proto.h"

namespace berth {

absl::StatusOr<std::string> SerializeTensor(const HostTensor& tensor) {
  tensorflow::TensorProto proto;
  if (tensor.dtype() == DType::kString) {
    // NumPy clients cannot read strings from `tensor_content`.
    proto.set_dtype(tensorflow::DT_STRING);
    *proto.mutable_tensor_shape() = ShapeToProto(tensor.shape());
    for (const std::string& text : tensor.values<std::string>()) proto.add_string_val(text);
  } else {
    EncodeTensor(tensor, &proto);
  }
  BERTH_RETURN_IF_ERROR(StringMeter().Add(proto.ByteSizeLong() + 1));
  return proto.SerializeAsString();
}

absl::StatusOr<HostTensor> ParseTensor(const std::string& serialized) {
  tensorflow::TensorProto proto;
  BERTH_REQUIRE(proto.ParseFromString(serialized),
                "Could not parse `serialized` as TensorProto: ", Quoted(serialized));
  return DecodeTensor(proto);
}

}  // namespace berth
