#pragma once

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/program/program.h"

namespace berth {

// How the host can compute a buffer from constants and parameters, if it can.
struct Derivation {
  int64_t cost = -1;  // In elements touched. -1 if it cannot.
  int32_t parameter = -1;

  // Otherwise these instructions fill it.
  int32_t first = 0;
  int32_t count = 0;
};

// An assumption under which a program was compiled: some small function of its parameters, such as
// a fed shape or the longest of the fed lengths, has a certain value.
class Probe {
 public:
  // The probe that `view` keeps the value which it has under `parameters`. Nothing if that cannot
  // be computed. REQUIRES: the view's buffer has a derivation.
  static std::optional<Probe> Of(const View& view, const Program& program,
                                 absl::FunctionRef<Derivation(BufferId)> derivation_of,
                                 absl::Span<const Datum> parameters);

  const HostTensor& expected() const { return expected_; }

  // REQUIRES: the parameters have the types that they had when the probe was made.
  bool Holds(absl::Span<const Datum> parameters) const { return Evaluate(parameters) == expected_; }

 private:
  // Invalid on failure.
  HostTensor Evaluate(absl::Span<const Datum> parameters) const;

  Program slice_;
  std::vector<std::pair<BufferId, int32_t>> parameters_;
  View result_;
  HostTensor expected_;
};

// Runs a launch on the host. `storage_of` gives the tensor behind each buffer.
absl::Status RunOnHost(const Instruction& launch,
                       absl::FunctionRef<const HostTensor&(BufferId)> storage_of);

// The elements of `view`, whose buffer holds `storage`, as a dense tensor.
absl::StatusOr<HostTensor> ReadView(const View& view, const HostTensor& storage);

}  // namespace berth
