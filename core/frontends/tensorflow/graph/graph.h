#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/graph/library.h"

namespace tensorflow {
class GraphDef;
}  // namespace tensorflow

namespace berth {

// A tensor's name, split.
struct TensorName {
  std::string_view node;
  int output = 0;

  // From "node" or "node:index".
  static TensorName Parse(std::string_view text);

  bool operator==(const TensorName&) const = default;
};

// The nodes and functions of a session. It only grows, and nodes keep their addresses.
class Graph {
 public:
  static constexpr int kMaxNodes = 2'000'000;

  // Adds everything in `definition`, or nothing. A function that is already there must be the same.
  // The graph is charged to the HostBudget that is current on the first call.
  absl::Status Extend(const tensorflow::GraphDef& definition);

  // REQUIRES, to read: the graph is empty.
  void Keep(Archive& archive);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& node(int index) const { return nodes_[index]; }
  const std::deque<Node>& nodes() const { return nodes_; }

  std::optional<int> IndexOf(std::string_view name) const;

  std::shared_ptr<const FunctionLibrary> library() const { return library_; }

 private:
  // REQUIRES: the names are new.
  absl::Status Add(std::vector<Node> nodes, Functions functions);

  std::optional<HostCharge> charge_;
  std::deque<Node> nodes_;
  absl::flat_hash_map<std::string_view, int> index_;
  std::shared_ptr<FunctionLibrary> library_ = std::make_shared<FunctionLibrary>();
};

}  // namespace berth
