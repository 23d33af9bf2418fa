// Ops that convert between UTF-8 text and code points.

#include <unicode/utf8.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "core/base/unicode.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/row_splits.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"

namespace berth {
namespace {

constexpr int64_t kMalformed = U_SENTINEL;

// Takes one character from the front of `text`, or the longest start of one that is malformed.
int64_t TakeCodePoint(std::string_view& text) {
  size_t taken = 0;
  UChar32 code = 0;
  U8_NEXT(text.data(), taken, text.size(), code);
  text.remove_prefix(taken);
  return code;
}

// What becomes of a malformed character.
struct Repair {
  bool fail;
  bool drop;
  int64_t replacement;
};

absl::StatusOr<Repair> RepairOf(OpContext& op, std::string_view encoding_attribute) {
  const std::string encoding = op.String(encoding_attribute);
  if (!absl::EqualsIgnoreCase(encoding, "UTF-8") && !absl::EqualsIgnoreCase(encoding, "UTF8")) {
    return Unimplemented("the encoding ", Quoted(encoding), " is not supported; only UTF-8 is");
  }
  const std::string errors = op.String("errors", "replace");
  const int64_t replacement = op.Int("replacement_char", 0xFFFD);
  BERTH_REQUIRE(IsScalarValue(replacement), "replacement_char ", replacement,
                " is out of unicode codepoint range");
  return Repair{errors == "strict", errors == "ignore", replacement};
}

absl::Status UnicodeDecode(OpContext& op) {
  const Value texts = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op, "input_encoding"));
  const bool repair_controls = op.Bool("replace_control_characters", false);
  const DType splits_type = op.TypeAttribute("Tsplits", DType::kInt64);
  BERTH_REQUIRE(IsInteger(splits_type), "Tsplits must be an integer type, not ", splits_type);
  std::vector<Type> types = {Type::Tensor(splits_type, {texts.elements() + 1}),
                             Type::OpenTensor(DType::kInt32), Type::OpenTensor(DType::kInt64)};
  const int outputs = op.output_count();
  types.resize(outputs);
  return ReturnComputed(op, {texts}, types, [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
    Dims splits = {0};
    Dims codes;
    Dims offsets;
    for (const std::string& text : in[0].values<std::string>()) {
      for (std::string_view rest = text; !rest.empty();) {
        const int64_t offset = std::ssize(text) - std::ssize(rest);
        const int64_t code = TakeCodePoint(rest);
        const bool bad = code == kMalformed || (repair_controls && code < 0x20);
        BERTH_REQUIRE(code != kMalformed || !repair.fail, "Invalid formatting on input string ",
                      Quoted(text), " at byte ", offset);
        if (bad && repair.drop) continue;
        codes.push_back(bad ? repair.replacement : code);
        offsets.push_back(offset);
      }
      splits.push_back(std::ssize(codes));
    }
    HostTensors results = {HostTensor::FromIntegers(splits_type, {std::ssize(splits)}, splits),
                           HostTensor::FromIntegers(DType::kInt32, {std::ssize(codes)}, codes),
                           Int64Vector(offsets)};
    results.resize(outputs);
    return results;
  });
}

absl::Status UnicodeEncode(OpContext& op) {
  const Value codes = TypedInput(op, 0, DType::kInt32, 1);
  const Value splits = RowSplitsInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op, "output_encoding"));
  return ReturnComputed(
      op, {codes, splits}, {Type::Tensor(DType::kString, {splits.elements() - 1})},
      [repair](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const Dims ends, RowSplits(in[1], in[0].elements()));
        std::vector<std::string> texts(ends.size() - 1);
        for (size_t row = 0; row < texts.size(); ++row) {
          for (int64_t at = ends[row]; at < ends[row + 1]; ++at) {
            const int64_t code = in[0].IntegerAt(at);
            const bool valid = IsScalarValue(code);
            BERTH_REQUIRE(valid || !repair.fail, "Code point ", code,
                          " is out of range for Unicode");
            if (valid || !repair.drop) AppendUtf8(valid ? code : repair.replacement, texts[row]);
          }
        }
        return HostTensors{StringVector(std::move(texts))};
      });
}

}  // namespace

void AddUnicodeOps(OpTable& ops) {
  ops.Add("UnicodeDecode", 1, UnicodeDecode).Outputs("row_splits char_values");
  ops.Add("UnicodeDecodeWithOffsets", 1, UnicodeDecode)
      .Outputs("row_splits char_values char_to_byte_starts");
  ops.Add("UnicodeEncode", 2, UnicodeEncode);
}

}  // namespace berth
