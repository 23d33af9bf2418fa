#include <memory>

#include "core/frontends/tensorflow/ops/strings/string_map.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"
#include "re2/re2.h"

namespace berth {
namespace {

using Pattern = std::shared_ptr<const RE2>;

absl::StatusOr<Pattern> Compile(const std::string& text) {
  auto pattern = std::make_shared<const RE2>(text, RE2::Quiet);
  BERTH_REQUIRE(pattern->ok(), "Invalid pattern: ", Quoted(text),
                ", error: ", Quoted(pattern->error()));
  return pattern;
}

StringToInteger Matcher(Pattern pattern) {
  return [pattern = std::move(pattern)](const std::string& text) {
    return RE2::FullMatch(text, *pattern);
  };
}

StringToString Replacer(Pattern pattern, std::string rewrite, bool global) {
  return [pattern = std::move(pattern), rewrite = std::move(rewrite),
          global](const std::string& text) -> absl::StatusOr<std::string> {
    // RE2 cannot be stopped midway, so the worst case counts: a match at every position.
    BERTH_RETURN_IF_ERROR(StringMeter().Add((text.size() + 1) * rewrite.size()));
    std::string result = text;
    if (global) {
      RE2::GlobalReplace(&result, *pattern, rewrite);
    } else {
      RE2::Replace(&result, *pattern, rewrite);
    }
    return result;
  };
}

absl::Status StaticRegexFullMatch(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Pattern pattern, Compile(op.String("pattern")));
  return ReturnMapped(op, DType::kBool, Matcher(std::move(pattern)));
}

absl::Status RegexFullMatch(OpContext& op) {
  const Value strings = TypedInput(op, 0, DType::kString);
  return ReturnComputed(op, {strings, ScalarInput(op, 1, DType::kString)},
                        {Type::Tensor(DType::kBool, strings.shape())},
                        [](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(Pattern pattern, Compile(TextOf(in[1])));
                          return MapStrings(in[0], DType::kBool, Matcher(std::move(pattern)));
                        });
}

absl::Status StaticRegexReplace(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Pattern pattern, Compile(op.String("pattern")));
  return ReturnMapped(
      op, Replacer(std::move(pattern), op.String("rewrite"), op.Bool("replace_global", true)));
}

absl::Status RegexReplace(OpContext& op) {
  const Value strings = TypedInput(op, 0, DType::kString);
  return ReturnComputed(
      op, {strings, ScalarInput(op, 1, DType::kString), ScalarInput(op, 2, DType::kString)},
      {Type::Tensor(DType::kString, strings.shape())},
      [global = op.Bool("replace_global", true)](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(Pattern pattern, Compile(TextOf(in[1])));
        return MapStrings(in[0], Replacer(std::move(pattern), TextOf(in[2]), global));
      });
}

}  // namespace

void AddRegexOps(OpTable& ops) {
  ops.Add("RegexFullMatch", 2, RegexFullMatch);
  ops.Add("RegexReplace", 3, RegexReplace);
  ops.Add("StaticRegexFullMatch", 1, StaticRegexFullMatch);
  ops.Add("StaticRegexReplace", 1, StaticRegexReplace);
}

}  // namespace berth
