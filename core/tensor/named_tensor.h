#pragma once

#include <string>

#include "core/tensor/host_tensor.h"

namespace berth {

struct NamedTensor {
  std::string name;
  HostTensor tensor;
};

}  // namespace berth
