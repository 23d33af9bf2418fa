#pragma once

#include <xmmintrin.h>

namespace berth {

// While it lives, this thread reads and writes subnormal floats as zero. They would otherwise take
// a hundred times as long on many processors, and decaying gradients are full of them.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x40;

  unsigned saved_;
};

}  // namespace berth
