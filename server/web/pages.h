#pragma once

#include <string>
#include <string_view>

#include "server/backend.h"
#include "server/web/metrics.h"

namespace berth {

struct PageRequest {
  std::string_view path;
  std::string_view host;           // The Host header.
  std::string_view authorization;  // The Authorization header.
  std::string_view address = {};   // The client's.
};

struct Page {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body = "";
};

// What `berth serve --http` answers, apart from its transport.
class Pages {
 public:
  // `backend` must outlive it.
  Pages(Backend& backend, bool is_on_loopback)
      : backend_(backend), is_on_loopback_(is_on_loopback) {}

  Page Answer(const PageRequest& request, const ProcessFacts& facts) const;

 private:
  Backend& backend_;
  const bool is_on_loopback_;
};

}  // namespace berth
