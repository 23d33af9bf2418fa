#include <algorithm>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"

namespace berth {
namespace {

constexpr int64_t kMaxHostIntegers = 8;
constexpr int64_t kMaxConstantRead = 64;

bool IsSmall(const ValueSpec& value) {
  return NumElements(value.shape) <= (IsFloat(value.dtype) ? 1 : kMaxHostIntegers);
}

}  // namespace

// Starts with all small values on the host, and takes them away as their sources turn out not to
// be. A region's argument may learn that only from its next value, further on.
void PlaceOnHost(Module& module) {
  const Dataflow dataflow(module);
  std::vector<std::pair<ValueId, ValueId>> follows;  // If the first leaves, so does the second.
  std::vector<ValueId> leaving;
  for (const Operation& operation : module.operations) {
    for (const Access& result : operation.results) {
      ValueSpec& value = module.values[result.value];
      value.on_host = !value.is_box && IsSmall(value) && !operation.Is<VariableRead>();
    }
  }
  for (const Operation& operation : module.operations) {
    for (const Access& result : operation.results) {
      if (!module.values[result.value].on_host || operation.Is<Unbox>()) continue;
      const auto depend_on = [&](const Access& source) {
        const ValueSpec& value = module.values[source.value];
        if (source.layout.elements() > kMaxConstantRead || !(value.on_host || value.constant)) {
          leaving.push_back(result.value);
        } else if (value.on_host) {
          follows.emplace_back(source.value, result.value);
        }
      };
      dataflow.ForEachSource(result.value, depend_on);
      if (operation.Is<Launch>()) std::ranges::for_each(operation.results, depend_on);
    }
  }
  std::ranges::sort(follows);
  while (!leaving.empty()) {
    const ValueId value = leaving.back();
    leaving.pop_back();
    if (!std::exchange(module.values[value].on_host, false)) continue;
    for (const auto& [source, follower] :
         std::ranges::equal_range(follows, value, {}, &std::pair<ValueId, ValueId>::first)) {
      leaving.push_back(follower);
    }
  }
}

}  // namespace berth
