#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth {

// What NVIDIA's driver says of itself. Asking it needs neither the plug-in nor its libraries.
struct Driver {
  struct Card {
    std::string name;
    int architecture = 0;  // 90 for compute capability 9.0.
    int64_t memory_bytes = 0;
  };

  int cuda_version = 0;  // The newest that it supports: 13000 for 13.0.
  int error = 0;         // The CUresult of starting it.
  std::vector<Card> cards;
};

// Nothing if there is no driver.
std::optional<Driver> AskDriver();

// Whether the PCI bus has a card of NVIDIA's, with or without a driver.
bool HasNvidiaHardware();

}  // namespace berth
