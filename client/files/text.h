#pragma once

#include <string>
#include <string_view>

namespace berth {

// Text as editors and shells save it (UTF-8 with or without a byte order mark, or UTF-16 with one),
// in plain UTF-8. Other bytes are returned as they are.
std::string DecodeText(std::string_view bytes);

// Appends a code point, or U+FFFD for a number that is none.
void AppendUtf8(char32_t code, std::string& text);

}  // namespace berth
