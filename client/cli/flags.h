#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace berth {

// A flag or a positional argument, as --help shows it. `value` is empty for a switch.
struct ArgumentHelp {
  std::string name;
  std::string value;
  std::string help;
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::vector<ArgumentHelp> arguments = {};
};

// The flags of one command. This keeps CLI11, which is slow to compile, out of the commands.
//
// A name is "--flag", or an upper-case word for a positional argument. `value` names the value in
// the help. What `target` holds beforehand is the default; it must outlive the parsing.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  void AddSwitch(const std::string& name, bool& target, const std::string& help);
  void Add(const std::string& name, const std::string& value, std::string& target,
           const std::string& help);
  void AddRequired(const std::string& name, std::string& target, const std::string& help);
  void AddRequired(const std::string& name, const std::string& value, std::string& target,
                   const std::string& help);

  // A flag that may be given several times, with one value each.
  void Add(const std::string& name, const std::string& value, std::vector<std::string>& target,
           const std::string& help);

  // A whole number from 1 up.
  void AddCount(const std::string& name, int64_t& target, const std::string& help);
  void AddSize(const std::string& name, std::optional<int64_t>& target, const std::string& help);
  void AddDuration(const std::string& name, std::chrono::milliseconds& target,
                   const std::string& help);

  // --server, whose default is the environment variable BERTH_SERVER.
  void AddServer(std::string& target, const std::string& help);

  // Of the whole program. REQUIRES: every command has been declared.
  std::vector<CommandHelp> HelpOfAllCommands() const;

 private:
  CLI::App& app_;
};

}  // namespace berth
