// Built without sanitizers, which would lose track of the stacks.

#include "core/device/cuda/simulator/grid_runner.h"

#include <cstddef>

// Saves the running context's stack pointer and continues from `next`. swapcontext would make a
// system call each time.
extern "C" void SwitchFiber(void** saved, void* next);
asm(R"(
  .pushsection .text
  .type SwitchFiber, @function
SwitchFiber:
  .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

namespace berth::cuda::simulator {
namespace {

constexpr unsigned kWarpThreads = 32;
constexpr int kSavedRegisters = 6;

// The odd size keeps the tops of the stacks in different cache sets.
constexpr size_t kStackWords = 8192 + 72;

enum class State { kNew, kReady, kAtShuffle, kAtBarrier, kDone };

struct Fiber {
  State state;
  void* stack_pointer;
  unsigned offered;
  unsigned source;
  unsigned received;
};

struct Launch {
  const KernelEntry* kernel;
  void* const* arguments;
  Thread thread;
  Outcome outcome;
  void* scheduler;
  Fiber fibers[kMostBlockThreads];
};

Launch launch;
alignas(16) void* stacks[kMostBlockThreads][kStackWords];

Fiber& Running() { return launch.fibers[launch.thread.index.x]; }

void Yield(State state) {
  Running().state = state;
  SwitchFiber(&Running().stack_pointer, launch.scheduler);
}

void Abandon(Outcome outcome) {
  launch.outcome = outcome;
  Yield(State::kDone);
}

unsigned Shuffle(unsigned mask, unsigned value, int source) {
  if (mask != ~0U) Abandon(Outcome::kDivergentShuffle);
  Running().offered = value;
  Running().source = static_cast<unsigned>(source) % kWarpThreads;
  Yield(State::kAtShuffle);
  return Running().received;
}

void FiberMain() {
  launch.kernel->run(launch.arguments);
  Yield(State::kDone);
}

void Resume(unsigned index, unsigned stack) {
  Fiber& fiber = launch.fibers[index];
  if (fiber.state == State::kNew) {
    void** top = stacks[stack] + kStackWords - 2;  // As if FiberMain had been called.
    *top = reinterpret_cast<void*>(FiberMain);
    fiber.stack_pointer = static_cast<void*>(top - kSavedRegisters);
  }
  launch.thread.index.x = index;
  SwitchFiber(&launch.scheduler, fiber.stack_pointer);
}

// Runs threads [begin, end) until each has finished or reached a barrier. A thread that finishes
// without ever waiting leaves its stack to the next.
void RunWarp(unsigned begin, unsigned end, unsigned& stacks_taken) {
  while (launch.outcome == Outcome::kDone) {
    unsigned shuffling = 0;
    for (unsigned i = begin; i < end; ++i) {
      const State before = launch.fibers[i].state;
      if (before == State::kNew || before == State::kReady) Resume(i, stacks_taken);
      if (before == State::kNew && launch.fibers[i].state != State::kDone) ++stacks_taken;
      if (launch.fibers[i].state == State::kAtShuffle) ++shuffling;
    }
    if (shuffling == 0) return;
    if (shuffling != kWarpThreads) launch.outcome = Outcome::kDivergentShuffle;
    for (unsigned i = begin; i < end; ++i) {
      launch.fibers[i].received = launch.fibers[begin + launch.fibers[i].source].offered;
      launch.fibers[i].state = State::kReady;
    }
  }
}

void RunBlock(unsigned threads) {
  for (unsigned i = 0; i < threads; ++i) launch.fibers[i].state = State::kNew;
  unsigned stacks_taken = 0;
  while (launch.outcome == Outcome::kDone) {
    for (unsigned begin = 0; begin < threads; begin += kWarpThreads) {
      RunWarp(begin, begin + kWarpThreads < threads ? begin + kWarpThreads : threads, stacks_taken);
    }
    unsigned waiting = 0;
    for (unsigned i = 0; i < threads; ++i) {
      if (launch.fibers[i].state != State::kAtBarrier) continue;
      launch.fibers[i].state = State::kReady;
      ++waiting;
    }
    if (waiting == 0) return;
    if (waiting != threads) launch.outcome = Outcome::kDivergentBarrier;
  }
}

}  // namespace

Outcome RunGrid(const KernelEntry& kernel, unsigned blocks, unsigned block_threads,
                void* const* arguments) {
  launch.kernel = &kernel;
  launch.arguments = arguments;
  launch.outcome = Outcome::kDone;
  launch.thread = {.block_size = {block_threads},
                   .grid_size = {blocks},
                   .shuffle = Shuffle,
                   .barrier = [] { Yield(State::kAtBarrier); },
                   .misaligned = [] { Abandon(Outcome::kMisaligned); }};
  *kernel.thread = &launch.thread;
  for (unsigned block = blocks; block > 0 && launch.outcome == Outcome::kDone; --block) {
    launch.thread.block.x = block - 1;
    RunBlock(block_threads);
  }
  return launch.outcome;
}

}  // namespace berth::cuda::simulator
