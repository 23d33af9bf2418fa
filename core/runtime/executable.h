#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/diagnosis.h"
#include "core/program/program.h"
#include "core/reports/report.h"
#include "core/runtime/machine.h"
#include "core/runtime/wiring.h"

namespace berth {

// What a front end knows of the origins in its module, for errors, traces and reports.
class Origins {
 public:
  virtual ~Origins() = default;

  virtual Diagnosis::Node NodeOf(int32_t origin) const = 0;  // Of -1 too.
  virtual std::vector<std::string> InputsOf(int32_t origin) const = 0;

  // Whether it computes a gradient.
  virtual bool IsBackward(int32_t origin) const = 0;
};

// A program with its kernels made and its memory planned. Immutable, so steps share it.
class Executable {
 public:
  // `values` are parameters for which the program was compiled.
  static absl::StatusOr<std::shared_ptr<const Executable>> Link(
      Program compiled, std::shared_ptr<const Origins> origins, absl::Span<const Datum> values,
      Machine& machine, std::shared_ptr<MemoryOwner> owner);

  const Program& program() const { return program_; }
  const Footprint& footprint() const { return footprint_; }
  const Origins& origins() const { return *origins_; }

  // The node that an instruction or a buffer comes from.
  Diagnosis::Node NodeOf(int32_t origin) const { return origins_->NodeOf(origin); }

  // The wiring to run if all fits on the device at once, or else the one that allows spilling.
  // REQUIRES: the caller holds the device turn, as for the next two.
  const Wiring& wiring(bool spills) const;

  const SharedTag& TagOf(BufferId buffer) const;
  DeviceConstant& ConstantOf(BufferId buffer) const { return *constants_[buffer]; }
  const SharedTag& block_tag() const { return block_tag_; }

  // What its constants would take that are not on the device yet.
  int64_t MissingConstantBytes() const;

  // True for the first of its steps that spills or recomputes. For any thread.
  bool NoteSpill() const { return !has_spilled_.exchange(true); }

  // For reports.
  std::vector<PlannedTensor> Timeline() const;
  RefusedRequest RequestFor(BufferId buffer) const;

 private:
  Executable(Program compiled, std::shared_ptr<const Origins> origins,
             std::shared_ptr<MemoryOwner> owner);

  absl::Status PrepareLaunches(Machine& machine);

  Program program_;
  const std::shared_ptr<const Origins> origins_;
  const std::shared_ptr<MemoryOwner> owner_;
  std::vector<Routine> routines_;  // By instruction.
  Footprint footprint_;
  Wiring planned_;
  std::vector<std::shared_ptr<DeviceConstant>> constants_;  // By BufferId.
  std::vector<BufferKind> kinds_;                           // Likewise.
  SharedTag block_tag_;

  mutable std::atomic<bool> has_spilled_ = false;

  // Made on first use.
  mutable std::optional<Wiring> unplanned_;
  mutable std::vector<SharedTag> tags_;
};

}  // namespace berth
