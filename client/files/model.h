#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/client.h"
#include "client/files/graph_file.h"

namespace berth {

// A graph file, read for how to run it: what its tensors are called, and what sets up its state.
class Model {
 public:
  // `signature` picks one of a SavedModel's. Empty means serving_default, or the only one.
  static absl::StatusOr<Model> Create(GraphFile file, const std::string& signature);

  const tensorflow::GraphDef& graph() const { return file_.meta.graph_def(); }

  // The tensor that the signature gives this name, or else the name itself.
  std::string Input(const std::string& name) const;
  std::string Output(const std::string& name) const;

  // The signature's names for its outputs, in order.
  std::vector<std::string> OutputNames() const;

  // The dtype that a tensor must be fed with, or kInvalid if its node does not say.
  DType FeedType(std::string_view tensor) const;

  // The steps to run first, in order. With `initialize`, all variables are initialized. They are
  // then restored from `checkpoint`, or else from a SavedModel's own. Tables are filled in either
  // case. Adds nodes to graph() if it has no Saver to restore with.
  absl::StatusOr<std::vector<Step>> SetUpSteps(bool initialize, const std::string& checkpoint);

 private:
  explicit Model(GraphFile file) : file_(std::move(file)) {}

  std::vector<std::string> VariableInitializers() const;
  std::vector<std::string> TableInitializers() const;
  std::vector<NamedTensor> AssetFeeds() const;
  Step RestoreStep(const std::string& prefix);

  GraphFile file_;
  std::map<std::string, std::string> inputs_;
  std::map<std::string, std::string> outputs_;
};

}  // namespace berth
