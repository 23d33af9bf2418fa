#include "tests/fuzz/graph_changes.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using tensorflow::NodeDef;
using tensorflow::TensorProto;

// Typed values are repeated to fill a shape, so a tensor in this form stays sound in any shape.
void UseTypedValues(TensorProto& proto) {
  if (proto.tensor_content().empty()) return;
  const absl::StatusOr<HostTensor> tensor = DecodeTensor(proto);
  proto.clear_tensor_content();
  if (!tensor.ok()) return;
  if (tensor->dtype() == DType::kInt32) {
    for (const int32_t value : tensor->values<int32_t>()) proto.add_int_val(value);
  } else if (tensor->dtype() == DType::kInt64) {
    for (const int64_t value : tensor->values<int64_t>()) proto.add_int64_val(value);
  } else if (tensor->dtype() == DType::kFloat32) {
    for (const float value : tensor->values<float>()) proto.add_float_val(value);
  }
}

void DropSpareValues(TensorProto& proto) {
  const absl::StatusOr<Shape> shape = ShapeFromProto(proto.tensor_shape());
  if (!shape.ok()) return;
  const auto cut = [count = NumElements(*shape)](auto* values) {
    while (values->size() > count) values->RemoveLast();
  };
  cut(proto.mutable_int_val());
  cut(proto.mutable_int64_val());
  cut(proto.mutable_float_val());
  cut(proto.mutable_string_val());
}

void ChangeShape(TensorProto& proto, Mutator& mutator) {
  auto& dims = *proto.mutable_tensor_shape()->mutable_dim();
  if (dims.empty() || mutator.OneIn(5)) {
    dims.Add()->set_size(mutator.Below(4));
    dims.SwapElements(mutator.Below(dims.size()), dims.size() - 1);
  } else if (mutator.OneIn(4)) {
    dims.DeleteSubrange(mutator.Below(dims.size()), 1);
  } else if (dims.size() > 1 && mutator.OneIn(6)) {
    // No elements, beside sizes that overflow what is computed from them.
    for (auto& dim : dims) dim.set_size(mutator.OneIn(2) ? dim.size() : mutator.Integer(1));
    mutator.Pick(dims).set_size(0);
  } else {
    mutator.Pick(dims).set_size(mutator.OneIn(8) ? 70 : mutator.Below(6));
  }
  DropSpareValues(proto);
}

void ChangeOneValue(TensorProto& proto, Mutator& mutator) {
  if (proto.int_val_size() > 0) {
    int32_t& value = mutator.Pick(*proto.mutable_int_val());
    value = static_cast<int32_t>(mutator.Integer(value));
  } else if (proto.int64_val_size() > 0) {
    int64_t& value = mutator.Pick(*proto.mutable_int64_val());
    value = mutator.Integer(value);
  } else if (proto.float_val_size() > 0) {
    mutator.Pick(*proto.mutable_float_val()) = static_cast<float>(mutator.Real());
  } else if (proto.string_val_size() > 0) {
    mutator.Change(mutator.Pick(*proto.mutable_string_val()));
  }
}

void ChangeConstant(NodeDef& node, Mutator& mutator) {
  TensorProto& proto = *(*node.mutable_attr())["value"].mutable_tensor();
  UseTypedValues(proto);
  if (mutator.OneIn(2)) return ChangeOneValue(proto, mutator);
  if (!mutator.OneIn(4)) return ChangeShape(proto, mutator);
  constexpr std::array kTypes = {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kInt32,
                                 DType::kInt64,   DType::kUint8,   DType::kBool,    DType::kString};
  TensorProto retyped;
  retyped.set_dtype(DTypeToProto(mutator.Pick(kTypes)));
  *retyped.mutable_tensor_shape() = proto.tensor_shape();
  if (retyped.dtype() == tensorflow::DT_INT64) {
    retyped.mutable_int64_val()->Add(proto.int_val().begin(), proto.int_val().end());
    ChangeOneValue(retyped, mutator);
  }
  proto = retyped;
  (*node.mutable_attr())["dtype"].set_type(proto.dtype());
}

void ChangeAttribute(NodeDef& node, Mutator& mutator) {
  std::vector<std::string> names;
  for (const auto& [name, value] : node.attr()) names.push_back(name);
  if (names.empty()) return;
  std::ranges::sort(names);  // A map's order differs from run to run.
  const std::string& name = mutator.Pick(names);
  if (mutator.OneIn(10)) {
    node.mutable_attr()->erase(name);
  } else {
    mutator.Change((*node.mutable_attr())[name]);
  }
}

void ChangeInput(NodeDef& node, const NodeDef& source, Mutator& mutator) {
  std::string input = source.name();
  if (source.input_size() > 0 && mutator.OneIn(2)) input = mutator.Pick(source.input());
  if (mutator.OneIn(8)) input = mutator.OneIn(2) ? "^" + input : input + ":1";
  if (node.input().empty() || mutator.OneIn(8)) return node.add_input(input);
  if (mutator.OneIn(8)) return node.mutable_input()->RemoveLast();
  mutator.Pick(*node.mutable_input()) = input;
}

// To one that takes as many inputs, if a few tries find one.
void ChangeOp(NodeDef& node, Mutator& mutator) {
  static const std::vector<std::string> names = StandardOps().Names();
  for (int tries = 0; tries < 20; ++tries) {
    node.set_op(mutator.Pick(names));
    if (StandardOps().Find(node.op())->inputs == node.input_size()) return;
  }
}

void ChangeNode(google::protobuf::RepeatedPtrField<NodeDef>& nodes, Mutator& mutator) {
  NodeDef& node = mutator.Pick(nodes);
  if (node.op() == "Const" && !mutator.OneIn(20)) return ChangeConstant(node, mutator);
  if (!mutator.OneIn(3)) return ChangeAttribute(node, mutator);
  if (mutator.OneIn(3)) return ChangeOp(node, mutator);
  ChangeInput(node, mutator.Pick(nodes), mutator);
}

}  // namespace

void ChangeGraph(tensorflow::GraphDef& graph, Mutator& mutator) {
  if (graph.library().function().empty() || !mutator.OneIn(3)) {
    return ChangeNode(*graph.mutable_node(), mutator);
  }
  tensorflow::FunctionDef& function = mutator.Pick(*graph.mutable_library()->mutable_function());
  if (function.node_def().empty() || mutator.OneIn(4)) {
    return mutator.Change(*function.mutable_signature());
  }
  ChangeNode(*function.mutable_node_def(), mutator);
}

}  // namespace berth
