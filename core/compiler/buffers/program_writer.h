#pragma once

#include <cstdint>

#include "core/program/program.h"

namespace berth {

// Appends instructions to a program, each with its inputs on the side where it needs them.
class ProgramWriter {
 public:
  Program& program() { return program_; }
  BufferSpec& buffer(BufferId id) { return program_.buffers[id]; }

  // For the instructions that follow.
  void set_origin(int32_t origin) { origin_ = origin; }

  View AddSlot();
  View AddTemporary(DType dtype, const Shape& shape, bool on_host, int32_t origin);

  void Append(Instruction::Op op, Instruction::Views inputs = {}, Instruction::Views outputs = {});

  // Of elements or of a slot's contents. Appends nothing if the two are the same.
  void Copy(const View& from, const View& to);

  // Leaves the slot `from` empty.
  void Move(const View& from, const View& to);

 private:
  // Redirects `view` to a copy on the other side.
  void Transfer(View& view);

  Program program_;
  int32_t origin_ = -1;
};

}  // namespace berth
