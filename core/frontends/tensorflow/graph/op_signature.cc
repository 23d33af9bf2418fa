#include "core/frontends/tensorflow/graph/op_signature.h"

#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr int64_t kMaxListLength = 1 << 16;

// How many tensors the argument "name" or "name*attribute" stands for.
absl::StatusOr<int> LengthOf(std::string_view argument, const Attributes& attributes) {
  const size_t star = argument.find('*');
  if (star == std::string_view::npos) return 1;
  const std::string_view name = argument.substr(star + 1);
  int64_t length = 0;  // Clients omit an attribute that has its default, which is 0 or empty.
  if (const auto* number = attributes.Get<int64_t>(name)) {
    length = *number;
  } else if (const auto* list = attributes.Get<std::vector<Attribute>>(name)) {
    length = std::ssize(*list);
  } else if (attributes.Find(name) != nullptr) {
    return InvalidArgument("attribute \"", name, "\" is neither a number nor a list");
  }
  if (length < 0 || length > kMaxListLength) {
    return InvalidArgument("attribute \"", name, "\" asks for ", length, " outputs; the limit is ",
                           kMaxListLength);
  }
  return static_cast<int>(length);
}

}  // namespace

absl::StatusOr<int> OpSignature::CountOutputs(const Attributes& attributes) const {
  int count = 0;
  for (const std::string_view argument : absl::StrSplit(outputs, ' ', absl::SkipEmpty())) {
    BERTH_ASSIGN_OR_RETURN(const int length, LengthOf(argument, attributes));
    count += length;
  }
  return count;
}

absl::StatusOr<int> OpSignature::FindOutput(const Attributes& attributes, std::string_view argument,
                                            int index) const {
  if (outputs.find(' ') == std::string_view::npos) return index;
  int first = 0;
  for (const std::string_view candidate : absl::StrSplit(outputs, ' ')) {
    BERTH_ASSIGN_OR_RETURN(const int length, LengthOf(candidate, attributes));
    if (candidate.substr(0, candidate.find('*')) == argument && index < length)
      return first + index;
    first += length;
  }
  return InvalidArgument(name, " has no output ", argument, ":", index);
}

}  // namespace berth
