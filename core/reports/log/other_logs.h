// Failures that do not come from TensorFlow's own allocator. Each function takes flattened text,
// and unless that has no such failure, fills in the report with its verdict and returns true.
#pragma once

#include <string_view>

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// PyTorch's caching allocator, from 0.4 on.
bool ExplainPyTorch(std::string_view text, v1::MemoryReport& report);

// TF_GPU_ALLOCATOR=cuda_malloc_async.
bool ExplainAsyncAllocator(std::string_view text, v1::MemoryReport& report);

// A program of XLA, from TensorFlow or JAX.
bool ExplainXla(std::string_view text, v1::MemoryReport& report);

// An allocation on the host, or a process that was killed.
bool ExplainHostFailure(std::string_view text, v1::MemoryReport& report);

// Errors that mean a full card but give no figure: a failed copy, or a library that cannot start.
bool ExplainSymptom(std::string_view text, v1::MemoryReport& report);

// Adds what the text lists of live tensors or of XLA's largest buffers.
void AddLargestHolders(std::string_view text, v1::MemoryVerdict& verdict);

}  // namespace berth
