#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/tensorflow/meta_graph.pb.h"

namespace berth {

// A graph and what came with it. For a plain GraphDef only `meta.graph_def` is set.
struct GraphFile {
  tensorflow::MetaGraphDef meta;

  // The directory of a SavedModel, where its variables and assets are; otherwise empty.
  std::string saved_model_directory;
};

// Reads a GraphDef, a .meta file or a SavedModel (its directory or its saved_model.pb), binary or
// text. Of several graphs in a SavedModel it takes the one tagged "serve".
absl::StatusOr<GraphFile> ReadGraphFile(const std::string& path);

// The same for a file's contents, as if it lay in `directory`.
absl::StatusOr<GraphFile> DecodeGraphFile(std::string_view contents, const std::string& directory);

}  // namespace berth
