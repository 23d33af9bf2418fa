// Ops that put strings together and take them apart.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status AppendPiece(std::string& text, bool first, const std::string& separator,
                         const std::string& piece, StringMeter& meter) {
  BERTH_RETURN_IF_ERROR(meter.Add(separator.size() + piece.size()));
  if (!first) text += separator;
  text += piece;
  return absl::OkStatus();
}

absl::Status StringJoin(OpContext& op) {
  std::vector<Value> parts;
  Shape shape;
  for (int i = 0; i < op.input_count(); ++i) {
    const Value& part = parts.emplace_back(TypedInput(op, i, DType::kString));
    if (shape.empty()) shape = part.shape();
    BERTH_REQUIRE(part.rank() == 0 || part.shape() == shape,
                  "Input shapes do not match: ", ShapeString(shape), " vs. ",
                  ShapeString(part.shape()));
  }
  const std::string separator = op.String("separator", "");
  return ReturnComputed(op, parts, {Type::Tensor(DType::kString, shape)},
                        [shape, separator](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          const HostTensor result(DType::kString, shape);
                          StringMeter meter;
                          for (int64_t i = 0; i < result.elements(); ++i) {
                            for (size_t k = 0; k < in.size(); ++k) {
                              const std::string& piece =
                                  in[k].values<std::string>()[in[k].rank() == 0 ? 0 : i];
                              BERTH_RETURN_IF_ERROR(AppendPiece(result.values<std::string>()[i],
                                                                k == 0, separator, piece, meter));
                            }
                          }
                          return HostTensors{result};
                        });
}

// Joins equally long runs of `strings` into the elements of a tensor of `shape`.
absl::StatusOr<HostTensors> JoinRuns(const HostTensor& strings, const Shape& shape,
                                     const std::string& separator) {
  BERTH_ASSIGN_OR_RETURN(const HostTensor result, HostTensor::Allocate(DType::kString, shape));
  const int64_t run = strings.elements() / std::max<int64_t>(result.elements(), 1);
  StringMeter meter;
  for (int64_t i = 0; i < strings.elements(); ++i) {
    BERTH_RETURN_IF_ERROR(AppendPiece(result.values<std::string>()[i / run], i % run == 0,
                                      separator, strings.values<std::string>()[i], meter));
  }
  return HostTensors{result};
}

absl::Status ReduceJoin(OpContext& op) {
  const Value strings = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(Dims axes, op.KnownIntegers(1));
  std::vector<bool> reduced(strings.rank());
  for (int64_t& axis : axes) {
    BERTH_ASSIGN_OR_RETURN(axis, ReducedAxis(axis, strings.rank()));
    BERTH_REQUIRE(!reduced[axis], "Duplicate reduction dimension ", axis);
    reduced[axis] = true;
  }
  Dims order;
  Shape shape;
  for (int axis = 0; axis < strings.rank(); ++axis) {
    if (!reduced[axis]) order.push_back(axis);
    if (!reduced[axis] || op.Bool("keep_dims", false)) {
      shape.push_back(reduced[axis] ? 1 : strings.dim(axis));
    }
  }
  order.insert(order.end(), axes.rbegin(), axes.rend());  // The first axis named is joined first.
  return ReturnComputed(op, {Transpose(strings, order)}, {Type::Tensor(DType::kString, shape)},
                        [shape, separator = op.String("separator", "")](TensorSpan in) {
                          return JoinRuns(in[0], shape, separator);
                        });
}

using Tokens = std::vector<std::string_view>;
using Splitter = std::function<Tokens(std::string_view text, std::string_view delimiter)>;

// The tokens of each string as a row of a sparse matrix.
absl::Status ReturnSplit(OpContext& op, Splitter split) {
  return ReturnComputed(
      op, {TypedInput(op, 0, DType::kString, 1), ScalarInput(op, 1, DType::kString)},
      SparseTypes(DType::kString, 2),
      [split = std::move(split)](TensorSpan in) -> absl::StatusOr<HostTensors> {
        std::vector<int64_t> indices;
        std::vector<std::string> values;
        int64_t width = 0;
        StringMeter meter;
        for (int64_t row = 0; row < in[0].elements(); ++row) {
          int64_t column = 0;
          for (const std::string_view token :
               split(in[0].values<std::string>()[row], TextOf(in[1]))) {
            BERTH_RETURN_IF_ERROR(meter.Add(token.size() + sizeof(std::string)));
            indices.insert(indices.end(), {row, column++});
            values.emplace_back(token);
          }
          width = std::max(width, column);
        }
        const int64_t count = std::ssize(values);
        return HostTensors{Int64Vector(indices).Reshaped({count, 2}),
                           StringVector(std::move(values)), Int64Vector({in[0].elements(), width})};
      });
}

Tokens SplitBytes(std::string_view text) {
  if (text.empty()) return {};
  return absl::StrSplit(text, absl::ByLength(1));
}

absl::Status StringSplit(OpContext& op) {
  const bool skip_empty = op.Bool("skip_empty", true);
  return ReturnSplit(op, [skip_empty](std::string_view text, std::string_view any_of) -> Tokens {
    if (any_of.empty() || text.empty()) return SplitBytes(text);
    if (skip_empty) return absl::StrSplit(text, absl::ByAnyChar(any_of), absl::SkipEmpty());
    return absl::StrSplit(text, absl::ByAnyChar(any_of));
  });
}

// Splits at runs of whitespace. After `max_splits` words the rest is one more, even if it is empty.
Tokens SplitWords(std::string_view text, int64_t max_splits) {
  Tokens words;
  text = absl::StripLeadingAsciiWhitespace(text);
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find_first_of(" \t\n\v\f\r")));
    text = absl::StripLeadingAsciiWhitespace(text.substr(words.back().size()));
    if (std::ssize(words) == max_splits) words.push_back(std::exchange(text, {}));
  }
  return words;
}

absl::Status StringSplitV2(OpContext& op) {
  const auto max_splits = static_cast<int>(op.Int("maxsplit", -1));
  return ReturnSplit(op, [max_splits](std::string_view text, std::string_view separator) -> Tokens {
    if (separator.empty()) return SplitWords(text, max_splits);
    if (max_splits > 0) return absl::StrSplit(text, absl::MaxSplits(separator, max_splits));
    return absl::StrSplit(text, separator);
  });
}

}  // namespace

void AddStringJoinOps(OpTable& ops) {
  ops.Add("ReduceJoin", 2, ReduceJoin);
  ops.Add("StringJoin", kVariadic, StringJoin);
  ops.Add("StringSplit", 2, StringSplit).Outputs("indices values shape");
  ops.Add("StringSplitV2", 2, StringSplitV2).Outputs("indices values shape");
}

}  // namespace berth
