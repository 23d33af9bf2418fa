#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/graph/attribute.h"
#include "core/ir/datum.h"

namespace berth {

// A node as the client wrote it. Nothing about it is checked until a step needs it.
struct Node {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  std::shared_ptr<const Attributes> attributes;  // Not null.

  bool operator==(const Node& other) const {
    return name == other.name && op == other.op && inputs == other.inputs &&
           *attributes == *other.attributes;
  }
  void Keep(Archive& archive);
};

struct Function {
  std::vector<std::string> parameters;
  std::vector<Node> nodes;
  std::vector<std::string> result_names;
  std::vector<std::string> results;  // The tensors that it returns under those names.

  // The nodes that run on every call. Old clients name none, and then all stateful nodes do.
  std::vector<std::string> effects;

  // The function that the client has given as its gradient, or "".
  std::string gradient;

  bool operator==(const Function&) const = default;
  void Keep(Archive& archive);
};

using Functions = std::map<std::string, Function, std::less<>>;

// Adds what keeping the nodes takes to `bytes`. Fails if there was no memory for one's tensor.
absl::Status AddBytesToKeep(const std::vector<Node>& nodes, int64_t& bytes);

// Functions by name. A dataset keeps the library of its functions, since it may outlive its graph,
// and another run of the same program may give the names to others. Thread-safe.
class FunctionLibrary {
 public:
  // Adds all or none, and charges the HostBudget that is current on the first call.
  // REQUIRES: the names are new.
  absl::Status Add(Functions functions);

  // Null if there is none. A function never changes or moves.
  const Function* Find(std::string_view name) const;

  // Those that a node with these attributes may come to call.
  std::map<std::string, const Function*> NeededBy(const Attributes& attributes) const;

  // Whether one of those has an op that passes the test.
  bool MayRun(const Attributes& attributes,
              absl::FunctionRef<bool(std::string_view op)> test) const;

  // REQUIRES, to read: it is empty.
  void Keep(Archive& archive);

 private:
  mutable Mutex mutex_;
  Functions functions_ ABSL_GUARDED_BY(mutex_);
  std::optional<HostCharge> charge_ ABSL_GUARDED_BY(mutex_);
};

// A node with the values of its inputs: enough to make the same dataset or resource again.
struct Declaration : Object {
  Declaration() = default;
  Declaration(std::string_view node, std::string_view its_op, const Attributes& its_attributes,
              std::shared_ptr<const FunctionLibrary> its_library = nullptr)
      : name(node),
        op(its_op),
        attributes(std::make_shared<Attributes>(its_attributes)),
        library(std::move(its_library)) {}

  // With the functions that it needs.
  void Keep(Archive& archive);

  std::string name;
  std::string op;
  std::shared_ptr<const Attributes> attributes;
  std::shared_ptr<const FunctionLibrary> library;
  std::vector<Datum> inputs;
};

}  // namespace berth
