#include "core/frontends/tensorflow/graph/graph.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/ir/archive.h"
#include "core/tensor/tensor_proto.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {
namespace {

using tensorflow::AttrValue;

// Up to this producer version, an empty shape on a placeholder meant "unknown" as well as "scalar".
constexpr int kLastAmbiguousScalarProducer = 21;

// Up to this one, Adadelta took its step with the average that already had that step in it.
constexpr int kLastOldAdadeltaProducer = 21;

std::vector<Attributes::Entry> ImportEntries(
    const google::protobuf::Map<std::string, AttrValue>& attributes);

template <typename T>
Attribute OrError(absl::StatusOr<T> value) {
  return value.ok() ? Attribute{*std::move(value)} : Attribute{std::move(value).status()};
}

absl::StatusOr<TensorLiteral> ImportTensor(const tensorflow::TensorProto& proto) {
  BERTH_ASSIGN_OR_RETURN(Shape shape, ShapeFromProto(proto.tensor_shape()));
  BERTH_ASSIGN_OR_RETURN(HostTensor values,
                         IsUniform(proto) ? DecodeUniformValue(proto) : DecodeTensor(proto));
  return TensorLiteral{std::move(shape), std::move(values)};
}

Attribute ImportFunctionRef(const tensorflow::NameAttrList& proto) {
  return {FunctionRef{proto.name(), std::make_shared<Attributes>(ImportEntries(proto.attr()))}};
}

Attribute ImportList(const AttrValue::ListValue& list) {
  std::vector<Attribute> elements;
  for (const std::string& text : list.s()) elements.push_back({text});
  for (const int64_t integer : list.i()) elements.push_back({integer});
  for (const float real : list.f()) elements.push_back({real});
  for (const bool flag : list.b()) elements.push_back({flag});
  for (const int type : list.type()) elements.push_back(OrError(DTypeFromProto(type)));
  for (const auto& shape : list.shape()) elements.push_back(OrError(PartialShapeFromProto(shape)));
  for (const auto& tensor : list.tensor()) elements.push_back(OrError(ImportTensor(tensor)));
  for (const auto& function : list.func()) elements.push_back(ImportFunctionRef(function));
  return {std::move(elements)};
}

Attribute ImportAttribute(const AttrValue& proto) {
  switch (proto.value_case()) {
    case AttrValue::kS:
      return {proto.s()};
    case AttrValue::kI:
      return {proto.i()};
    case AttrValue::kF:
      return {proto.f()};
    case AttrValue::kB:
      return {proto.b()};
    case AttrValue::kType:
      return OrError(DTypeFromProto(proto.type()));
    case AttrValue::kShape:
      return OrError(PartialShapeFromProto(proto.shape()));
    case AttrValue::kTensor:
      return OrError(ImportTensor(proto.tensor()));
    case AttrValue::kPlaceholder:
      return {AttributePlaceholder{proto.placeholder()}};
    case AttrValue::kFunc:
      return ImportFunctionRef(proto.func());
    default:  // Old clients leave an empty list unset.
      return ImportList(proto.list());
  }
}

std::vector<Attributes::Entry> ImportEntries(
    const google::protobuf::Map<std::string, AttrValue>& attributes) {
  std::vector<Attributes::Entry> entries;
  for (const auto& [name, value] : attributes) {
    // Those with an underscore are hints to TensorFlow's own runtime.
    if (!name.starts_with('_') || name == kPrunedAttribute)
      entries.emplace_back(name, ImportAttribute(value));
  }
  return entries;
}

Node ImportNode(const tensorflow::NodeDef& proto, int producer) {
  std::vector<Attributes::Entry> entries = ImportEntries(proto.attr());
  if (proto.op() == "Placeholder" && producer <= kLastAmbiguousScalarProducer) {
    std::erase_if(entries, [](const Attributes::Entry& entry) {
      const auto* shape = std::get_if<PartialShape>(&entry.second.value);
      return shape != nullptr && shape->dims && shape->dims->empty();
    });
  }
  if (proto.op().ends_with("ApplyAdadelta") && producer > 0 &&
      producer <= kLastOldAdadeltaProducer) {
    entries.emplace_back(kOldAdadeltaAttribute, Attribute{true});
  }
  return {proto.name(),
          proto.op(),
          {proto.input().begin(), proto.input().end()},
          std::make_shared<Attributes>(std::move(entries))};
}

Function ImportFunction(const tensorflow::FunctionDef& proto, int producer) {
  Function function;
  for (const auto& input : proto.signature().input_arg())
    function.parameters.push_back(input.name());
  for (const auto& node : proto.node_def()) function.nodes.push_back(ImportNode(node, producer));
  for (const auto& output : proto.signature().output_arg()) {
    function.result_names.push_back(output.name());
    const auto result = proto.ret().find(output.name());
    function.results.push_back(result == proto.ret().end() ? "" : result->second);
  }
  for (const auto& [name, node] : proto.control_ret()) function.effects.push_back(node);
  std::ranges::sort(function.effects);
  return function;
}

}  // namespace

TensorName TensorName::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  int output = 0;
  if (colon != std::string_view::npos && absl::SimpleAtoi(text.substr(colon + 1), &output) &&
      output >= 0) {
    return {text.substr(0, colon), output};
  }
  return {text};
}

absl::Status Graph::Extend(const tensorflow::GraphDef& definition) {
  if (definition.node_size() > kMaxNodes - size()) {
    return ResourceExhausted("the graph would have more than the limit of ", kMaxNodes, " nodes");
  }
  absl::flat_hash_set<std::string_view> names;
  for (const tensorflow::NodeDef& node : definition.node()) {
    if (index_.contains(node.name()) || !names.insert(node.name()).second) {
      return InvalidArgument("Node '", node.name(), "' is not unique");
    }
  }

  const int producer = definition.versions().producer();
  std::vector<Node> nodes;
  nodes.reserve(definition.node_size());
  for (const tensorflow::NodeDef& node : definition.node())
    nodes.push_back(ImportNode(node, producer));
  absl::flat_hash_map<std::string_view, std::string_view> gradients;
  for (const tensorflow::GradientDef& pair : definition.library().gradient()) {
    gradients[pair.function_name()] = pair.gradient_func();
  }
  Functions functions;
  for (const tensorflow::FunctionDef& proto : definition.library().function()) {
    const std::string& name = proto.signature().name();
    Function function = ImportFunction(proto, producer);
    function.gradient = gradients[name];
    const Function* known = functions.contains(name) ? &functions[name] : library_->Find(name);
    if (known == nullptr) {
      functions.emplace(name, std::move(function));
    } else if (*known != function) {
      return InvalidArgument("Cannot add function '", name,
                             "' because a different function with the same name already exists.");
    }
  }
  return Add(std::move(nodes), std::move(functions));
}

void Graph::Keep(Archive& archive) {
  if (!archive.is_reading()) return archive(nodes_, *library_);
  std::vector<Node> nodes;
  archive(nodes, *library_);
  if (archive.ok()) archive.Update(Add(std::move(nodes), {}));
}

absl::Status Graph::Add(std::vector<Node> nodes, Functions functions) {
  int64_t bytes = 0;
  BERTH_RETURN_IF_ERROR(AddBytesToKeep(nodes, bytes));
  if (!charge_) charge_.emplace("the graph", "Feed large data, and close unused sessions.");
  BERTH_RETURN_IF_ERROR(charge_->Add(bytes));
  if (absl::Status added = library_->Add(std::move(functions)); !added.ok()) {
    charge_->Remove(bytes);
    return added;
  }

  for (Node& node : nodes) {
    nodes_.push_back(std::move(node));
    index_.emplace(nodes_.back().name, size() - 1);
  }
  return absl::OkStatus();
}

std::optional<int> Graph::IndexOf(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace berth
