#pragma once

#include <string>
#include <utility>
#include <vector>

namespace berth {

// What a step is asked to do. Tensors are named "node" or "node:index".
struct StepSignature {
  std::vector<std::string> feeds = {};
  std::vector<std::string> fetches = {};
  std::vector<std::string> targets = {};  // Nodes that run for their effects.

  // Pairs of tensors: whatever uses the second gets the first instead.
  std::vector<std::pair<std::string, std::string>> connections = {};

  bool operator==(const StepSignature&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const StepSignature& signature) {
    return Hash::combine(std::move(hash), signature.feeds, signature.fetches, signature.targets,
                         signature.connections);
  }
};

}  // namespace berth
