#include "client/files/restore_nodes.h"

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using tensorflow::NodeDef;

class NodeAdder {
 public:
  explicit NodeAdder(tensorflow::GraphDef& graph) : graph_(graph) {}

  NodeDef& Add(const std::string& name, const char* op,
               std::initializer_list<std::string> inputs = {}) {
    NodeDef& node = *graph_.add_node();
    node.set_name("berth_restore/" + name);
    node.set_op(op);
    node.mutable_input()->Assign(inputs.begin(), inputs.end());
    return node;
  }

  std::string AddStrings(const std::string& name, const Shape& shape,
                         const std::vector<std::string>& values) {
    NodeDef& node = Add(name, "Const");
    (*node.mutable_attr())["dtype"].set_type(tensorflow::DT_STRING);
    EncodeTensor(HostTensor::Of<std::string>(shape, values),
                 (*node.mutable_attr())["value"].mutable_tensor());
    return node.name();
  }

 private:
  tensorflow::GraphDef& graph_;
};

bool IsVariable(const NodeDef& node) {
  return (node.op() == "Variable" || node.op() == "VariableV2" || node.op() == "VarHandleOp") &&
         node.attr().contains("dtype");
}

}  // namespace

tensorflow::SaverDef AddRestoreNodes(tensorflow::GraphDef& graph) {
  std::vector<const NodeDef*> variables;
  std::vector<std::string> names;
  for (const NodeDef& node : graph.node()) {
    if (!IsVariable(node)) continue;
    variables.push_back(&node);
    names.push_back(node.name());
  }
  NodeAdder adder(graph);
  const Shape list = {static_cast<int64_t>(names.size())};
  const std::string prefix = adder.AddStrings("prefix", {}, {""});
  NodeDef& read =
      adder.Add("read", "RestoreV2",
                {prefix, adder.AddStrings("names", list, names),
                 adder.AddStrings("slices", list, std::vector(names.size(), std::string()))});
  NodeDef& all = adder.Add("all", "NoOp");
  for (const NodeDef* variable : variables) {
    const tensorflow::AttrValue& dtype = variable->attr().at("dtype");
    const bool resource = variable->op() == "VarHandleOp";
    NodeDef& assign =
        adder.Add("assign/" + variable->name(), resource ? "AssignVariableOp" : "Assign",
                  {variable->name(), absl::StrCat(read.name(), ":", all.input_size())});
    (*assign.mutable_attr())[resource ? "dtype" : "T"] = dtype;
    (*read.mutable_attr())["dtypes"].mutable_list()->add_type(dtype.type());
    all.add_input("^" + assign.name());
  }
  tensorflow::SaverDef saver;
  saver.set_filename_tensor_name(prefix);
  saver.set_restore_op_name(all.name());
  return saver;
}

}  // namespace berth
