#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/diagnosis.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// One instruction of a traced step. A fused instruction goes by the name of its last node.
struct TraceEvent {
  std::string node;
  std::string op;
  std::vector<std::string> inputs;  // The names of the node's inputs.
  std::chrono::system_clock::time_point start;
  std::chrono::nanoseconds duration{};
  DType dtype = DType::kInvalid;  // Of what it has computed, if anything.
  Shape shape = {};
  int64_t session_bytes = 0;  // On the device, afterwards.
};

struct StepResult {
  std::vector<HostTensor> fetches;
  std::vector<Diagnosis> warnings;
  std::vector<TraceEvent> trace;  // At most the first 100,000 instructions.
  std::chrono::nanoseconds compile_time{};
  std::chrono::nanoseconds run_time{};
};

// What compiling a step tells, without running it.
struct StepForecast {
  // The most device memory that the step holds at once, the variables that it uses included.
  int64_t peak_bytes = 0;

  // Set if part of the step depends on values, so that it may need more.
  bool peak_is_lower_bound = false;

  std::string program;  // The compiled program, as text.
  std::vector<Diagnosis> warnings;
};

}  // namespace berth
