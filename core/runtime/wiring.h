#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/ir/reference/scalar_program.h"
#include "core/program/lifetimes.h"
#include "core/program/program.h"
#include "core/runtime/footprint.h"

namespace berth {

class Kernel;

// How one Launch runs. Exactly one member is set.
struct Routine {
  std::shared_ptr<Kernel> kernel;
  std::unique_ptr<ScalarProgram> scalar;
  std::unique_ptr<KernelSpec> reference;
};

// A program in the form that the executor steps through: jumps instead of regions, and each operand
// as an offset from a base whose address binds late.
struct Wiring {
  // Bases that are not the place of one buffer.
  static constexpr int32_t kAbsolute = 0;  // Constants on the host.
  static constexpr int32_t kRegisters = 1;
  static constexpr int32_t kBlock = 2;
  static constexpr int32_t kFirstBuffer = 3;

  struct Operand {
    int32_t place = 0;     // A base, or for a slot its index.
    int32_t next_use = 0;  // Of the base. For a slot: 0 if its contents are not needed again.
    uintptr_t offset = 0;
  };

  struct Action {
    enum class Code : uint8_t {
      kKernel,
      kScalar,
      kReference,
      kJumpIfFalse,
      kJumpIfTrue,
      kJump,
      kNothing,
      kOther,  // See the instruction.
    };

    Code code = Code::kOther;
    bool writes_shared = false;    // An output may have to be allocated, or copied, first.
    bool checks = false;           // It may leave a fault on the device.
    bool keeps_variables = false;  // No other step of the session may run just before or during it.
    int32_t instruction = 0;
    int32_t first_operand = 0;  // Inputs, then outputs.
    int32_t operand_count = 0;
    int32_t target = 0;
    int32_t work = 1;  // A rough measure of time, by which the executor looks at the clock.
    const Routine* routine = nullptr;
    std::vector<BufferId> releases;
  };

  // With `footprint`, temporaries lie in its block. Without, each is allocated on its own, so that
  // it can be evicted on its own.
  static Wiring Of(const Program& program, const Lifetimes& lifetimes,
                   const std::vector<Routine>& routines, const Footprint* footprint);

  std::vector<Action> actions;
  std::vector<Operand> operands;
  std::vector<int32_t> first_uses;     // By base.
  std::vector<int32_t> places;         // By BufferId: its base or slot, or -1.
  std::vector<BufferId> base_buffers;  // From kFirstBuffer on.
  int32_t slot_count = 0;
  std::vector<BufferId> constant_slots;
  int64_t register_bytes = 0;
  int64_t block_bytes = 0;
};

// Whether a launch on the device takes input `input` from the host, by value.
bool IsPassedByValue(const Program& program, const Instruction& launch, size_t input);

}  // namespace berth
