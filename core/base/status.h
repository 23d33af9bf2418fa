#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// Returns from the enclosing function if `expression`, an absl::Status, is an error.
#define BERTH_RETURN_IF_ERROR(...)                                                          \
  do {                                                                                      \
    if (absl::Status berth_status = (__VA_ARGS__); !berth_status.ok()) return berth_status; \
  } while (false)

// Moves the value of an absl::StatusOr into `target`, which may be a declaration, or returns its
// error from the enclosing function.
#define BERTH_ASSIGN_OR_RETURN(target, ...) \
  BERTH_ASSIGN_OR_RETURN_AS(BERTH_CONCATENATE(berth_result_, __COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define BERTH_ASSIGN_OR_RETURN_AS(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define BERTH_CONCATENATE(a, b) BERTH_CONCATENATE_EXPANDED(a, b)
#define BERTH_CONCATENATE_EXPANDED(a, b) a##b

namespace berth {

// An error whose message is the concatenation of `pieces`.
template <typename... Pieces>
absl::Status MakeError(absl::StatusCode code, const Pieces&... pieces) {
  return absl::Status(code, absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status InvalidArgument(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kInvalidArgument, pieces...);
}

template <typename... Pieces>
absl::Status FailedPrecondition(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kFailedPrecondition, pieces...);
}

template <typename... Pieces>
absl::Status NotFound(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kNotFound, pieces...);
}

template <typename... Pieces>
absl::Status OutOfRange(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kOutOfRange, pieces...);
}

template <typename... Pieces>
absl::Status ResourceExhausted(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kResourceExhausted, pieces...);
}

template <typename... Pieces>
absl::Status Unimplemented(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kUnimplemented, pieces...);
}

template <typename... Pieces>
absl::Status Internal(const Pieces&... pieces) {
  return MakeError(absl::StatusCode::kInternal, pieces...);
}

}  // namespace berth
