#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/module.h"

namespace berth {

// How the host can compute a value from constants and parameters, if it can.
struct Derivation {
  int64_t cost = -1;       // In elements touched. -1 if it cannot.
  int32_t position = -1;   // Of the operation that defines it, whatever the cost.
  int32_t parameter = -1;  // Of a box that is one.
};

// An assumption under which a module was built: some small function of its parameters, such as a
// fed shape or the longest of the fed lengths, has a certain value.
class Probe {
 public:
  // The probe that `access` keeps the value which it has under `parameters`. Nothing if that cannot
  // be computed. REQUIRES: its derivation has a cost.
  static std::optional<Probe> Of(const Access& access, const Module& module,
                                 absl::FunctionRef<Derivation(ValueId)> derivation_of,
                                 absl::Span<const Datum> parameters);

  const HostTensor& expected() const { return expected_; }

  // REQUIRES: the parameters have the types that they had when the probe was made.
  bool Holds(absl::Span<const Datum> parameters) const { return Measure(parameters) == expected_; }

 private:
  // Invalid on failure.
  HostTensor Measure(absl::Span<const Datum> parameters) const;

  Module slice_;
  std::vector<int32_t> parameters_;  // Which of the module's each of the slice's is.
  Access result_;
  HostTensor expected_;
};

}  // namespace berth
