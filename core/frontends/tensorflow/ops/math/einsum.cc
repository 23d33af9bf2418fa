#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr std::string_view kEllipsis = "...";

// A letter, or for an axis under an ellipsis its negative place from the ellipsis's end.
using Labels = Dims;

struct Labeled {
  Value value;
  Labels labels;

  int64_t AxisOf(int64_t label) const { return absl::c_find(labels, label) - labels.begin(); }
  bool Has(int64_t label) const { return absl::c_linear_search(labels, label); }
  int64_t SizeOf(int64_t label) const { return value.dim(AxisOf(label)); }
};

Labels ParseLabels(std::string_view term, int64_t ellipsis_rank) {
  Labels labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    if (i != ellipsis) {
      labels.push_back(static_cast<unsigned char>(term[i]));
      continue;
    }
    for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
    i += kEllipsis.size() - 1;
  }
  return labels;
}

// Labels the operands and checks their sizes against each other.
absl::StatusOr<std::vector<Labeled>> LabelInputs(OpContext& op, std::string_view terms) {
  std::vector<Labeled> inputs;
  std::map<int64_t, int64_t> sizes;
  for (const std::string_view term : absl::StrSplit(terms, ',')) {
    const Value x = op.input(std::ssize(inputs));
    BERTH_RETURN_IF_ERROR(RequireNumeric(x, "an operand"));
    const Labels labels = ParseLabels(term, x.rank() - std::ssize(ParseLabels(term, 0)));
    BERTH_REQUIRE(std::ssize(labels) == x.rank(), "input ", inputs.size(), " is ", x.Describe(),
                  ", whose rank does not fit \"", term, "\"");
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (labels[axis] < 0 && x.dim(axis) == 1) continue;
      const int64_t size = sizes.try_emplace(labels[axis], x.dim(axis)).first->second;
      BERTH_REQUIRE(size == x.dim(axis), "Expected dimension ", size, " at axis ", axis,
                    " of the input shaped ", ShapeString(x.shape()), " but got dimension ",
                    x.dim(axis));
    }
    inputs.push_back({x, labels});
  }
  BERTH_REQUIRE(std::ssize(inputs) == op.input_count() && inputs.size() <= 2,
                "the equation must have a term for each of 1 or 2 inputs");
  return inputs;
}

void EraseLabel(Labels& labels, int64_t label) { labels.erase(absl::c_find(labels, label)); }

// "ii" becomes "i".
void TakeDiagonals(Labeled& x) {
  for (const int64_t label : Labels(x.labels)) {
    while (absl::c_count(x.labels, label) > 1) {
      for (int i = 0; i < 2; ++i) {
        x.value = MoveAxis(x.value, x.AxisOf(label), x.value.rank() - 1);
        EraseLabel(x.labels, label);
        x.labels.push_back(label);
      }
      x.value = Diagonal(x.value);
      x.labels.pop_back();
    }
  }
}

// Drops the axes that only broadcast, which makes the matrices of the product larger and fewer.
void DropBroadcastAxes(Labeled& x, const Labeled& other) {
  for (const int64_t label : Labels(x.labels)) {
    if (label >= 0 || x.SizeOf(label) != 1 || !other.Has(label)) continue;
    x.value = Squeeze(x.value, x.AxisOf(label));
    EraseLabel(x.labels, label);
  }
}

// Sums over the labels that are in neither `output` nor `other`.
void SumLoneLabels(Labeled& x, const Labels& output, const Labels& other) {
  Dims axes;
  Labels kept;
  for (const int64_t label : x.labels) {
    if (absl::c_linear_search(output, label) || absl::c_linear_search(other, label)) {
      kept.push_back(label);
    } else {
      axes.push_back(x.AxisOf(label));
    }
  }
  if (!axes.empty()) x = {Sum(x.value, axes), kept};
}

// `x` with an axis for each label of `batch`, then one for all of `rows` and one for `columns`.
Value AsMatrices(const Labeled& x, const Labels& batch, const Labels& rows, const Labels& columns) {
  Dims permutation;
  Shape shape;
  for (const int64_t label : batch) {
    permutation.push_back(x.AxisOf(label));
    shape.push_back(x.SizeOf(label));
  }
  for (const Labels& group : {rows, columns}) {
    shape.push_back(1);
    for (const int64_t label : group) {
      permutation.push_back(x.AxisOf(label));
      shape.back() *= x.SizeOf(label);
    }
  }
  return Reshape(Transpose(x.value, permutation), shape);
}

Labeled Contract(const Labeled& a, const Labeled& b, const Labels& output) {
  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;
  for (const int64_t label : a.labels) {
    (!b.Has(label) ? rows : absl::c_linear_search(output, label) ? batch : inner).push_back(label);
  }
  for (const int64_t label : b.labels) {
    if (!a.Has(label)) columns.push_back(label);
  }
  const Value left = AsMatrices(a, batch, rows, inner);
  const Value right = AsMatrices(b, batch, inner, columns);
  const Value product = inner.empty() ? left * right : MatrixProduct(left, right);
  Labels labels;
  Shape shape;
  for (const Labels& group : {batch, rows, columns}) {
    for (const int64_t label : group) {
      labels.push_back(label);
      shape.push_back((a.Has(label) ? a : b).SizeOf(label));
    }
  }
  return {Reshape(product, shape), labels};
}

// Puts the axes in the order of `output`. A repeated label spreads its axis along a diagonal.
Value Arrange(const Labeled& x, const Labels& output) {
  Dims permutation;
  Shape compact;
  Shape shape;
  for (const int64_t label : output) {
    const bool repeated = absl::c_linear_search(permutation, x.AxisOf(label));
    if (!repeated) permutation.push_back(x.AxisOf(label));
    compact.push_back(repeated ? 1 : x.SizeOf(label));
    shape.push_back(x.SizeOf(label));
  }
  Value result = Reshape(Transpose(x.value, permutation), compact);
  const auto index = [&](int axis) { return Iota(x.value.builder(), DType::kInt64, shape, axis); };
  for (int axis = 0; axis < std::ssize(output); ++axis) {
    const int first = absl::c_find(output, output[axis]) - output.begin();
    if (first != axis) result = Select(Equal(index(first), index(axis)), result, 0);
  }
  return result;
}

absl::Status Einsum(OpContext& op) {
  const std::string equation = op.String("equation");
  const std::vector<std::string_view> sides = absl::StrSplit(equation, "->");
  BERTH_REQUIRE(sides.size() == 2, "Expecting exactly one '->' in einsum equation: ", equation);
  BERTH_ASSIGN_OR_RETURN(std::vector<Labeled> inputs, LabelInputs(op, sides[0]));
  int64_t ellipsis_rank = 0;
  for (const Labeled& x : inputs) {
    for (const int64_t label : x.labels) ellipsis_rank = std::max(ellipsis_rank, -label);
  }
  BERTH_REQUIRE(ellipsis_rank == 0 || sides[1].find(kEllipsis) != std::string_view::npos,
                "the inputs have axes under \"...\", which the output of \"", equation, "\" lacks");
  const Labels output = ParseLabels(sides[1], ellipsis_rank);
  BERTH_REQUIRE(output.size() <= kMaxRank, "the output has more than ", kMaxRank, " axes");
  for (const int64_t label : output) {
    BERTH_REQUIRE(inputs.front().Has(label) || inputs.back().Has(label), "the output of \"",
                  equation, "\" has a label that no input has");
  }
  for (Labeled& x : inputs) TakeDiagonals(x);
  if (inputs.size() == 1) {
    SumLoneLabels(inputs[0], output, {});
    return op.Return(Arrange(inputs[0], output));
  }
  for (const int i : {0, 1}) {
    DropBroadcastAxes(inputs[i], inputs[1 - i]);
    SumLoneLabels(inputs[i], output, inputs[1 - i].labels);
  }
  return op.Return(Arrange(Contract(inputs[0], inputs[1], output), output));
}

}  // namespace

void AddEinsumOp(OpTable& ops) { ops.Add("Einsum", kVariadic, Einsum).MixesPrecision(); }

}  // namespace berth
