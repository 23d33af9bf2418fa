#include "client/cli/completion_scripts.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"

namespace berth {
namespace {

bool IsFlag(const ArgumentHelp& argument) { return argument.name.starts_with("--"); }

// "auto cpu cuda" for the value "auto|cpu|cuda[:N]", or "" if the value is not such a list.
std::string Choices(const ArgumentHelp& argument) {
  if (!absl::StrContains(argument.value, '|')) return "";
  std::vector<std::string_view> words = absl::StrSplit(argument.value, '|');
  for (std::string_view& word : words) word = word.substr(0, word.find('['));
  return absl::StrJoin(words, " ");
}

// Whether file names are worth offering. They are unless the value is known to be something else.
bool MayBePath(const ArgumentHelp& argument) {
  for (const std::string_view other : {"N", "SIZE", "DURATION", "HOST:PORT", "NAME", "USER"}) {
    if (argument.value == other) return false;
  }
  return Choices(argument).empty();
}

// What a menu has room for.
std::string_view FirstClause(std::string_view help) {
  return help.substr(0, std::min({help.find(" ("), help.find(". "), help.find(';')}));
}

std::string ZshQuoted(std::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"'", R"('\'')"}, {"[", R"(\[)"}, {"]", R"(\])"}, {":", R"(\:)"}});
}

std::string FishQuoted(std::string_view text) {
  return absl::StrReplaceAll(text, {{"'", R"(\')"}, {R"(\)", R"(\\)"}});
}

std::string BashCases(const CommandHelp& command) {
  std::string cases;
  std::string flags;
  std::string positional_choices;
  for (const ArgumentHelp& argument : command.arguments) {
    if (!IsFlag(argument)) {
      absl::StrAppend(&positional_choices, Choices(argument), " ");
      continue;
    }
    absl::StrAppend(&flags, argument.name, " ");
    if (argument.value.empty()) continue;
    absl::SubstituteAndAppend(&cases, "    '$0 $1 '*) words='$2' files=$3 ;;\n", command.name,
                              argument.name, Choices(argument), MayBePath(argument));
  }
  absl::SubstituteAndAppend(&cases,
                            "    '$0 '*' -'*) words='$1' ;;\n"
                            "    '$0 '*) words='$2' files=true ;;\n",
                            command.name, flags, positional_choices);
  return cases;
}

std::string ZshSpecification(const ArgumentHelp& argument) {
  const std::string choices = Choices(argument);
  const std::string action = MayBePath(argument) ? "_files"
                             : choices.empty()   ? " "
                                                 : absl::StrCat("(", choices, ")");
  if (!IsFlag(argument)) return absl::StrCat("':", ZshQuoted(argument.name), ":", action, "'");
  const std::string help = ZshQuoted(FirstClause(argument.help));
  if (argument.value.empty()) return absl::Substitute("'$0[$1]'", argument.name, help);
  return absl::Substitute("'*$0=[$1]:$2:$3'", argument.name, help, ZshQuoted(argument.value),
                          action);
}

std::string FishOptions(const ArgumentHelp& argument) {
  const std::string values =
      MayBePath(argument) ? "-F" : absl::StrCat("-f -a '", Choices(argument), "'");
  if (!IsFlag(argument)) return values;
  return absl::StrCat("-l ", argument.name.substr(2), " -d '",
                      FishQuoted(FirstClause(argument.help)), "'",
                      argument.value.empty() ? "" : " -r " + values);
}

}  // namespace

std::string BashCompletion(const std::vector<CommandHelp>& commands) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    absl::StrAppend(&names, command.name, " ");
    absl::StrAppend(&cases, BashCases(command));
  }
  return absl::Substitute(R"(_berth() {
  local word=$$2 previous=$${COMP_WORDS[COMP_CWORD - 1]} words= files=false
  # Bash splits --flag=value into three words.
  [[ $$previous != = ]] || previous=$${COMP_WORDS[COMP_CWORD - 2]}
  case "$${COMP_WORDS[1]} $$previous $$word" in
$0  esac
  ((COMP_CWORD > 1)) || words='$1--help --version' files=false
  mapfile -t COMPREPLY < <(compgen -W "$$words" -- "$$word")
  if $$files; then compopt -o default; fi
}
complete -F _berth berth)",
                          cases, names);
}

std::string ZshCompletion(const std::vector<CommandHelp>& commands) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    absl::StrAppend(&names, "    '", command.name, ":", ZshQuoted(command.summary), "'\n");
    absl::StrAppend(&cases, "    ", command.name, ") _arguments");
    for (const ArgumentHelp& argument : command.arguments) {
      absl::StrAppend(&cases, " \\\n      ", ZshSpecification(argument));
    }
    absl::StrAppend(&cases, " ;;\n");
  }
  return absl::Substitute(R"(#compdef berth
_berth() {
  local -a subcommands=(
$0  )
  if ((CURRENT == 2)); then
    _describe command subcommands || compadd -- --help --version
    return
  fi
  shift words
  ((CURRENT--))
  case $$words[1] in
$1  esac
}
if [[ $$funcstack[1] == _berth ]]; then _berth "$$@"; else compdef _berth berth; fi)",
                          names, cases);
}

std::string FishCompletion(const std::vector<CommandHelp>& commands) {
  std::string script = R"(function __berth_command_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv"
end
complete -c berth -f
complete -c berth -n __berth_command_is -l help -l version)";
  for (const CommandHelp& command : commands) {
    absl::SubstituteAndAppend(&script, "\ncomplete -c berth -n __berth_command_is -a $0 -d '$1'",
                              command.name, FishQuoted(command.summary));
    for (const ArgumentHelp& argument : command.arguments) {
      absl::SubstituteAndAppend(&script, "\ncomplete -c berth -n '__berth_command_is $0' $1",
                                command.name, FishOptions(argument));
    }
  }
  return script;
}

}  // namespace berth
