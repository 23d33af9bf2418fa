#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/output.h"
#include "core/base/utf8.h"
#include "core/rpc/address.h"

namespace berth {

// Where a command can be reached, said once all of it is ready.
class Announcement {
 public:
  void Add(std::string_view words, std::string_view key, std::string_view scheme,
           const HostAndPort& address, int port) {
    const std::string url = absl::StrCat(scheme, "://", address.host, ":", port);
    lines_.push_back(absl::StrCat(words, " ", url));
    members_.push_back(absl::StrCat(JsonString(key), ":", JsonString(url)));
  }

  void Print(bool json) const {
    PrintLine(json ? "{" + absl::StrJoin(members_, ",") + "}" : absl::StrJoin(lines_, "\n"));
  }

 private:
  std::vector<std::string> lines_;
  std::vector<std::string> members_;
};

}  // namespace berth
