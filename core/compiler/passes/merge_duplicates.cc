#include <string_view>

#include "absl/hash/hash.h"
#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

// A map of more is cheaper to compute twice, inside its consumers, than to store.
constexpr int64_t kMostMergedMapElements = 64;

// A large result is kept alive for at most this many more operations.
constexpr int kLongestExtension = 12;

// For each value the first that is sure to equal it: itself, unless it is a scalar constant.
std::vector<ValueId> FirstEqualScalars(const Module& module) {
  std::vector<ValueId> names(module.values.size());
  absl::flat_hash_map<std::pair<DType, std::string_view>, ValueId> scalars;
  for (ValueId id = 0; id < std::ssize(names); ++id) {
    const ValueSpec& value = module.values[id];
    names[id] = id;
    if (!value.constant || value.is_box || NumElements(value.shape) != 1) continue;
    const std::string_view bits(
        reinterpret_cast<const char*>(std::get<HostTensor>(*value.constant).data()), value.bytes());
    names[id] = scalars.try_emplace({value.dtype, bits}, id).first->second;
  }
  return names;
}

size_t HashOfLaunch(const Operation& launch) {
  size_t hash = std::get<Launch>(launch.kind).primitive.index();
  if (const Map* map = launch.Launches<Map>()) hash = absl::HashOf(map->expression);
  for (const Access& operand : launch.operands) {
    hash = absl::HashOf(hash, operand.value, operand.offset, operand.layout.shape);
  }
  return hash;
}

}  // namespace

void MergeDuplicates(Module& module) {
  const Dataflow dataflow(module);
  std::vector<ValueId> names = FirstEqualScalars(module);
  std::vector<bool> removed(module.operations.size());
  absl::flat_hash_map<size_t, int> latest;
  int last_control = -1;
  for (int at = 0; at < std::ssize(removed); ++at) {
    Operation& operation = module.operations[at];
    for (Access& operand : operation.operands) operand.value = names[operand.value];
    if (operation.IsControl()) last_control = at;
    if (!operation.Is<Launch>() || operation.results.size() != 1) continue;
    const Access& result = operation.results[0];
    const bool is_small = result.layout.elements() <= kMostMergedMapElements;
    if (!is_small && operation.Launches<Map>() != nullptr) continue;

    int& from = latest.try_emplace(HashOfLaunch(operation), -1).first->second;
    const Operation* earlier = from > last_control ? &module.operations[from] : nullptr;
    removed[at] = earlier != nullptr &&
                  (is_small || at <= dataflow[earlier->results[0].value].end + kLongestExtension) &&
                  earlier->operands == operation.operands &&
                  Fingerprint(SpecOf(*earlier)) == Fingerprint(SpecOf(operation));
    if (removed[at]) {
      names[result.value] = earlier->results[0].value;
    } else {
      from = at;
    }
  }
  RemoveOperations(module, removed);
}

}  // namespace berth
