// The user's own files, as the commands read and write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"

namespace berth {

// All of a file or a pipe. "-" is the standard input.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// Replaces the file in one step, after making any missing directory.
absl::Status WriteFile(const std::string& path, const absl::Cord& contents);

bool Exists(const std::string& path);
bool IsDirectory(const std::string& path);
bool IsFile(const std::string& path);
std::string AbsolutePath(const std::string& path);

// What kind of file starts like this, if it is one that people mistake for a graph or an array:
// "a NumPy array", "a Keras HDF5 model".
std::optional<std::string_view> RecognizeFile(std::string_view contents);

// `status`, with the name of the file or flag that it is about in front of its message.
absl::Status About(std::string_view subject, const absl::Status& status);

}  // namespace berth
