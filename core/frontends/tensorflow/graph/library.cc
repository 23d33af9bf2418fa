#include "core/frontends/tensorflow/graph/library.h"

#include <utility>

#include "core/base/status.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// What keeping it takes, or the refusal of a tensor for which there was no memory.
absl::StatusOr<int64_t> BytesToKeep(const Attribute& attribute) {
  const auto* error = std::get_if<absl::Status>(&attribute.value);
  if (error != nullptr && absl::IsResourceExhausted(*error)) return *error;
  int64_t bytes = sizeof(Attributes::Entry);
  if (const auto* text = std::get_if<std::string>(&attribute.value)) bytes += std::ssize(*text);
  if (const auto* tensor = std::get_if<TensorLiteral>(&attribute.value))
    bytes += KeptBytes(tensor->values);
  if (const auto* list = std::get_if<std::vector<Attribute>>(&attribute.value)) {
    for (const Attribute& element : *list) {
      BERTH_ASSIGN_OR_RETURN(const int64_t part, BytesToKeep(element));
      bytes += part;
    }
  }
  return bytes;
}

void AddFunctionNames(const Attribute& attribute, std::vector<std::string>& names) {
  if (const auto* list = std::get_if<std::vector<Attribute>>(&attribute.value)) {
    for (const Attribute& element : *list) AddFunctionNames(element, names);
  }
  const auto* function = std::get_if<FunctionRef>(&attribute.value);
  if (function == nullptr) return;
  names.push_back(function->name);
  if (function->attributes == nullptr) return;
  for (const auto& [key, inner] : function->attributes->entries()) AddFunctionNames(inner, names);
}

}  // namespace

absl::Status AddBytesToKeep(const std::vector<Node>& nodes, int64_t& bytes) {
  for (const Node& node : nodes) {
    bytes += static_cast<int64_t>(2 * sizeof(Node) + node.name.size() + node.op.size());
    for (const std::string& input : node.inputs)
      bytes += static_cast<int64_t>(sizeof(std::string) + input.size());
    for (const auto& [name, attribute] : node.attributes->entries()) {
      BERTH_ASSIGN_OR_RETURN(const int64_t part, BytesToKeep(attribute));
      bytes += part;
    }
  }
  return absl::OkStatus();
}

void Node::Keep(Archive& archive) {
  archive(name, op, inputs);
  KeepAttributes(archive, attributes);
}

void Function::Keep(Archive& archive) {
  archive(parameters, nodes, result_names, results, effects, gradient);
}

absl::Status FunctionLibrary::Add(Functions functions) {
  int64_t bytes = 0;
  for (const auto& [name, function] : functions) {
    BERTH_RETURN_IF_ERROR(AddBytesToKeep(function.nodes, bytes));
  }
  const MutexLock lock(mutex_);
  if (!charge_) charge_.emplace("the graph", "Feed large data, and close unused sessions.");
  BERTH_RETURN_IF_ERROR(charge_->Add(bytes));
  functions_.merge(functions);
  return absl::OkStatus();
}

const Function* FunctionLibrary::Find(std::string_view name) const {
  const MutexLock lock(mutex_);
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

std::map<std::string, const Function*> FunctionLibrary::NeededBy(
    const Attributes& attributes) const {
  std::map<std::string, const Function*> needed;
  std::vector<std::string> names;
  for (const auto& [key, attribute] : attributes.entries()) AddFunctionNames(attribute, names);
  while (!names.empty()) {
    const std::string name = std::move(names.back());
    names.pop_back();
    const Function* function = Find(name);
    if (function == nullptr || !needed.try_emplace(name, function).second) continue;
    names.push_back(function->gradient);
    for (const Node& node : function->nodes) {
      names.push_back(node.op);
      for (const auto& [key, attribute] : node.attributes->entries()) {
        AddFunctionNames(attribute, names);
      }
    }
  }
  return needed;
}

bool FunctionLibrary::MayRun(const Attributes& attributes,
                             absl::FunctionRef<bool(std::string_view op)> test) const {
  return std::ranges::any_of(NeededBy(attributes), [&](const auto& named) {
    return std::ranges::any_of(named.second->nodes, test, &Node::op);
  });
}

void FunctionLibrary::Keep(Archive& archive) {
  if (!archive.is_reading()) {
    const MutexLock lock(mutex_);
    return archive(functions_);
  }
  Functions functions;
  archive(functions);
  for (const auto& [name, function] : functions) {
    archive.Require(function.results.size() == function.result_names.size());
  }
  if (archive.ok()) archive.Update(Add(std::move(functions)));
}

void Declaration::Keep(Archive& archive) {
  archive(name, op);
  KeepAttributes(archive, attributes);
  if (archive.is_reading()) {
    const auto own = std::make_shared<FunctionLibrary>();
    archive(*own);
    library = own;
  } else {
    Functions needed;
    if (library != nullptr) {
      for (const auto& [called, function] : library->NeededBy(*attributes))
        needed[called] = *function;
    }
    archive(needed);
  }
  archive(inputs);
}

}  // namespace berth
