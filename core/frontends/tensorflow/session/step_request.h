#pragma once

#include <vector>

#include "core/base/cancellation.h"
#include "core/frontends/tensorflow/graph/signature.h"
#include "core/tensor/host_tensor.h"

namespace berth {

struct StepRequest {
  StepSignature signature;
  std::vector<HostTensor> feeds;  // One for each of signature.feeds.
  Cancellation cancellation = {};

  // Times every instruction, which slows the step.
  bool trace = false;

  // Refuses a feed whose shape is not its placeholder's. TensorFlow's callables do not check this,
  // and Keras relies on that.
  bool check_feed_shapes = true;
};

}  // namespace berth
