// What TensorFlow's allocator prints when it runs out of memory, as data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// One failure. Whatever the text does not say is empty.
struct AllocatorLog {
  struct Chunk {
    uint64_t address = 0;
    int64_t bytes = 0;
    bool in_use = false;
    bool opens_region = false;
    std::string op = {};
  };

  // Its sizes were printed with two decimals.
  struct Bin {
    int64_t min_bytes = 0;
    int64_t free_bytes = 0;
    int64_t in_use_bytes = 0;  // Early versions count free chunks only, so these two are 0.
    int64_t requested_bytes = 0;
  };

  std::string allocator;
  bool is_on_host = false;
  std::string node;
  std::string shape;  // "[2,3]"
  std::string dtype;  // In TensorFlow's spelling: "float".
  std::optional<int64_t> rounded_request_bytes;
  std::optional<int64_t> printed_request_bytes;  // To two decimals.

  std::vector<Bin> bins;
  std::vector<Chunk> chunks;  // In address order.
  bool has_region_lines = false;
  bool has_chunk_summary = false;  // So the list of chunks was not cut off at its end.
  std::string picture;             // 100 cells: '*' is in use, 'x' is padding, '_' is free.

  std::optional<int64_t> limit_bytes;
  std::optional<int64_t> pool_bytes;  // What the allocator had taken from the device.
  std::optional<int64_t> in_use_bytes;
  std::optional<int64_t> peak_bytes;
  std::optional<int64_t> allocation_count;
  std::optional<int64_t> largest_allocation_bytes;

  // Of the whole text.
  int64_t failure_count = 0;
  std::optional<int64_t> warning_bytes;  // The first request that the caller could do without.
  bool driver_refused = false;           // CUDA_ERROR_OUT_OF_MEMORY
  bool collected_garbage = false;

  // From when the program started.
  std::optional<int64_t> card_bytes;
  std::optional<int64_t> card_free_bytes;
  std::optional<int64_t> granted_bytes;
};

// Finds the most complete failure, the first among equals, in flattened text that may hold anything
// else too. Reads TensorFlow 1.0 to 2.x.
AllocatorLog ParseAllocatorLog(std::string_view flat);

}  // namespace berth
