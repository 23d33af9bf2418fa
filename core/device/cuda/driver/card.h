#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace berth::cuda {

struct Card {
  int ordinal = 0;
  std::string name;
  std::string uuid;
  int architecture = 0;  // 90 for compute capability 9.0.

  // How many threads run at once when the card is full.
  int64_t resident_threads = 0;
};

// "9.0" for 90.
std::string CapabilityString(int architecture);

// An error says whether the driver is missing or too old, or which cards there are.
absl::StatusOr<Card> FindCard(int ordinal);

}  // namespace berth::cuda
