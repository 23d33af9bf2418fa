#include "client/files/literal.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/tensor/dispatch.h"

namespace berth {
namespace {

// Holds every value of every numeric type exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// The values of nested lists, still as text.
struct Words {
  std::vector<std::string> words;
  Shape shape;
  std::optional<size_t> rank;
};

bool Consume(std::string_view& text, std::string_view symbol) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::ConsumePrefix(&text, symbol);
}

absl::StatusOr<std::string_view> ConsumeWord(std::string_view& text) {
  const bool quoted = text.starts_with('"') || text.starts_with('\'');
  const size_t end = quoted ? text.find(text[0], 1) : text.find_first_of(",[] \t\r\n");
  if (end == std::string_view::npos) {
    return InvalidArgument("a closing ", quoted ? "quote" : "bracket", " is missing");
  }
  if (end == 0) return InvalidArgument("a value is missing before \"", text.substr(0, 20), "\"");
  const std::string_view word = text.substr(quoted, end - quoted);
  text.remove_prefix(end + quoted);
  return word;
}

absl::Status ConsumeValue(std::string_view& text, size_t depth, Words& result) {
  const absl::Status ragged = InvalidArgument("its rows differ in length");
  if (!Consume(text, "[")) {
    BERTH_ASSIGN_OR_RETURN(const std::string_view word, ConsumeWord(text));
    result.words.emplace_back(word);
    if (result.rank.value_or(result.shape.size()) != depth) return ragged;
    result.rank = depth;
    return absl::OkStatus();
  }
  if (depth == kMaxRank) return InvalidArgument("it nests more than ", kMaxRank, " lists");
  if (result.rank && depth >= *result.rank) return ragged;
  if (depth == result.shape.size()) result.shape.push_back(-1);
  int64_t length = 0;
  for (; !Consume(text, "]"); ++length) {
    BERTH_RETURN_IF_ERROR(ConsumeValue(text, depth + 1, result));
    Consume(text, ",");  // NumPy prints none.
  }
  if (result.shape[depth] >= 0 && result.shape[depth] != length) return ragged;
  result.shape[depth] = length;
  return absl::OkStatus();
}

std::optional<Number> ParseNumber(std::string_view word) {
  if (int64_t value = 0; absl::SimpleAtoi(word, &value)) return value;
  if (uint64_t value = 0; absl::SimpleAtoi(word, &value)) return value;
  if (double value = 0; absl::SimpleAtod(word, &value)) return value;
  if (absl::EqualsIgnoreCase(word, "true")) return 1;
  if (absl::EqualsIgnoreCase(word, "false")) return 0;
  return std::nullopt;
}

DType InferType(const std::vector<std::string>& words) {
  const auto all = [&](auto holds) { return std::ranges::all_of(words, holds); };
  int32_t integer = 0;
  double real = 0;
  if (all([&](const auto& word) { return absl::SimpleAtoi(word, &integer); })) return DType::kInt32;
  if (all([&](const auto& word) { return absl::SimpleAtod(word, &real); })) return DType::kFloat32;
  if (all([](const auto& word) { return ParseNumber(word).has_value(); })) return DType::kBool;
  return DType::kString;
}

absl::Status Store(Number value, const HostTensor& tensor, int64_t position) {
  return DispatchDType(tensor.dtype(), [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (!(value >= Limits::min() && value <= Limits::max() && value == std::trunc(value))) {
        return InvalidArgument(tensor.dtype(), " cannot hold the value ",
                               static_cast<double>(value), " (element ", position, ")");
      }
      tensor.values<T>()[position] = static_cast<T>(value);
    } else {
      tensor.SetDouble(position, static_cast<double>(value));
    }
    return absl::OkStatus();
  });
}

Number Load(const HostTensor& tensor, int64_t position) {
  if (IsFloat(tensor.dtype())) return tensor.DoubleAt(position);
  if (tensor.dtype() == DType::kUint64) return tensor.values<uint64_t>()[position];
  return tensor.IntegerAt(position);
}

}  // namespace

absl::StatusOr<HostTensor> ParseLiteral(std::string_view text, DType dtype) {
  Words parsed;
  if (absl::StripLeadingAsciiWhitespace(text).starts_with('[')) {
    BERTH_RETURN_IF_ERROR(ConsumeValue(text, 0, parsed));
    if (!absl::StripAsciiWhitespace(text).empty()) {
      return InvalidArgument("\"", text, "\" follows its last bracket");
    }
  } else {
    parsed.words.emplace_back(text);
  }
  if (dtype == DType::kInvalid) dtype = InferType(parsed.words);
  if (dtype == DType::kString) return HostTensor::Of<std::string>(parsed.shape, parsed.words);
  HostTensor tensor(dtype, parsed.shape);
  int64_t position = 0;
  for (const std::string& word : parsed.words) {
    const std::optional<Number> value = ParseNumber(word);
    if (!value) return InvalidArgument("\"", word, "\" is neither a number nor a file that exists");
    BERTH_RETURN_IF_ERROR(Store(*value, tensor, position++));
  }
  return tensor;
}

absl::StatusOr<HostTensor> ConvertTensor(const HostTensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (tensor.dtype() == DType::kString || dtype == DType::kString) {
    return InvalidArgument("it is ", tensor.Describe(), ", but ", dtype, " is needed");
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor converted, HostTensor::Allocate(dtype, tensor.shape()));
  const int64_t count = tensor.elements();
  for (int64_t i = 0; i < count; ++i) BERTH_RETURN_IF_ERROR(Store(Load(tensor, i), converted, i));
  return converted;
}

}  // namespace berth
