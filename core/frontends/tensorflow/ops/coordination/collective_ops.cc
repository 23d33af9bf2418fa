// Collectives among the devices of one process, which here are all the same device. Each member has
// the inputs of all: see RecognizeIdioms.

#include <map>

#include "core/frontends/tensorflow/ops/coordination/coordination_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

absl::Status RequireMembers(OpContext& op, int64_t inputs) {
  if (op.input_count() == inputs && inputs > 0) return absl::OkStatus();
  return Unimplemented(
      "a collective needs all its members, at most 256, in one step. This one has ",
      op.input_count(), " of its ", inputs, " inputs there");
}

absl::Status AllReduce(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireMembers(op, op.Int("group_size")));
  using enum ScalarOp;
  const std::map<std::string, ScalarOp> merges = {
      {"Add", kAdd}, {"Mul", kMul}, {"Min", kMin}, {"Max", kMax}};
  const auto merge = merges.find(op.String("merge_op"));
  BERTH_REQUIRE(merge != merges.end(), "merge_op must be Add, Mul, Min or Max");
  Value total = NumericInput(op, 0);
  for (const Value& part : op.inputs(1)) {
    BERTH_REQUIRE(part.shape() == total.shape(), "the members give ", total.Describe(), " and ",
                  part.Describe());
    total = Binary(merge->second, total, part);
  }
  return op.Return(op.String("final_op") == "Div" ? total / op.input_count() : total);
}

absl::Status Broadcast(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireMembers(op, 1));
  const Value sent = TypedInput(op, 0, op.TypeAttribute("T"));
  BERTH_REQUIRE(op.ShapeAttribute("shape").Admits(sent.shape()), "the sender gives ",
                sent.Describe(), ", but the shape is ", op.ShapeAttribute("shape").ToString());
  return op.Return(sent);
}

}  // namespace

void AddCollectiveOps(OpTable& ops) {
  ops.Add("CollectiveReduce", 1, AllReduce);
  ops.Add("CollectiveBcastSend", 1, Broadcast);
  ops.Add("CollectiveBcastRecv", 0, Broadcast);
}

}  // namespace berth
