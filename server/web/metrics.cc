#include "server/web/metrics.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/memory/heap.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {
namespace {

using Accounts = std::vector<std::shared_ptr<const Account>>;

std::string Label(std::string_view name, std::string_view value) {
  return absl::StrCat(name, "=\"",
                      absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
                      "\"");
}

class Exposition {
 public:
  // The samples that follow belong to it.
  void Begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = absl::StrCat("berth_", name);
    absl::StrAppend(&text_, "# HELP ", name_, " ", help, "\n# TYPE ", name_, " ", type, "\n");
  }

  void Sample(std::string_view labels, double value, std::string_view suffix = "") {
    absl::StrAppend(&text_, name_, suffix, labels.empty() ? "" : absl::StrCat("{", labels, "}"),
                    absl::StrFormat(" %.15g\n", value));
  }

  // A name that ends in "_total" is a counter's.
  void Single(std::string_view name, std::string_view help, double value) {
    Begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    Sample("", value);
  }

  void Histogram(const std::string& labels, const DurationCounts& durations) {
    const auto& bounds = DurationCounts::kUpperBoundSeconds;
    int64_t count = 0;
    for (size_t i = 0; i < durations.counts.size(); ++i) {
      count += durations.counts[i];
      const std::string bound = i < bounds.size() ? absl::StrCat(bounds[i]) : "+Inf";
      Sample(absl::StrCat(labels, ",", Label("le", bound)), count, "_bucket");
    }
    Sample(labels, durations.total_seconds, "_sum");
    Sample(labels, count, "_count");
  }

  std::string Take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

void AddServer(const Backend& backend, const ProcessFacts& facts, Exposition& out) {
  const HeapStats heap = backend.engine().heap().stats();
  out.Single("healthy", "1 while the server takes new work.", backend.CheckHealthy().ok());
  out.Single("reload_ok", "0 if the last reload was refused.", facts.reload_ok);
  if (facts.certificate_expiry) {
    out.Single("certificate_expiry_timestamp_seconds", "When the TLS certificate expires.",
               facts.certificate_expiry->time_since_epoch().count());
  }
  out.Single("refused_tokens_total", "Calls whose token was unknown.",
             backend.users().refused_token_count());
  out.Single("memory_limit_bytes", "Device memory for all sessions.", heap.limit_bytes);
  out.Single("memory_in_use_bytes", "Device memory in use.", heap.in_use_bytes);
  out.Single("memory_evicted_bytes", "Buffers that are on the host.", heap.evicted_bytes);
  out.Single("compactions_total", "Times that buffers moved to make room.", heap.compaction_count);
  out.Single("evictions_total", "Buffers that went to the host.", heap.eviction_count);
  out.Single("refusals_total", "Steps and requests for which there was no memory.",
             heap.refusal_count);
  out.Begin("device_fallbacks_total", "counter", "Operations that the GPU does in a slower way.");
  for (const Fallback& fallback : backend.engine().fallbacks()) {
    out.Sample(
        absl::StrCat(Label("facility", fallback.facility), ",", Label("reason", fallback.reason)),
        fallback.count);
  }
}

void AddMemory(const v1::MemoryReport& report, const Accounts& accounts, Exposition& out) {
  std::map<std::pair<std::string, int>, int64_t> bytes;
  for (const v1::MemoryHolder& holder : report.owners()) {
    for (const v1::MemoryHolder::Share& share : holder.kinds()) {
      bytes[{holder.user(), share.kind()}] += share.in_use_bytes() + share.evicted_bytes();
    }
  }
  out.Begin("memory_bytes", "gauge", "What a user holds, on the device and evicted.");
  for (const auto& account : accounts) {
    for (int kind = v1::MEMORY_KIND_TEMPORARY; kind <= v1::MemoryKind_MAX; ++kind) {
      const std::string name =
          absl::AsciiStrToLower(absl::StripPrefix(v1::MemoryKind_Name(kind), "MEMORY_KIND_"));
      out.Sample(absl::StrCat(Label("user", account->name()), ",", Label("kind", name)),
                 bytes[{account->name(), kind}]);
    }
  }
}

void AddUsage(const v1::ListSessionsResponse& list, const Accounts& accounts, Exposition& out) {
  const auto for_each_user = [&](const auto& add) {
    for (const auto& account : accounts) add(Label("user", account->name()), *account);
  };
  std::map<std::string, int> sessions;
  for (const v1::SessionInfo& info : list.sessions()) sessions[info.user()] += !info.detached();
  out.Begin("sessions", "gauge", "Open sessions.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Sample(user, sessions[account.name()]);
  });
  out.Begin("host_memory_bytes", "gauge",
            "What a user holds in the host's memory, eviction apart.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Sample(user, account.host_budget()->used(HostGood::kBytes));
  });
  out.Begin("open_files", "gauge", "Files that a user's graphs have open.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Sample(user, account.host_budget()->used(HostGood::kFiles));
  });
  out.Begin("steps_total", "counter", "Steps that have ended.");
  for_each_user([&](const std::string& user, const Account& account) {
    const Account::Usage usage = account.usage();
    out.Sample(absl::StrCat(user, ",", Label("outcome", "ok")), usage.succeeded_steps);
    out.Sample(absl::StrCat(user, ",", Label("outcome", "failed")), usage.failed_steps);
  });
  out.Begin("device_seconds_total", "counter", "For how long a user has had the device.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Sample(user, account.share().used_seconds());
  });
  out.Begin("step_seconds", "histogram", "From a step's arrival to its end.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Histogram(user, account.usage().step_times);
  });
  out.Begin("queue_wait_seconds", "histogram", "The part of a step spent waiting for the device.");
  for_each_user([&](const std::string& user, const Account& account) {
    out.Histogram(user, account.usage().waits);
  });
}

}  // namespace

std::string FormatMetrics(const Backend& backend, const Grant& caller, const ProcessFacts& facts) {
  Accounts accounts = backend.users().Accounts();
  std::erase_if(accounts, [&](const auto& account) { return !caller.Sees(account->name()); });
  Exposition out;
  AddServer(backend, facts, out);
  AddMemory(backend.Report(caller), accounts, out);
  AddUsage(backend.ListSessions(caller), accounts, out);
  return out.Take();
}

}  // namespace berth
