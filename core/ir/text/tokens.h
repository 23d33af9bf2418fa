#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"
#include "re2/re2.h"

namespace berth {

// The words, numbers, quoted strings and signs of one line. The first error is kept, and from
// then on the line seems to have ended.
class Tokens {
 public:
  explicit Tokens(std::string_view line) : rest_(line) { Next(); }

  const absl::Status& status() const { return status_; }
  std::string_view peek() const { return token_; }  // Empty at the end.

  std::string_view Next() {
    static const LazyRE2 pattern = {
        R"(\s*("(?:[^"\\]|\\.)*"|-?\d[\d.]*(?:e[-+]?\d+)?|[-%@]?\w+|[^\s#]))"};
    const std::string_view taken = token_;
    if (!status_.ok() || !RE2::Consume(&rest_, *pattern, &token_)) token_ = {};
    return taken;
  }

  bool Take(std::string_view token) {
    if (token_ != token) return false;
    Next();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Fail(token.empty() ? "the end of the line" : absl::StrCat("\"", token, "\""));
  }

  // Calls `read` for each element of a list, up to `closer`.
  template <typename Reader>
  void ListUntil(std::string_view closer, Reader read) {
    if (Take(closer)) return;
    do {
      read();
    } while (Take(","));
    Expect(closer);
  }

  void Fail(std::string_view expected) {
    status_.Update(InvalidArgument("expected ", expected, ", but found \"", token_, "\""));
    token_ = {};
  }

 private:
  std::string_view rest_;
  std::string_view token_;
  absl::Status status_;
};

// The type that DTypeName calls `name`, or kInvalid.
inline DType DTypeNamed(std::string_view name) {
  for (int number = 1; number <= static_cast<int>(DType::kUint64); ++number) {
    if (DTypeName(DTypeFromNumber(number)) == name) return DTypeFromNumber(number);
  }
  return DType::kInvalid;
}

}  // namespace berth
