#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "server/backend.h"

namespace berth {

// What only the process around a server knows.
struct ProcessFacts {
  bool reload_ok = true;  // Of the last reload.
  std::optional<std::chrono::sys_seconds> certificate_expiry = std::nullopt;
};

// Prometheus's text format, with the figures of the users whom `caller` may see.
std::string FormatMetrics(const Backend& backend, const Grant& caller, const ProcessFacts& facts);

}  // namespace berth
