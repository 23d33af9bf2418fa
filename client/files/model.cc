#include "client/files/model.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/files/checkpoint_path.h"
#include "client/files/restore_nodes.h"
#include "core/base/status.h"
#include "re2/re2.h"

namespace berth {
namespace {

using tensorflow::MetaGraphDef;
using tensorflow::NodeDef;

// Not a signature for users: its output is the op that a SavedModel runs when it is loaded.
constexpr std::string_view kInitSignature = "__saved_model_init_op";

std::string_view NodeName(std::string_view tensor) { return tensor.substr(0, tensor.find(':')); }

// Null if the file has no signature, or several and none that is the obvious one.
absl::StatusOr<const tensorflow::SignatureDef*> ChooseSignature(const MetaGraphDef& meta,
                                                                std::string name) {
  std::set<std::string> names;
  for (const auto& [key, signature] : meta.signature_def()) {
    if (key != kInitSignature) names.insert(key);
  }
  if (name.empty()) {
    name = names.size() == 1 ? *names.begin() : "serving_default";
    if (!names.contains(name)) return nullptr;
  }
  if (names.contains(name)) return &meta.signature_def().at(name);
  return InvalidArgument("there is no signature \"", name, "\"; the file has ",
                         names.empty() ? "none" : absl::StrJoin(names, ", "));
}

const tensorflow::CollectionDef& Collection(const MetaGraphDef& meta, std::string_view name) {
  const auto found = meta.collection_def().find(name);
  return found == meta.collection_def().end() ? tensorflow::CollectionDef::default_instance()
                                              : found->second;
}

std::string Lookup(const std::map<std::string, std::string>& names, const std::string& name) {
  const auto found = names.find(name);
  return found == names.end() || found->second.empty() ? name : found->second;
}

}  // namespace

absl::StatusOr<Model> Model::Create(GraphFile file, const std::string& signature) {
  Model model(std::move(file));
  BERTH_ASSIGN_OR_RETURN(const auto* chosen, ChooseSignature(model.file_.meta, signature));
  if (chosen == nullptr) return model;
  for (const auto& [key, tensor] : chosen->inputs()) model.inputs_[key] = tensor.name();
  for (const auto& [key, tensor] : chosen->outputs()) model.outputs_[key] = tensor.name();
  return model;
}

std::string Model::Input(const std::string& name) const { return Lookup(inputs_, name); }

std::string Model::Output(const std::string& name) const { return Lookup(outputs_, name); }

std::vector<std::string> Model::OutputNames() const {
  std::vector<std::string> names;
  names.reserve(outputs_.size());
  for (const auto& [name, tensor] : outputs_) names.push_back(name);
  return names;
}

DType Model::FeedType(std::string_view tensor) const {
  const auto node = std::ranges::find(graph().node(), NodeName(tensor), &NodeDef::name);
  if (node == graph().node().end() || (tensor != node->name() && !tensor.ends_with(":0")))
    return DType::kInvalid;
  // A graph does not say which attribute is the type of an output, but these are by convention.
  static const LazyRE2 kGivesBools = {
      "(Not|Approximate)?Equal|(Less|Greater)(Equal)?|Is[A-Z].*|Logical.*|InTopK.*"};
  static const LazyRE2 kGivesAnotherType = {
      "Rank|Where|Size|Shape|Arg(Max|Min)|AsString|Bucketize"};
  if (RE2::FullMatch(node->op(), *kGivesBools)) return DType::kBool;
  for (const std::string name :
       {"dtype", "DstT", "out_type", "output_type", "Tout", "Tparams", "T"}) {
    if (!node->attr().contains(name) ||
        (name == "T" && RE2::FullMatch(node->op(), *kGivesAnotherType)))
      continue;
    const DType dtype = DTypeFromNumber(node->attr().at(name).type());
    return dtype == DType::kResource || dtype == DType::kVariant ? DType::kInvalid : dtype;
  }
  return DType::kInvalid;
}

// A plain GraphDef has no collections, but TensorFlow names an initializer after its variable.
std::vector<std::string> Model::VariableInitializers() const {
  std::vector<std::string> initializers;
  for (const char* name : {"variables", "local_variables"}) {
    for (const std::string& bytes : Collection(file_.meta, name).bytes_list().value()) {
      tensorflow::VariableDef variable;
      if (variable.ParseFromString(bytes)) initializers.push_back(variable.initializer_name());
    }
  }
  if (!initializers.empty()) return initializers;
  for (const NodeDef& node : graph().node()) {
    if (node.op().starts_with("Assign") && node.input_size() > 0 &&
        node.name() == absl::StrCat(NodeName(node.input(0)), "/Assign")) {
      initializers.push_back(node.name());
    }
  }
  return initializers;
}

std::vector<std::string> Model::TableInitializers() const {
  const MetaGraphDef& meta = file_.meta;
  if (const auto init = meta.signature_def().find(kInitSignature);
      init != meta.signature_def().end() && !init->second.outputs().empty()) {
    return {std::string(NodeName(init->second.outputs().begin()->second.name()))};
  }
  for (const char* name : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    const auto& nodes = Collection(meta, name).node_list().value();
    if (!nodes.empty()) return {nodes.begin(), nodes.end()};
  }
  std::vector<std::string> initializers;
  for (const NodeDef& node : graph().node()) {
    if (node.op().starts_with("InitializeTable") ||
        (node.op().starts_with("LookupTableImport") && node.name().ends_with("init"))) {
      initializers.push_back(node.name());
    }
  }
  return initializers;
}

std::vector<NamedTensor> Model::AssetFeeds() const {
  if (file_.saved_model_directory.empty()) return {};
  auto assets = file_.meta.asset_file_def();
  if (assets.empty()) {
    for (const auto& any : Collection(file_.meta, "saved_model_assets").any_list().value()) {
      if (!assets.Add()->ParseFromString(any.value())) assets.RemoveLast();
    }
  }
  std::vector<NamedTensor> feeds;
  for (const tensorflow::AssetFileDef& asset : assets) {
    const std::string path =
        absl::StrCat(file_.saved_model_directory, "/assets/", asset.filename());
    feeds.push_back({asset.tensor_info().name(), HostTensor::Of<std::string>({}, {path})});
  }
  return feeds;
}

Step Model::RestoreStep(const std::string& prefix) {
  tensorflow::SaverDef saver = file_.meta.saver_def();
  if (saver.restore_op_name().empty()) saver = AddRestoreNodes(*file_.meta.mutable_graph_def());
  Step step = {.feeds = AssetFeeds(), .targets = {std::string(NodeName(saver.restore_op_name()))}};
  step.feeds.push_back({saver.filename_tensor_name(), HostTensor::Of<std::string>({}, {prefix})});
  return step;
}

absl::StatusOr<std::vector<Step>> Model::SetUpSteps(bool initialize,
                                                    const std::string& checkpoint) {
  std::vector<Step> steps;
  if (initialize) steps.push_back({.feeds = AssetFeeds(), .targets = VariableInitializers()});
  const std::string own = file_.saved_model_directory + "/variables/variables";
  if (!checkpoint.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string prefix, CheckpointPrefix(checkpoint));
    steps.push_back(RestoreStep(prefix));
  } else if (!file_.saved_model_directory.empty() && !initialize && file_.meta.has_saver_def()) {
    steps.push_back(RestoreStep(own));
  }
  steps.push_back({.feeds = AssetFeeds(), .targets = TableInitializers()});
  std::erase_if(steps, [](const Step& step) { return step.targets.empty(); });
  return steps;
}

}  // namespace berth
