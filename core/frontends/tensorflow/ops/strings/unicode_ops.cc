// Ops that convert between text and code points.

#include <unicode/ucnv.h>
#include <unicode/uscript.h>
#include <unicode/utf16.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/unicode.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/row_splits.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"

namespace berth {
namespace {

// What becomes of a malformed character.
struct Repair {
  bool fail;
  bool drop;
  bool takes_controls;
  int64_t replacement;
};

absl::StatusOr<Repair> RepairOf(OpContext& op) {
  const std::string errors = op.String("errors", "replace");
  const int64_t replacement = op.Int("replacement_char", 0xFFFD);
  BERTH_REQUIRE(IsScalarValue(replacement),
                "replacement_char out of unicode codepoint range: ", replacement);
  return Repair{errors == "strict", errors == "ignore",
                op.Bool("replace_control_characters", false), replacement};
}

// Reads any encoding that ICU knows. For one thread.
class CharacterReader {
 public:
  static absl::StatusOr<CharacterReader> Of(const std::string& encoding, const Repair& repair) {
    UErrorCode error = U_ZERO_ERROR;
    // ICU would take a name with a path for a file to load.
    const bool is_name = !encoding.empty() && encoding.find_first_of("/\\") == std::string::npos;
    CharacterReader reader(is_name ? ucnv_open(encoding.c_str(), &error) : nullptr, repair);
    BERTH_REQUIRE(reader.converter_ != nullptr,
                  "Could not create converter for input encoding: ", Unquoted(encoding));
    ucnv_setToUCallBack(reader.converter_.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &error);
    return reader;
  }

  // Gives each character with the offset of its first byte.
  absl::Status Read(const std::string& text,
                    absl::FunctionRef<void(int64_t code, int64_t offset)> take) {
    BERTH_REQUIRE(text.size() <= INT32_MAX, "a text may have 2 GiB");
    ucnv_resetToUnicode(converter_.get());
    const char* end = text.data() + text.size();
    for (const char* next = text.data(); next < end;) {
      const int64_t offset = next - text.data();
      UErrorCode error = U_ZERO_ERROR;
      const UChar32 code = ucnv_getNextUChar(converter_.get(), &next, end, &error);
      if (error == U_INDEX_OUTOFBOUNDS_ERROR) break;  // Only a mark was left.
      const bool is_malformed = U_FAILURE(error) != 0;
      BERTH_REQUIRE(!is_malformed || !repair_.fail, "Invalid formatting on input string ",
                    Quoted(text), " at byte ", offset);
      if (is_malformed && next - text.data() == offset) ++next;
      const bool is_bad = is_malformed || (repair_.takes_controls && code < 0x20);
      if (!is_bad || !repair_.drop) take(is_bad ? repair_.replacement : code, offset);
    }
    return absl::OkStatus();
  }

 private:
  CharacterReader(UConverter* converter, const Repair& repair)
      : converter_(converter, ucnv_close), repair_(repair) {}

  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
  Repair repair_;
};

// The bytes of a unit of the output's encoding, which are big-endian.
absl::StatusOr<int> UnitBytesOf(OpContext& op) {
  const std::string encoding = op.String("output_encoding");
  BERTH_REQUIRE(encoding == "UTF-8" || encoding == "UTF-16-BE" || encoding == "UTF-32-BE",
                "Invalid encoding ", Quoted(encoding),
                ": Should be one of: UTF-8, UTF-16-BE, UTF-32-BE");
  return encoding == "UTF-8" ? 1 : encoding == "UTF-16-BE" ? 2 : 4;
}

void AppendCharacter(int64_t code, int unit_bytes, std::string& text) {
  if (unit_bytes == 1) return AppendUtf8(code, text);
  const auto append = [&](int64_t unit) {
    for (int byte = unit_bytes; byte-- > 0;) text += static_cast<char>(unit >> (8 * byte));
  };
  if (unit_bytes == 4 || U_IS_BMP(code)) return append(code);
  append(U16_LEAD(code));
  append(U16_TRAIL(code));
}

absl::Status UnicodeTranscode(OpContext& op) {
  const Value texts = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op));
  BERTH_ASSIGN_OR_RETURN(const int unit_bytes, UnitBytesOf(op));
  const auto transcode =
      [=, encoding = op.String("input_encoding")](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(CharacterReader reader, CharacterReader::Of(encoding, repair));
    BERTH_ASSIGN_OR_RETURN(const HostTensor results,
                           HostTensor::Allocate(DType::kString, in[0].shape()));
    for (int64_t i = 0; i < results.elements(); ++i) {
      BERTH_RETURN_IF_ERROR(reader.Read(in[0].values<std::string>()[i], [&](int64_t code, int64_t) {
        AppendCharacter(code, unit_bytes, results.values<std::string>()[i]);
      }));
    }
    return HostTensors{results};
  };
  return ReturnComputed(op, {texts}, {Type::Tensor(DType::kString, texts.shape())}, transcode);
}

absl::Status UnicodeScript(OpContext& op) {
  const Value codes = TypedInput(op, 0, DType::kInt32);
  return ReturnComputed(
      op, {codes}, {Type::Tensor(DType::kInt32, codes.shape())}, [](TensorSpan in) {
        const HostTensor scripts(DType::kInt32, in[0].shape());
        std::ranges::transform(in[0].values<int32_t>(), scripts.values<int32_t>().begin(),
                               [](int32_t code) {
                                 UErrorCode error = U_ZERO_ERROR;
                                 return uscript_getScript(code, &error);
                               });
        return HostTensors{scripts};
      });
}

absl::Status UnicodeDecode(OpContext& op) {
  const Value texts = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op));
  const std::string encoding = op.String("input_encoding");
  const DType splits_type = op.TypeAttribute("Tsplits", DType::kInt64);
  BERTH_REQUIRE(IsInteger(splits_type), "Tsplits must be an integer type, not ", splits_type);
  std::vector<Type> types = {Type::Tensor(splits_type, {texts.elements() + 1}),
                             Type::OpenTensor(DType::kInt32), Type::OpenTensor(DType::kInt64)};
  const int outputs = op.output_count();
  types.resize(outputs);
  return ReturnComputed(op, {texts}, types, [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(CharacterReader reader, CharacterReader::Of(encoding, repair));
    Dims splits = {0};
    Dims codes;
    Dims offsets;
    for (const std::string& text : in[0].values<std::string>()) {
      BERTH_RETURN_IF_ERROR(reader.Read(text, [&](int64_t code, int64_t offset) {
        codes.push_back(code);
        offsets.push_back(offset);
      }));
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
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op));
  BERTH_ASSIGN_OR_RETURN(const int unit_bytes, UnitBytesOf(op));
  return ReturnComputed(
      op, {codes, splits}, {Type::Tensor(DType::kString, {splits.elements() - 1})},
      [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const Dims ends, RowSplits(in[1], in[0].elements()));
        std::vector<std::string> texts(ends.size() - 1);
        for (size_t row = 0; row < texts.size(); ++row) {
          for (int64_t at = ends[row]; at < ends[row + 1]; ++at) {
            const int64_t code = in[0].IntegerAt(at);
            const bool valid = IsScalarValue(code);
            BERTH_REQUIRE(valid || !repair.fail, "Code point ", code,
                          " is out of range for Unicode");
            if (valid || !repair.drop)
              AppendCharacter(valid ? code : repair.replacement, unit_bytes, texts[row]);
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
  ops.Add("UnicodeScript", 1, UnicodeScript);
  ops.Add("UnicodeTranscode", 1, UnicodeTranscode);
}

}  // namespace berth
