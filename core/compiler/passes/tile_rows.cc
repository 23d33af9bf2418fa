#include <algorithm>
#include <numeric>

#include "core/compiler/passes/cutting.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"
#include "core/ir/operand_rules.h"

namespace berth {
namespace {

// A *cluster* starts at products that are far larger than their factors, and takes in all that
// reads its *bulky* values, which are about as large. It is tiled only if none of those is needed
// whole.
class Clusters {
 public:
  struct Member {
    int cluster = -1;
    int lead = -1;  // See ShareOf.
  };

  Clusters(const Module& module, int64_t part_bytes)
      : module_(module), members_(module.operations.size()), bulky_(module.values.size(), -1) {
    for (int at = 0, depth = 0; at < std::ssize(members_); ++at) {
      const Operation& operation = module.operations[at];
      depth += operation.OpensRegion() ? 1 : operation.ClosesRegion() ? -1 : 0;
      Member& member = members_[at];
      for (int i = 0; i < std::ssize(operation.operands); ++i) {
        const int cluster = bulky_[operation.operands[i].value];
        if (cluster < 0) continue;
        if (member.cluster < 0) member = {cluster, i};
        Merge(member.cluster, cluster);
      }
      if (member.cluster < 0 && depth == 0 && IsSeed(operation, part_bytes)) {
        const Layout& result = operation.results[0].layout;
        member.cluster = static_cast<int>(clusters_.size());
        clusters_.push_back({member.cluster, Cuts::Of(result, part_bytes), result.elements()});
      }
      if (member.cluster < 0) continue;
      Cluster& cluster = clusters_[RootOf(member.cluster)];
      if (depth > 0 || !Admit(operation, member, cluster)) cluster.is_tiled = false;
    }
  }

  // Its cluster is -1 unless the operation is to be tiled.
  Member MemberAt(int at) {
    if (members_[at].cluster < 0) return {};
    const int root = RootOf(members_[at].cluster);
    return {clusters_[root].is_tiled ? root : -1, members_[at].lead};
  }

  const Cuts& CutsOf(int cluster) const { return clusters_[cluster].cuts; }

  // Whether the access stays within that part of its value.
  bool IsWithin(const Access& access, const Cuts& cuts, int part) const {
    const auto [first, end] = cuts.RangeOf(part, NumElements(module_.values[access.value].shape));
    const Reach reach = ReachOf(access.offset, access.layout);
    return reach.begin >= first && reach.end <= end;
  }

 private:
  struct Cluster {
    int parent;
    Cuts cuts;
    int64_t elements;  // Of its first product.
    bool is_tiled = true;
  };

  bool IsSeed(const Operation& operation, int64_t part_bytes) const {
    if (operation.Launches<MatMul>() == nullptr) return false;
    const Access& result = operation.results[0];
    const int64_t factors =
        operation.operands[0].layout.elements() + operation.operands[1].layout.elements();
    const ValueSpec& value = module_.values[result.value];
    return !value.on_host && value.bytes() > 2 * part_bytes &&
           result.layout.elements() >= 2 * factors;
  }

  int RootOf(int cluster) {
    while (clusters_[cluster].parent != cluster) {
      cluster = clusters_[cluster].parent = clusters_[clusters_[cluster].parent].parent;
    }
    return cluster;
  }

  void Merge(int first, int second) {
    Cluster& kept = clusters_[RootOf(first)];
    Cluster& other = clusters_[RootOf(second)];
    kept.is_tiled = kept.is_tiled && other.is_tiled && kept.cuts == other.cuts;
    other.parent = kept.parent;
  }

  // Whether the operation can be cut so that each share reads one part of each bulky value.
  bool Admit(const Operation& operation, Member member, const Cluster& cluster) {
    bool gives_parts = true;
    for (int part = 0; part < cluster.cuts.parts(); ++part) {
      const std::optional<Share> share =
          ShareOf(module_, operation, member.lead, cluster.cuts, part);
      if (!share || !cluster.is_tiled) return false;
      for (const Access& operand : share->operation.operands) {
        if (bulky_[operand.value] >= 0 && !IsWithin(operand, cluster.cuts, part)) return false;
      }
      if (part > 0 && gives_parts != (share->role == Share::Role::kPart)) return false;
      gives_parts = share->role == Share::Role::kPart;
    }
    for (const Access& result : operation.results) {
      if (2 * result.layout.elements() <= cluster.elements) continue;
      if (!gives_parts) return false;
      bulky_[result.value] = member.cluster;
    }
    return true;
  }

  const Module& module_;
  std::vector<Cluster> clusters_;
  std::vector<Member> members_;  // By operation.
  std::vector<int> bulky_;       // By value: its cluster, or -1.
};

// Holds back the members of clusters, and the arithmetic that needs their results, for as long as
// it can. Then it emits them part by part.
class Tiler {
 public:
  Tiler(Module& module, int64_t part_bytes)
      : module_(module), clusters_(module, part_bytes), values_(module.values.size()) {}

  void Run() && {
    for (int at = 0; at < std::ssize(module_.operations); ++at) {
      const Operation& operation = module_.operations[at];
      const Clusters::Member member = clusters_.MemberAt(at);
      const bool waits = std::ranges::any_of(
          operation.operands, [&](const Access& operand) { return IsHeld(operand.value); });
      if (member.cluster >= 0) {
        HoldMember(operation, member);
      } else if (waits && operation.IsArithmetic()) {
        followers_.push_back(at);
        for (const Access& result : operation.results) values_[result.value].round = round_;
      } else {
        if (waits || operation.IsControl()) Release();
        code_.push_back(operation);
      }
    }
    Release();
    module_.operations = std::move(code_);
  }

 private:
  struct State {
    int round = -1;    // In which it is held back.
    int cluster = -1;  // If its pieces are the parts of that one.
    std::vector<ValueId> pieces;
  };

  struct Held {
    const Operation* whole;
    int cluster;
    std::vector<Share> shares;
  };

  bool IsHeld(ValueId value) const { return values_[value].round == round_; }

  bool ReadsOwnPart(const Access& operand, int cluster, int part) const {
    return values_[operand.value].cluster == cluster &&
           clusters_.IsWithin(operand, clusters_.CutsOf(cluster), part);
  }

  void HoldMember(const Operation& operation, Clusters::Member member) {
    const Cuts& cuts = clusters_.CutsOf(member.cluster);
    Held held = {&operation, member.cluster, {}};
    for (int part = 0; part < cuts.parts(); ++part) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Clusters has made each once.
      const Share& share =
          held.shares.emplace_back(*ShareOf(module_, operation, member.lead, cuts, part));
      for (const Access& operand : share.operation.operands) {
        if (IsHeld(operand.value) && !ReadsOwnPart(operand, member.cluster, part)) Release();
      }
    }
    for (const Access& result : operation.results) {
      values_[result.value].round = round_;
      if (held.shares[0].role == Share::Role::kPart) values_[result.value].cluster = member.cluster;
    }
    members_.push_back(std::move(held));
  }

  void Release() {
    std::ranges::stable_sort(members_, {}, &Held::cluster);
    for (auto first = members_.begin(); first != members_.end();) {
      const auto end = std::ranges::upper_bound(members_, first->cluster, {}, &Held::cluster);
      for (int part = 0; part < std::ssize(first->shares); ++part) {
        for (auto held = first; held != end; ++held) Emit(*held, part);
      }
      for (; first != end; ++first) JoinPieces(*first->whole);
    }
    for (const int at : followers_) code_.push_back(module_.operations[at]);
    members_.clear();
    followers_.clear();
    ++round_;
  }

  void Emit(Held& held, int part) {
    auto& [operation, role, first_index] = held.shares[part];
    for (Access& operand : operation.operands) {
      if (!ReadsOwnPart(operand, held.cluster, part)) continue;
      const int64_t elements = NumElements(module_.values[operand.value].shape);
      operand.offset -= clusters_.CutsOf(held.cluster).RangeOf(part, elements).first;
      operand.value = values_[operand.value].pieces[part];
    }
    if (first_index > 0)
      operation.operands[1] = Plus(operation.operands[1], -first_index, operation.origin);
    for (size_t i = 0; i < operation.results.size(); ++i) {
      const ValueId whole = held.whole->results[i].value;
      Access& result = operation.results[i];
      result = module_.AddTensor(result.layout, module_.values[whole].origin);
      values_[whole].pieces.push_back(result.value);
    }
    if (role != Share::Role::kNextTerm) return code_.push_back(std::move(operation));

    std::vector<ValueId>& pieces = values_[held.whole->results[0].value].pieces;
    pieces.pop_back();
    Access total = operation.results[0];
    const bool accumulates = operation.Launches<MatMul>() != nullptr;
    if (accumulates) Accumulate(operation, pieces.back());
    code_.push_back(std::move(operation));
    if (!accumulates) {
      const DType dtype = total.layout.dtype;
      total = EmitSum({ScalarOp::kInput, dtype, {}, 1}, {total, {pieces.back(), 0, total.layout}},
                      held.whole->origin);
    }
    pieces.back() = total.value;
  }

  Access Plus(const Access& integers, int64_t number, int32_t origin) {
    const DType dtype = integers.layout.dtype;
    const uint64_t word =
        dtype == DType::kInt32 ? static_cast<uint32_t>(number) : static_cast<uint64_t>(number);
    return EmitSum({ScalarOp::kConstant, dtype, {}, word}, {integers}, origin);
  }

  // The first operand plus a leaf.
  Access EmitSum(Term leaf, std::vector<Access> operands, int32_t origin) {
    Access sum = module_.AddTensor(operands[0].layout, origin);
    Expression formula = {
        {{ScalarOp::kInput, leaf.dtype}, leaf, {ScalarOp::kAdd, leaf.dtype, {0, 1}}}, {2}};
    code_.push_back({Launch{Map{std::move(formula)}}, std::move(operands), {sum}, origin});
    return sum;
  }

  // Defines the whole results. Those that are only read in parts are left as dead code.
  void JoinPieces(const Operation& whole) {
    const auto flat = [&](ValueId id) {
      const ValueSpec& value = module_.values[id];
      return Access{id, 0, Layout::Dense(value.dtype, {NumElements(value.shape)})};
    };
    for (const Access& result : whole.results) {
      Operation& join =
          code_.emplace_back(Operation{Concatenation{0}, {}, {flat(result.value)}, whole.origin});
      for (const ValueId piece : values_[result.value].pieces) join.operands.push_back(flat(piece));
    }
  }

  Module& module_;
  Clusters clusters_;
  std::vector<State> values_;  // Of those that the module had.
  std::vector<Held> members_;
  std::vector<int> followers_;
  int round_ = 0;
  std::vector<Operation> code_;
};

}  // namespace

bool TileRows(Module& module, int64_t part_bytes) {
  const size_t values = module.values.size();
  Tiler(module, part_bytes).Run();
  const bool has_parts = module.values.size() > values;
  RemoveDeadCode(module);
  return has_parts;
}

}  // namespace berth
