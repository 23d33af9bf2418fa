#pragma once

// A test double for NVIDIA's libraries. It defines the C functions of the CUDA runtime and driver,
// cuBLASLt and cuDNN that Berth calls, so the whole CUDA device runs over it unchanged. It is as
// unkind as their contracts allow, and explains on stderr each contract that a caller breaks:
//
//  - Device addresses fault on the host, and fresh memory holds NaN.
//  - Queued work does not run until somebody waits for it.
//  - Kernels are their real source, compiled for the host, with a fiber for each thread.
//  - A capture freezes addresses and arguments, and a wait breaks it.
//  - An illegal access is reported late, and then by every call.
//
// With BERTH_SIMULATOR_FAILS_AFTER=N in the environment, the card is lost after N launches and
// copies. With BERTH_SIMULATOR_COUNTERS=FILE, the counters are written there as JSON at each wait.
//
// It shows that the code is consistent with the documentation. It says nothing about speed.

#include <cstdint>
#include <string>
#include <vector>

namespace berth::cuda::simulator {

struct Counters {
  int64_t calls = 0;  // That queue work, order it or wait for it.
  int64_t uploads = 0;
  int64_t launches = 0;  // Of kernels, ours and the libraries'.
  int64_t graph_launches = 0;
  int64_t launches_in_graphs = 0;  // They count among `launches` too.
  int64_t synchronizations = 0;    // Calls that found work to wait for.
  int64_t bytes_to_device = 0;
  int64_t bytes_to_host = 0;
  int64_t bytes_on_device = 0;
  int64_t bytes_beside_kernels = 0;  // Of copies that were free to overlap a kernel.
  int64_t pages_mapped = 0;
};

// Makes the simulator behave as it would if Berth had this bug.
enum class PlantedFault {
  kNone,
  kSwappedGemmOperands,
  kMissingStreamSynchronization,
  kMissingEventSynchronization,
  kMissingStreamWait,
};

struct Settings {
  int driver_version = 13000;  // 0 for no driver.
  int cards = 1;
  int architecture = 90;
  int multiprocessors = 132;
  int64_t memory_bytes = int64_t{16} << 30;
  bool libraries_have_plans = true;
  bool products_refuse_their_algorithm = false;
  bool has_virtual_memory = true;
  bool has_room_for_graphs = true;
  bool copy_streams_run_early = false;  // Those with no kernel: as soon as they may, not as late.
  PlantedFault fault = PlantedFault::kNone;
};

// Starts again with a sound context and zero counters. REQUIRES: no device is open.
void Reset(const Settings& settings = {});

Counters ReadCounters();

// The source of each module that has been loaded since Reset().
std::vector<std::string> LoadedSources();

}  // namespace berth::cuda::simulator
