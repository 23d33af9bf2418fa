// Ops that take the last axis of a tensor for sets or sequences of integers or strings. They run on
// the host.

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/frontends/tensorflow/ops/sparse/entries.h"
#include "core/frontends/tensorflow/ops/sparse/sparse_ops.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The limit on the product of the lengths of two sequences, which keeps one distance to seconds.
constexpr int64_t kMaxEditCells = int64_t{1} << 31;

// An integer or a string. The other half is 0 or empty.
using Element = std::pair<int64_t, std::string_view>;
using Sequence = std::vector<Element>;

// The sequences along the last axis that are not empty, by their row-major position in `shape`.
struct Rows {
  Shape shape;
  std::map<int64_t, Sequence> sequences;
};

Element ElementAt(const HostTensor& values, int64_t i) {
  if (values.dtype() == DType::kString) return {0, values.values<std::string>()[i]};
  return {values.IntegerAt(i), {}};
}

Rows DenseRows(const HostTensor& values) {
  Rows rows{Shape(values.shape().begin(), values.shape().end() - 1), {}};
  for (int64_t i = 0, count = values.elements(); i < count; ++i) {
    rows.sequences[i / values.shape().back()].push_back(ElementAt(values, i));
  }
  return rows;
}

Shape LeadingSizes(const HostTensor& shape) {
  Shape sizes = shape.ToIntegers();
  sizes.pop_back();
  return sizes;
}

// `parts` starts with indices and values.
absl::StatusOr<Rows> SparseRows(absl::Span<const HostTensor> parts, const Shape& shape) {
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  Rows rows{shape, {}};
  const absl::Span<const int64_t> indices = parts[0].values<int64_t>();
  for (int64_t i = 0, count = parts[1].elements(); i < count; ++i) {
    const absl::Span<const int64_t> index = indices.subspan(i * (shape.size() + 1), shape.size());
    int64_t row = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      BERTH_REQUIRE(index[axis] >= 0 && index[axis] < shape[axis], "indices[", i, "] starts with ",
                    ShapeString(index), ", which is out of bounds: need 0 <= index < ",
                    ShapeString(shape));
      row = row * shape[axis] + index[axis];
    }
    rows.sequences[row].push_back(ElementAt(parts[1], i));
  }
  return rows;
}

// `parts` is a dense tensor, or the three of a sparse one.
absl::StatusOr<Rows> SetsOf(absl::Span<const HostTensor> parts) {
  BERTH_ASSIGN_OR_RETURN(Rows rows, parts.size() == 1 ? DenseRows(parts[0])
                                                      : SparseRows(parts, LeadingSizes(parts[2])));
  for (auto& [row, set] : rows.sequences) {
    absl::c_sort(set);
    set.erase(std::unique(set.begin(), set.end()), set.end());
  }
  return rows;
}

// Gives each of the two a sequence, if only an empty one, wherever the other has one.
void Align(Rows& a, Rows& b) {
  for (const auto& [row, sequence] : a.sequences) b.sequences[row];
  for (const auto& [row, sequence] : b.sequences) a.sequences[row];
}

HostTensors ToSparse(const Rows& rows, DType dtype) {
  std::vector<int64_t> indices;
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  Shape shape = rows.shape;
  shape.push_back(0);
  for (const auto& [row, set] : rows.sequences) {
    Dims index(shape.size());
    for (int64_t axis = std::ssize(rows.shape), rest = row; axis-- > 0; rest /= shape[axis]) {
      index[axis] = rest % shape[axis];
    }
    for (const Element& element : set) {
      indices.insert(indices.end(), index.begin(), index.end());
      integers.push_back(element.first);
      if (dtype == DType::kString) strings.emplace_back(element.second);
      ++index.back();
    }
    shape.back() = std::max(shape.back(), index.back());
  }
  const int64_t count = std::ssize(integers);
  return {HostTensor::Of<int64_t>({count, std::ssize(shape)}, indices),
          dtype == DType::kString ? HostTensor::Of<std::string>({count}, strings)
                                  : HostTensor::FromIntegers(dtype, {count}, integers),
          HostTensor::Of<int64_t>({std::ssize(shape)}, shape)};
}

Sequence CombineSets(std::string_view operation, const Sequence& a, const Sequence& b) {
  Sequence result;
  const auto out = std::back_inserter(result);
  if (operation == "a-b") absl::c_set_difference(a, b, out);
  if (operation == "b-a") absl::c_set_difference(b, a, out);
  if (operation == "intersection") absl::c_set_intersection(a, b, out);
  if (operation == "union") absl::c_set_union(a, b, out);
  return result;
}

void RequireOrdered(const Value& indices) {
  const Value keys = OrderKeys(indices);
  const int64_t pairs = keys.dim(0) - 1;
  if (pairs < 1) return;
  RequireInRange(Narrow(keys, 0, 1, pairs) - Narrow(keys, 0, 0, pairs), 1, INT64_MAX,
                 [](int64_t pair, int64_t gap) {
                   return InvalidArgument("indices[", pair + 1, "] is ",
                                          gap == 0 ? "repeated" : "out of order");
                 });
}

// The inputs of an op whose first operand has `first_parts` tensors, 1 or 3.
struct Operands {
  std::vector<Value> parts;
  DType dtype = DType::kInvalid;
  int64_t rank = 0;
};

absl::StatusOr<Operands> ReadOperands(OpContext& op, int first_parts) {
  Operands operands;
  for (int first = 0; first < op.input_count(); first = std::ssize(operands.parts)) {
    Value values = op.input(first);
    int64_t rank = values.rank();
    if ((first == 0 ? first_parts : op.input_count() - first) == 1) {
      operands.parts.push_back(values);
    } else {
      BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, first));
      if (op.Bool("validate_indices", false)) RequireOrdered(x.indices);
      absl::c_copy(x.Parts(), std::back_inserter(operands.parts));
      values = x.values;
      rank = x.rank();
    }
    BERTH_REQUIRE(rank >= 2 && (IsInteger(values.dtype()) || values.dtype() == DType::kString),
                  "an operand must hold integers or strings and have rank 2 or more, but holds ",
                  values.dtype(), " and has rank ", rank);
    BERTH_REQUIRE(first == 0 || (values.dtype() == operands.dtype && rank == operands.rank),
                  "the operands must have one type and one rank");
    operands.dtype = values.dtype();
    operands.rank = rank;
  }
  return operands;
}

template <int kFirstParts>
absl::Status SetOperation(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Operands operands, ReadOperands(op, kFirstParts));
  const std::string operation = op.String("set_operation");
  BERTH_REQUIRE(operation == "a-b" || operation == "b-a" || operation == "intersection" ||
                    operation == "union",
                "Invalid set_operation ", operation);
  const auto compute = [operation, dtype = operands.dtype](
                           absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(Rows a, SetsOf(in.first(kFirstParts)));
    BERTH_ASSIGN_OR_RETURN(Rows b, SetsOf(in.subspan(kFirstParts)));
    BERTH_REQUIRE(a.shape == b.shape, "Mismatched shapes ", ShapeString(a.shape), " vs ",
                  ShapeString(b.shape));
    Align(a, b);
    for (auto& [row, set] : a.sequences) set = CombineSets(operation, set, b.sequences[row]);
    return ToSparse(a, dtype);
  };
  return op.Return(
      op.builder().Compute(operation, operands.parts,
                           {Type::OpenTensor(DType::kInt64), Type::OpenTensor(operands.dtype),
                            Type::Tensor(DType::kInt64, {operands.rank})},
                           compute));
}

template <typename T>
absl::StatusOr<HostTensor> AllocateZeros(const Shape& shape) {
  BERTH_ASSIGN_OR_RETURN(HostTensor zeros, HostTensor::Allocate(kDTypeOf<T>, shape));
  std::ranges::fill(zeros.values<T>(), 0);
  return zeros;
}

absl::StatusOr<HostTensors> SetSizes(absl::Span<const HostTensor> in) {
  BERTH_ASSIGN_OR_RETURN(const Rows rows, SetsOf(in));
  BERTH_ASSIGN_OR_RETURN(const HostTensor sizes, AllocateZeros<int32_t>(rows.shape));
  for (const auto& [row, set] : rows.sequences) sizes.values<int32_t>()[row] = std::ssize(set);
  return HostTensors{sizes};
}

int64_t Levenshtein(const Sequence& a, const Sequence& b, const Stop& stop) {
  std::vector<int64_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const Element& element : a) {
    if (stop()) break;
    int64_t diagonal = costs[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const int64_t best =
          std::min({diagonal + (element == b[j] ? 0 : 1), costs[j] + 1, costs[j + 1] + 1});
      diagonal = std::exchange(costs[j + 1], best);
    }
  }
  return costs.back();
}

absl::StatusOr<HostTensors> EditDistances(bool normalize, absl::Span<const HostTensor> in,
                                          const Stop& stop) {
  Shape shape = LeadingSizes(in[2]);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = std::max(shape[axis], in[5].IntegerAt(axis));
  }
  BERTH_ASSIGN_OR_RETURN(Rows guesses, SparseRows(in, shape));
  BERTH_ASSIGN_OR_RETURN(Rows truths, SparseRows(in.subspan(3), shape));
  BERTH_ASSIGN_OR_RETURN(const HostTensor distances, AllocateZeros<float>(shape));
  Align(guesses, truths);
  for (const auto& [row, truth] : truths.sequences) {
    const Sequence& guess = guesses.sequences[row];
    BERTH_REQUIRE(std::ssize(guess) * std::ssize(truth) <= kMaxEditCells, "sequences of ",
                  guess.size(), " and ", truth.size(), " elements are too long to compare: the ",
                  "limit on the product of their lengths is ", kMaxEditCells);
    const auto distance = static_cast<float>(Levenshtein(guess, truth, stop));
    distances.values<float>()[row] = normalize ? distance / truth.size() : distance;
  }
  return HostTensors{distances};
}

absl::Status SetSize(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Operands operands, ReadOperands(op, 3));
  return op.Return(op.builder().Compute("set size", operands.parts,
                                        {Type::OpenTensor(DType::kInt32)}, SetSizes));
}

absl::Status EditDistance(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Operands operands, ReadOperands(op, 3));
  return op.Return(ComputeUntilStopped(op, operands.parts, {Type::OpenTensor(DType::kFloat32)},
                                       std::bind_front(EditDistances, op.Bool("normalize", true))));
}

}  // namespace

void AddSparseSetOps(OpTable& ops) {
  constexpr std::string_view kResult = "result_indices result_values result_shape";
  ops.Add("DenseToDenseSetOperation", 2, SetOperation<1>).Outputs(kResult);
  ops.Add("DenseToSparseSetOperation", 4, SetOperation<1>).Outputs(kResult);
  ops.Add("SparseToSparseSetOperation", 6, SetOperation<3>).Outputs(kResult);
  ops.Add("SetSize", 3, SetSize);
  ops.Add("EditDistance", 6, EditDistance);
}

}  // namespace berth
