#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth {

// Text as editors and shells save it, with or without a byte order mark, in plain UTF-8. Bytes with
// no mark are returned as they are.
std::string DecodeText(std::string_view bytes);

// UTF-8 in upper or lower case, by the rules that hold in no language in particular.
std::string WithCase(std::string_view text, bool upper);

// Whether it is a code point and no surrogate.
bool IsScalarValue(int64_t code);

// Appends a scalar value, or U+FFFD for any other number.
void AppendUtf8(int64_t code, std::string& text);

}  // namespace berth
