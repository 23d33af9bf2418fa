#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"

namespace berth {

enum class ExitCode {
  kOk = 0,
  kFailed = 1,       // The step has a fault.
  kBadInput = 2,     // A flag or a file is wrong.
  kDoesNotFit = 3,   // Out of memory.
  kUnreachable = 4,  // No server answered.
};

// kUnreachable for Unavailable, kDoesNotFit for ResourceExhausted, or else `otherwise`.
ExitCode ExitCodeFor(const absl::Status& error, ExitCode otherwise);

// One subcommand of `berth`. To add one, write its file, and add it to commands.h and main.cc.
class Command {
 public:
  virtual ~Command() = default;

  // Binds members to flags. Every command also gets --json.
  virtual void Declare(Flags& flags) = 0;

  // The caller prints an error, as JSON if `json` is set, and takes it for bad input.
  virtual absl::StatusOr<ExitCode> Run(bool json) = 0;
};

struct CommandRow {
  std::string_view name;
  std::string_view summary;
  std::string_view example;
  std::unique_ptr<Command> (*make)();
};

// Parses the command line, runs the command that it names and returns the exit code.
int RunCommandLine(std::span<const CommandRow> commands, int argc, char** argv);

}  // namespace berth
