#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace berth {

// Replaces a file in one step by what `edit` makes of its contents, or leaves it as it is. It keeps
// its owner, group and mode, and a link keeps pointing at it. A missing file counts as empty, and
// is made for its owner alone. Edits in one directory wait for each other, so none is lost.
absl::Status EditFile(const std::string& path,
                      absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> edit);

}  // namespace berth
