#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace berth::cuda {

// NVRTC, set up for one architecture. Needs no GPU. Thread-safe.
class Compiler {
 public:
  struct Output {
    // Machine code, or PTX if the card is newer than NVRTC.
    std::string image;

    // With machine code, ends with the registers and spills of each kernel.
    std::string log;
  };

  // `architecture` is 90 for compute capability 9.0. Fails if that is too old.
  static absl::StatusOr<Compiler> For(int architecture);

  // Everything but the source that decides the output.
  const std::string& identity() const { return identity_; }

  // `source` includes nothing.
  absl::StatusOr<Output> Compile(const std::string& source) const;

 private:
  bool machine_code_ = false;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace berth::cuda
