#include <algorithm>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"
#include "core/compiler/passes/row_group.h"

namespace berth {
namespace {

// A group reaches past so many small operations.
constexpr int kMostSkipped = 8;

// A group starts at a Reduce, and is launched where its last member was. Small operations
// between the members stay before it, unless they need its results.
class RowFuser {
 public:
  explicit RowFuser(Module& module)
      : module_(module), dataflow_(module), removed_(module.operations.size()) {}

  void Run() {
    for (int at = 0; at < std::ssize(removed_); ++at) {
      if (removed_[at]) continue;
      std::optional<RowGroup> group = RowGroup::StartAt(module_, module_.operations[at]);
      if (!group) continue;
      std::vector<int> members = {at};
      GrowBackward(*group, members);
      const std::vector<int> followers = GrowForward(*group, members);
      if (group->passes() > 1) Replace(*std::move(group), members, followers);
    }
    for (auto& [at, code] : replacements_) code.insert(code.begin(), module_.operations[at]);
    for (int at = 0; at < std::ssize(removed_); ++at) {
      if (removed_[at]) replacements_[at] = {};
    }
    ReplaceOperations(module_, std::move(replacements_));
  }

 private:
  // A Map can write its result straight into a variable or a larger tensor, and a MapRows cannot.
  bool IsWrittenElsewhere(const Operation& operation) const {
    return std::ranges::any_of(operation.results, [&](const Access& result) {
      const Dataflow::Facts& facts = dataflow_[result.value];
      if (facts.variable >= 0) return true;
      if (facts.end < 0 || facts.end >= std::ssize(removed_)) return false;
      const Operation& last = module_.operations[facts.end];
      return last.Is<Concatenation>() || last.Is<SliceUpdate>();
    });
  }

  // Whether the members before it can wait until after `operation`, with no harm to the peak.
  bool CanSkip(const Operation& operation, int64_t elements) const {
    return (operation.Is<VariableRead>() || operation.IsArithmetic()) &&
           operation.Launches<MapRows>() == nullptr &&
           std::ranges::all_of(operation.results, [&](const Access& result) {
             return 8 * result.layout.elements() <= elements;
           });
  }

  int64_t ElementsAt(int reduce) const {
    return module_.operations[reduce].operands[0].layout.elements();
  }

  void GrowBackward(RowGroup& group, std::vector<int>& members) const {
    const int64_t elements = ElementsAt(members[0]);
    std::vector<ValueId> read;  // By the operations that are skipped.
    const auto is_read = [&](const Access& x) { return std::ranges::count(read, x.value) > 0; };
    for (int at = members[0] - 1, skipped = 0; at >= 0 && skipped <= kMostSkipped; --at) {
      const Operation& operation = module_.operations[at];
      if (removed_[at]) return;
      if (CanSkip(operation, elements)) {
        for (const Access& operand : operation.operands) read.push_back(operand.value);
        ++skipped;
      } else if (!IsWrittenElsewhere(operation) &&
                 std::ranges::none_of(operation.results, is_read) && group.Prepend(operation)) {
        members.insert(members.begin(), at);
      } else {
        return;
      }
    }
  }

  // Gives the operations between the members that have to follow them.
  std::vector<int> GrowForward(RowGroup& group, std::vector<int>& members) const {
    const int64_t elements = ElementsAt(members.back());
    std::vector<int> followers;
    const auto is_made = [&](const Access& x) { return group.Defines(x.value); };
    const auto is_late = [&](const Access& x) {
      return std::ranges::any_of(followers, [&](int follower) {
        return std::ranges::count(module_.operations[follower].results, x.value, &Access::value) >
               0;
      });
    };
    int skipped = 0;
    for (int at = members.back() + 1; at < std::ssize(removed_) && skipped <= kMostSkipped; ++at) {
      const Operation& operation = module_.operations[at];
      if (removed_[at]) continue;
      const bool needs_follower = std::ranges::any_of(operation.operands, is_late);
      if (!needs_follower && !IsWrittenElsewhere(operation) && group.Append(operation)) {
        members.push_back(at);
        continue;
      }
      if (!CanSkip(operation, elements)) break;
      if (needs_follower || std::ranges::any_of(operation.operands, is_made))
        followers.push_back(at);
      ++skipped;
    }
    std::erase_if(followers, [&](int at) { return at > members.back(); });
    return followers;
  }

  void Replace(RowGroup group, const std::vector<int>& members, const std::vector<int>& followers) {
    std::optional<Operation> launch = std::move(group).Finish([&](ValueId value) {
      int64_t uses = dataflow_[value].uses;
      for (const int member : members) {
        uses -= std::ranges::count(module_.operations[member].operands, value, &Access::value);
      }
      return uses > 0;
    });
    if (!launch) return;
    for (const int member : members) removed_[member] = member != members.back();
    module_.operations[members.back()] = *std::move(launch);
    for (const int follower : followers) {
      replacements_[members.back()].push_back(std::move(module_.operations[follower]));
      removed_[follower] = true;
    }
  }

  Module& module_;
  const Dataflow dataflow_;  // Only for what fusion does not change.
  std::vector<bool> removed_;
  Replacements replacements_;  // At first only what follows each group.
};

}  // namespace

void FuseRows(Module& module) {
  const auto is_reduction = [](const Operation& each) {
    return each.Launches<Reduce>() != nullptr;
  };
  if (std::ranges::any_of(module.operations, is_reduction)) RowFuser(module).Run();
}

}  // namespace berth
