#include "core/base/unicode.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace berth {

std::string DecodeText(std::string_view bytes) {
  const auto size = static_cast<int32_t>(std::min<size_t>(bytes.size(), INT32_MAX));
  int32_t mark = 0;
  UErrorCode error = U_ZERO_ERROR;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it takes the size.
  const char* charset = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &error);
  if (charset == nullptr) return std::string(bytes);
  std::string text;
  return icu::UnicodeString(bytes.data() + mark, size - mark, charset).toUTF8String(text);
}

std::string WithCase(std::string_view text, bool upper) {
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text.substr(0, INT32_MAX));
  std::string changed;
  return (upper ? letters.toUpper(icu::Locale::getRoot()) : letters.toLower(icu::Locale::getRoot()))
      .toUTF8String(changed);
}

bool IsScalarValue(int64_t code) {
  return code >= 0 && code <= UCHAR_MAX_VALUE && !U_IS_SURROGATE(code);
}

void AppendUtf8(int64_t code, std::string& text) {
  icu::UnicodeString(static_cast<UChar32>(IsScalarValue(code) ? code : 0xFFFD)).toUTF8String(text);
}

}  // namespace berth
