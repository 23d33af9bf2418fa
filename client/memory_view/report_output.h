#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/flags.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {

// Where a command's memory report goes.
class ReportOutput {
 public:
  // Adds --html.
  void Declare(Flags& flags);

  // Does nothing without --html.
  absl::Status WritePage(const v1::MemoryReport& report) const;

  // Prints the report, and writes its page too.
  absl::Status Show(const v1::MemoryReport& report, bool json) const;

 private:
  std::string html_path_;
};

}  // namespace berth
