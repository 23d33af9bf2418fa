#include <sys/resource.h>

#include "absl/strings/str_cat.h"
#include "client/doctor/findings.h"
#include "core/base/units.h"
#include "core/memory/host_memory.h"

namespace berth {
namespace {

using enum Finding::Level;

rlim_t SoftLimit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

Finding MemoryFinding() {
  const absl::StatusOr<DeviceMemory::Sizes> sizes = HostMemory().Capacity();
  if (!sizes.ok()) {
    return {kError, "host memory", std::string(sizes.status().message()), "Mount /proc."};
  }
  const std::string text =
      absl::StrCat(FormatBytes(sizes->free_bytes), " free of ", FormatBytes(sizes->total_bytes));
  if (sizes->free_bytes >= 2 * kGiB) return {kOk, "host memory", text};
  return {kWarning, "host memory", text + ", which leaves little for feeds and evicted buffers",
          "Stop other programs, or raise the memory limit of the container or the job."};
}

Finding AddressSpaceFinding() {
  const rlim_t limit = SoftLimit(RLIMIT_AS);
  if (limit == RLIM_INFINITY) return {kOk, "address space", "unlimited"};
  return {kWarning, "address space",
          absl::StrCat("limited to ", FormatBytes(limit),
                       ", and Berth reserves several times the memory that it uses"),
          "Run `ulimit -v unlimited`, or set LimitAS=infinity under systemd."};
}

Finding OpenFilesFinding() {
  const rlim_t limit = SoftLimit(RLIMIT_NOFILE);
  const std::string text = absl::StrCat("at most ", FormatCount(limit), "; each client takes one");
  if (limit >= 1024) return {kOk, "open files", text};
  return {kWarning, "open files", text, "Run `ulimit -n 16384`, or set LimitNOFILE under systemd."};
}

}  // namespace

Findings HostFindings() { return {MemoryFinding(), AddressSpaceFinding(), OpenFilesFinding()}; }

}  // namespace berth
