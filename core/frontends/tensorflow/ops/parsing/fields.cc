#include "core/frontends/tensorflow/ops/parsing/fields.h"

#include <algorithm>
#include <functional>

#include "absl/strings/numbers.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

namespace berth {
namespace {

template <typename T>
bool StoreInteger(std::string_view text, const HostTensor& tensor, int64_t position) {
  return absl::SimpleAtoi(text, &tensor.values<T>()[position]);
}

// Removes one field from the front of `rest`, up to its delimiter.
absl::StatusOr<std::string> TakeField(std::string_view& rest, const CsvDialect& dialect) {
  const char delimiter = dialect.delimiter[0];
  if (!dialect.quotes || !rest.starts_with('"')) {
    const std::string_view field = rest.substr(0, rest.find(delimiter));
    BERTH_REQUIRE(field.find_first_of(dialect.quotes ? "\"\r\n" : "\r\n") == std::string::npos,
                  "Unquoted fields cannot have quotes/CRLFs inside: ", Quoted(field));
    rest.remove_prefix(field.size());
    return std::string(field);
  }
  std::string field;
  while (true) {
    const size_t quote = rest.find('"', 1);
    BERTH_REQUIRE(quote != std::string::npos,
                  "Quoted field has to end with quote followed by delim or end: ", Quoted(rest));
    field += rest.substr(1, quote - 1);
    rest.remove_prefix(quote + 1);
    if (rest.empty() || rest[0] == delimiter) return field;
    BERTH_REQUIRE(rest[0] == '"',
                  "Quote inside a string has to be escaped by another quote: ", Quoted(field));
    field += '"';
  }
}

absl::StatusOr<std::vector<std::string>> SplitCsv(std::string_view rest,
                                                  const CsvDialect& dialect) {
  std::vector<std::string> fields;
  if (rest.empty() && !dialect.blank_is_field) return fields;
  for (int64_t column = 0;; ++column) {
    BERTH_ASSIGN_OR_RETURN(std::string field, TakeField(rest, dialect));
    if (dialect.selected.empty() || dialect.selected[fields.size()] == column) {
      fields.push_back(std::move(field));
      if (fields.size() == dialect.selected.size()) return fields;
    }
    if (rest.empty()) return fields;
    rest.remove_prefix(1);
  }
}

}  // namespace

bool IsFieldType(DType dtype) {
  return dtype == DType::kString || (IsNumeric(dtype) && SizeOf(dtype) >= 4);
}

bool StoreField(std::string_view text, const HostTensor& tensor, int64_t position) {
  switch (tensor.dtype()) {
    case DType::kString:
      tensor.values<std::string>()[position] = text;
      return true;
    case DType::kFloat32:
      return absl::SimpleAtof(text, &tensor.values<float>()[position]);
    case DType::kFloat64:
      return absl::SimpleAtod(text, &tensor.values<double>()[position]);
    case DType::kInt32:
      return StoreInteger<int32_t>(text, tensor, position);
    case DType::kInt64:
      return StoreInteger<int64_t>(text, tensor, position);
    case DType::kUint32:
      return StoreInteger<uint32_t>(text, tensor, position);
    case DType::kUint64:
      return StoreInteger<uint64_t>(text, tensor, position);
    default:
      return false;
  }
}

absl::Status CsvDialect::Validate() const {
  BERTH_REQUIRE(delimiter.size() == 1, "field_delim should be only 1 char, but is ",
                Quoted(delimiter));
  BERTH_REQUIRE(std::ranges::adjacent_find(selected, std::greater_equal()) == selected.end() &&
                    (selected.empty() || selected[0] >= 0),
                "select_cols should be strictly increasing indices, from 0 on");
  return absl::OkStatus();
}

absl::StatusOr<HostTensors> ParseCsv(const HostTensor& records, TensorSpan defaults,
                                     const CsvDialect& dialect) {
  HostTensors columns;
  for (const HostTensor& fallback : defaults) {
    BERTH_REQUIRE(IsFieldType(fallback.dtype()) && fallback.elements() <= 1,
                  "a field's default must be one number or string, or empty, but is ",
                  fallback.Describe());
    BERTH_ASSIGN_OR_RETURN(columns.emplace_back(),
                           HostTensor::Allocate(fallback.dtype(), records.shape()));
  }
  for (int64_t row = 0; row < records.elements(); ++row) {
    const std::string& record = records.values<std::string>()[row];
    BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> fields, SplitCsv(record, dialect));
    BERTH_REQUIRE(fields.size() == columns.size(), "Expect ", columns.size(), " fields but have ",
                  fields.size(), " in record ", row, ": ", Quoted(record));
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].empty() || fields[i] == dialect.missing) {
        BERTH_REQUIRE(defaults[i].elements() == 1, "Field ", i,
                      " is required but missing in record ", row, "! It is ", Quoted(record));
        CopyElements(defaults[i], 0, columns[i], row, 1);
      } else {
        BERTH_REQUIRE(StoreField(fields[i], columns[i], row), "Field ", i, " in record ", row,
                      " is not a valid ", columns[i].dtype(), ": ", Unquoted(fields[i]));
      }
    }
  }
  return columns;
}

}  // namespace berth
