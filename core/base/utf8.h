#pragma once

#include <string>
#include <string_view>

namespace berth {

// `text` with U+FFFD for each byte that is not UTF-8. Messages quote users' bytes, while JSON and
// the strings of a proto must be valid.
std::string ToValidUtf8(std::string_view text);

// A JSON string, with its quotes.
std::string JsonString(std::string_view text);

}  // namespace berth
