#include "client/credentials.h"

#include <cstdlib>

namespace berth {

Credentials Credentials::FromEnvironment() {
  const auto variable = [](const char* name) -> std::string {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
  };
  return {.token = variable("BERTH_TOKEN"), .ca_file = variable("BERTH_CA")};
}

}  // namespace berth
