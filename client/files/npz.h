#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

bool IsNpz(std::string_view contents);

// The arrays that numpy.savez or savez_compressed wrote, by name.
absl::StatusOr<std::map<std::string, HostTensor>> DecodeNpz(std::string_view contents);

}  // namespace berth
