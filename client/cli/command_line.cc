// The one file that includes CLI11: it implements both flags.h and command.h.
#include <iostream>
#include <map>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "client/cli/command.h"
#include "client/cli/flags.h"
#include "client/cli/output.h"
#include "core/base/units.h"
#include "core/base/version.h"

namespace berth {
namespace {

// A flag whose text goes through `parse`, which returns an absl::StatusOr.
template <typename Target, typename Parse>
CLI::Option* AddParsed(CLI::App& app, const std::string& name, Target& target, Parse parse,
                       const std::string& help) {
  const auto store = [name, &target, parse](const std::string& text) {
    const auto value = parse(text);
    // CLI11 has no other way to report an error. RunCommandLine catches it.
    if (!value.ok()) throw CLI::ValidationError(name, std::string(value.status().message()));
    target = *value;
  };
  return app.add_option_function<std::string>(name, store, help);
}

}  // namespace

ExitCode ExitCodeFor(const absl::Status& error, ExitCode otherwise) {
  if (absl::IsUnavailable(error)) return ExitCode::kUnreachable;
  return absl::IsResourceExhausted(error) ? ExitCode::kDoesNotFit : otherwise;
}

void Flags::AddSwitch(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
}

void Flags::Add(const std::string& name, const std::string& value, std::string& target,
                const std::string& help) {
  app_.add_option(name, target, help)->type_name(value)->capture_default_str();
}

void Flags::AddRequired(const std::string& name, std::string& target, const std::string& help) {
  AddRequired(name, "", target, help);
}

void Flags::AddRequired(const std::string& name, const std::string& value, std::string& target,
                        const std::string& help) {
  app_.add_option(name, target, help)->type_name(value)->required();
}

void Flags::Add(const std::string& name, const std::string& value, std::vector<std::string>& target,
                const std::string& help) {
  // Not a vector option, for which CLI11 would split a value such as "[1,2]".
  const auto append = [&target](const std::string& text) { target.push_back(text); };
  app_.add_option_function<std::string>(name, append, help)->type_name(value)->trigger_on_parse();
}

void Flags::AddCount(const std::string& name, int64_t& target, const std::string& help) {
  const auto parse = [](const std::string& text) -> absl::StatusOr<int64_t> {
    if (int64_t count = 0; absl::SimpleAtoi(text, &count) && count > 0) return count;
    return absl::InvalidArgumentError("\"" + text + "\" is not a whole number from 1 up");
  };
  AddParsed(app_, name, target, parse, help)->type_name("N");
}

void Flags::AddSize(const std::string& name, std::optional<int64_t>& target,
                    const std::string& help) {
  AddParsed(app_, name, target, ParseSize, help)->type_name("SIZE");
}

void Flags::AddDuration(const std::string& name, std::chrono::milliseconds& target,
                        const std::string& help) {
  AddParsed(app_, name, target, ParseDuration, help)->type_name("DURATION");
}

void Flags::AddServer(std::string& target, const std::string& help) {
  app_.add_option("--server", target, help)
      ->type_name("HOST:PORT")
      ->envname("BERTH_SERVER")
      ->capture_default_str();
}

std::vector<CommandHelp> Flags::HelpOfAllCommands() const {
  std::vector<CommandHelp> commands;
  for (const CLI::App* parser : app_.get_parent()->get_subcommands(nullptr)) {
    CommandHelp& command = commands.emplace_back(parser->get_name(), parser->get_description());
    for (const CLI::Option* option : parser->get_options()) {
      command.arguments.push_back(
          {option->get_name(), option->get_type_name(), option->get_description()});
    }
  }
  return commands;
}

int RunCommandLine(std::span<const CommandRow> commands, int argc, char** argv) {
  CLI::App app("Berth runs TensorFlow graphs on a GPU or CPU that it shares out.", "berth");
  app.set_version_flag("--version", "berth " + std::string(kVersion));
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  bool json = false;
  std::map<const CLI::App*, std::unique_ptr<Command>> declared;
  for (const CommandRow& row : commands) {
    CLI::App* parser = app.add_subcommand(std::string(row.name), std::string(row.summary));
    parser->footer("Example:\n  " + std::string(row.example) + "\n");
    Flags flags(*parser);
    (declared[parser] = row.make())->Declare(flags);
    flags.AddSwitch("--json", json, "Print JSON instead of text");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return static_cast<int>(app.exit(error) == 0 ? ExitCode::kOk : ExitCode::kBadInput);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return static_cast<int>(ExitCode::kBadInput);
  }
  const absl::StatusOr<ExitCode> code = declared[app.get_subcommands().front()]->Run(json);
  if (code.ok()) return static_cast<int>(*code);
  PrintError(code.status(), json);
  return static_cast<int>(ExitCodeFor(code.status(), ExitCode::kBadInput));
}

}  // namespace berth
