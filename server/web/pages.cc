#include "server/web/pages.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/reports/page/page.h"
#include "proto/berth/v1/api.pb.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

constexpr std::string_view kLiveScript =
#include "server/web/live.inc"
    ;

Page Refusal(int status, std::string_view message) {
  return {.status = status, .body = absl::StrCat(message, "\n")};
}

void AppendJson(std::string* text, const v1::SessionInfo& session) { *text += PageJson(session); }

// Another site can point its own name at 127.0.0.1, and its scripts could then read the pages.
bool CouldBeAnotherSite(std::string_view host) {
  if (host.starts_with('[')) return false;
  const std::string name = absl::AsciiStrToLower(host.substr(0, host.find(':')));
  return name != "localhost" && name.find_first_not_of("0123456789.") != std::string::npos;
}

}  // namespace

Page Pages::Answer(const PageRequest& request, const ProcessFacts& facts) const {
  if (request.path == "/healthz") {
    return backend_.CheckHealthy().ok() ? Page{.body = "serving\n"} : Refusal(503, "not serving");
  }
  if (is_on_loopback_ && !backend_.users().need_tokens() && CouldBeAnotherSite(request.host)) {
    return Refusal(403, "this server has no users, so it answers only as localhost or 127.0.0.1");
  }
  if (const absl::Status admitted = backend_.CheckUnixUser(request.address); !admitted.ok()) {
    return Refusal(403, admitted.message());
  }
  const absl::StatusOr<Caller> caller =
      backend_.users().Authenticate(TokenInAuthorization(request.authorization));
  if (!caller.ok()) return Refusal(401, "give a token, as the password or as a bearer token");
  if (request.path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = FormatMetrics(backend_, **caller, facts)};
  }
  if (request.path == "/status.json") {
    return {.content_type = "application/json",
            .body = absl::StrCat(
                R"({"sessions":[)",
                absl::StrJoin(backend_.ListSessions(**caller).sessions(), ",", AppendJson),
                R"(],"memory":)", PageJson(backend_.Report(**caller)), "}\n")};
  }
  if (request.path != "/") {
    return Refusal(404, "the pages are /, /status.json, /metrics and /healthz");
  }
  return {.content_type = "text/html; charset=utf-8",
          .body = MemoryPage(backend_.Report(**caller), kLiveScript)};
}

}  // namespace berth
