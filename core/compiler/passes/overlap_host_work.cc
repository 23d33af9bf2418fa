#include <algorithm>
#include <set>

#include "core/base/host_limits.h"
#include "core/base/side_by_side.h"
#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

// The arguments and results of all members are on the host at once.
constexpr size_t kMostMembers = 16;

// What may move up with one member.
constexpr size_t kMostMoved = 32;

struct Outcome : Object {
  absl::StatusOr<HostTensors> tensors;
};

struct Job {
  LongFunction work;
  size_t first_argument;
  size_t end_argument;
};

// Gives an Outcome for each job.
HostInstruction AllOf(std::vector<Job> jobs) {
  const auto run = [jobs = std::move(jobs)](HostCall& call) {
    return UntilCancelled(call.step, [&](const Stop& stop) {
      RunSideBySide(jobs.size(), SchedulableCores(), [&](size_t i) {
        HostTensors arguments;
        for (size_t k = jobs[i].first_argument; k < jobs[i].end_argument; ++k) {
          arguments.push_back(call.tensor(k));
        }
        const auto outcome = std::make_shared<Outcome>();
        outcome->tensors = jobs[i].work(arguments, stop);
        call.results[i] = outcome;
      });
    });
  };
  return {"side by side", Suspended(run), /*pure=*/true};
}

bool IsLongWork(const Operation& operation) {
  const auto* host = std::get_if<HostInstruction>(&operation.kind);
  return host != nullptr && host->work != nullptr;
}

// A group does the work of all its members where the first one stands. Each then takes its outcome
// in its own place, so that it fails where it would have.
class Grouper {
 public:
  explicit Grouper(Module& module) : module_(module), dataflow_(module) {}

  void Run() && {
    for (int at = 0; at < std::ssize(module_.operations); ++at) {
      const Operation& operation = module_.operations[at];
      if (operation.IsControl() || operation.SharesVariables()) Close();
      if (operation.variable >= 0 && !operation.Is<VariableRead>())
        written_.insert(operation.variable);
      if (!IsLongWork(operation)) continue;
      if (!members_.empty() && (members_.size() == kMostMembers || !MoveUpOperands(operation)))
        Close();
      if (members_.empty()) written_.clear();
      members_.push_back(at);
    }
    Close();
    ReplaceOperations(module_, std::move(replacements_));
  }

 private:
  // Notes what has to move up to the first member for the operands to be there, if all of it can.
  bool MoveUpOperands(const Operation& member) {
    std::set<int> moving;
    for (std::vector<const Operation*> pending = {&member}; !pending.empty();) {
      const Operation& user = *pending.back();
      pending.pop_back();
      for (const Access& operand : user.operands) {
        const int at = dataflow_[operand.value].definition;
        if (at < members_[0] || moved_.contains(at) || !moving.insert(at).second) continue;
        const Operation& source = module_.operations[at];
        const bool can_move = source.IsArithmetic() || source.Is<Box>() ||
                              (source.Is<VariableRead>() && !written_.contains(source.variable));
        if (!can_move || moving.size() > kMostMoved) return false;
        pending.push_back(&source);
      }
    }
    moved_.merge(moving);
    return true;
  }

  void Close() {
    if (members_.size() > 1) Join();
    members_.clear();
    moved_.clear();
  }

  void Join() {
    std::vector<Operation> code;
    for (const int at : moved_) {
      code.push_back(module_.operations[at]);
      replacements_[at] = {};
    }
    Operation all = {.kind = {}, .origin = module_.operations[members_[0]].origin};
    std::vector<Job> jobs;
    for (const int at : members_) {
      Operation& member = module_.operations[at];
      auto& host = std::get<HostInstruction>(member.kind);
      const size_t first = all.operands.size();
      all.operands.insert(all.operands.end(), member.operands.begin(), member.operands.end());
      jobs.push_back({std::exchange(host.work, nullptr), first, all.operands.size()});
      member.operands = {all.results.emplace_back(Access{module_.AddValue({.is_box = true})})};
      host.function = [](HostCall& call) {
        return call.Return(std::move(ObjectIn<Outcome>(call.arguments[0])->tensors));
      };
    }
    all.kind = AllOf(std::move(jobs));
    code.insert(code.end(), {all, module_.operations[members_[0]]});
    replacements_[members_[0]] = std::move(code);
  }

  Module& module_;
  const Dataflow dataflow_;
  std::vector<int> members_;
  std::set<int> moved_;
  std::set<int32_t> written_;  // Since the first member.
  Replacements replacements_;
};

}  // namespace

void OverlapHostWork(Module& module) {
  if (std::ranges::count_if(module.operations, IsLongWork) > 1) Grouper(module).Run();
}

}  // namespace berth
