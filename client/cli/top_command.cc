#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "client/cli/session_text.h"
#include "client/memory_view/report_text.h"
#include "client/memory_view/table.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kShortestInterval(50);

struct Reading {
  Clock::time_point time;
  std::vector<v1::SessionInfo> sessions;  // Largest first.
  v1::MemoryReport memory;
};

absl::StatusOr<Reading> Read(const Client& client) {
  Reading reading;
  BERTH_ASSIGN_OR_RETURN(reading.sessions, client.ListSessions());
  reading.time = Clock::now();
  BERTH_ASSIGN_OR_RETURN(reading.memory, client.GetMemoryReport());
  std::ranges::stable_sort(reading.sessions, std::greater(), &v1::SessionInfo::memory_bytes);
  return reading;
}

double StepsPerSecond(const v1::SessionInfo& session, const Reading& before, const Reading& now) {
  const auto earlier = std::ranges::find(before.sessions, session.name(), &v1::SessionInfo::name);
  const int64_t steps = session.finished_step_count() -
                        (earlier == before.sessions.end() ? 0 : earlier->finished_step_count());
  return steps / std::chrono::duration<double>(now.time - before.time).count();
}

std::string Screen(const Reading& before, const Reading& now) {
  std::vector<TableRow> rows = {
      {"SESSION", "STATE", "MEMORY", "EVICTED", "STEPS", "STEPS/S", "AGE"}};
  for (const v1::SessionInfo& session : now.sessions) {
    const auto& owners = now.memory.owners();
    const auto owner = std::ranges::find(owners, session.memory_owner(), &v1::MemoryHolder::name);
    const double rate = StepsPerSecond(session, before, now);
    rows.push_back({session.user().empty() ? session.name()
                                           : session.name() + " of " + Printable(session.user()),
                    rate > 0 ? "running" : DescribeActivity(session),
                    FormatBytes(session.memory_bytes()),
                    FormatBytes(owner == owners.end() ? 0 : owner->evicted_bytes()),
                    FormatCount(session.finished_step_count()), absl::StrFormat("%.1f", rate),
                    FormatSeconds(session.age_seconds())});
  }
  return absl::StrCat(FormatTotals(now.memory), FormatMap(now.memory, UsesColour(stdout)), "\n",
                      now.sessions.empty() ? "No sessions.\n" : FormatTable(rows, 2));
}

std::string ReadingJson(const Reading& before, const Reading& now) {
  std::vector<std::string> sessions;
  sessions.reserve(now.sessions.size());
  for (const v1::SessionInfo& session : now.sessions) {
    sessions.push_back(absl::StrFormat(R"({"session":%s,"steps_per_second":%.3f})", ToJson(session),
                                       StepsPerSecond(session, before, now)));
  }
  v1::MemoryReport totals = now.memory;
  totals.clear_chunks();
  totals.clear_bins();
  totals.clear_layout();
  return absl::StrCat(R"({"sessions":[)", absl::StrJoin(sessions, ","), R"(],"memory":)",
                      ToJson(totals), "}");
}

class TopCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    server_.Declare(flags, "The server to watch");
    flags.AddDuration("--interval", interval_, "The time between updates (default 1s)");
    flags.AddCount("--count", count_,
                   "Stop after this many updates (default 1, or never on a terminal)");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    if (interval_ < kShortestInterval) {
      return InvalidArgument("--interval must be at least ", kShortestInterval.count(), "ms");
    }
    const bool terminal = isatty(STDOUT_FILENO) != 0;
    if (count_ == 0 && !terminal) count_ = 1;
    const bool redraw = terminal && !json && count_ != 1;
    BERTH_ASSIGN_OR_RETURN(const Client client, server_.ConnectToOne());
    BERTH_ASSIGN_OR_RETURN(Reading before, Read(client));
    for (int64_t shown = 0; count_ == 0 || shown < count_; ++shown) {
      // Rates need two readings, but the first screen should not keep anyone waiting.
      std::this_thread::sleep_for(shown == 0 ? std::min(interval_, std::chrono::milliseconds(1000))
                                             : interval_);
      BERTH_ASSIGN_OR_RETURN(Reading now, Read(client));
      PrintLine(json ? ReadingJson(before, now)
                     : (redraw ? "\x1b[H\x1b[J" : "") + Screen(before, now));
      before = std::move(now);
    }
    return ExitCode::kOk;
  }

 private:
  ServerFlags server_ = {.address = kDefaultAddress};
  std::chrono::milliseconds interval_ = std::chrono::seconds(1);
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeTopCommand() { return std::make_unique<TopCommand>(); }

}  // namespace berth
