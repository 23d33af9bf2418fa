// fuzz TARGET FIRST COUNT SECONDS SCRATCH [SEED_FILE...]
//
// Tries the inputs numbered from FIRST on, until COUNT are done or SECONDS have passed. A number
// always makes the same input from the same seeds. A COUNT of 1 prints it.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>

#include "absl/strings/numbers.h"
#include "client/files/file.h"
#include "tests/fuzz/targets.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;
using MakeTarget = FuzzTarget (*)(const FuzzSetting&);

constexpr unsigned kSecondsOfAHang = 60;

// Shared with a child process, which a finding ends.
struct Progress {
  int64_t next = 0;
  int64_t end = 0;
  int64_t accepted = 0;
  Clock::time_point deadline;

  bool finished() const { return next >= end || Clock::now() >= deadline; }
};

void TryInputs(const FuzzTarget& target, bool verbose, Progress& progress) {
  for (; !progress.finished(); ++progress.next) {
    alarm(kSecondsOfAHang);
    Mutator mutator(progress.next);
    const absl::Status status = target(mutator);
    progress.accepted += status.ok();
    if (verbose) std::cerr << status << "\n";
  }
}

int CountFindings(MakeTarget make, const FuzzSetting& setting, Progress& progress) {
  int findings = 0;
  while (!progress.finished()) {
    const pid_t child = fork();
    if (child == 0) {
      TryInputs(make(setting), setting.verbose, progress);
      std::exit(0);  // The leak check runs here.
    }
    int outcome = -1;
    if (waitpid(child, &outcome, 0) == child && outcome == 0) break;
    ++findings;
    std::cout << "FINDING at input " << progress.next++ << ": "
              << (WIFSIGNALED(outcome) ? strsignal(WTERMSIG(outcome)) : "see the report") << "\n"
              << std::flush;
  }
  return findings;
}

int Main(const std::vector<std::string>& words) {
  const std::map<std::string, MakeTarget> targets = {
      {"graph", MakeGraphTarget},           {"tensor", MakeTensorTarget},
      {"checkpoint", MakeCheckpointTarget}, {"array", MakeArrayTarget},
      {"recording", MakeRecordingTarget},   {"log", MakeLogTarget}};
  int64_t first = 0;
  int64_t count = 0;
  int seconds = 0;
  if (words.size() < 5 || !targets.contains(words[0]) || !absl::SimpleAtoi(words[1], &first) ||
      !absl::SimpleAtoi(words[2], &count) || !absl::SimpleAtoi(words[3], &seconds)) {
    std::cerr << "tests/fuzz/run.py starts this program\n";
    return 2;
  }
  FuzzSetting setting = {.seeds = {}, .scratch = words[4], .verbose = count == 1};
  for (size_t i = 5; i < words.size(); ++i) setting.seeds.push_back(ReadFile(words[i]).value());
  void* shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Progress& progress =
      *new (shared) Progress{.next = first,
                             .end = first + count,
                             .deadline = Clock::now() + std::chrono::seconds(seconds)};
  const int findings = CountFindings(targets.at(words[0]), setting, progress);
  std::cout << words[0] << ": " << progress.next - first << " inputs, " << progress.accepted
            << " accepted, " << findings << " findings\n";
  return findings == 0 ? 0 : 1;
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) { return berth::Main({argv + 1, argv + argc}); }
