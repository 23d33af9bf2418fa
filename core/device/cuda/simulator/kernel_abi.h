#pragma once

// What the simulator and a kernel that is compiled for the host know of each other. Those kernels
// embed this file.

namespace berth::cuda::simulator {

struct Coordinate {
  unsigned x;
};

// The thread that is running now.
struct Thread {
  Coordinate index;
  Coordinate block;
  Coordinate block_size;
  Coordinate grid_size;
  unsigned (*shuffle)(unsigned mask, unsigned value, int source);
  void (*barrier)();
  void (*misaligned)();
};

// A module exports one of these for each kernel, as NAME_entry.
struct KernelEntry {
  const Thread** thread;
  void (*run)(void* const* arguments);
  int parameter_count;
  const int* parameter_bytes;  // 0 for a pointer.
};

}  // namespace berth::cuda::simulator
