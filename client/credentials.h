#pragma once

#include <string>

namespace berth {

// How a client proves who it is, and checks who a server is.
struct Credentials {
  // From BERTH_TOKEN and BERTH_CA.
  static Credentials FromEnvironment();

  // Empty for a server without users. It is sent only over TLS or to this machine.
  std::string token = "";

  // A PEM file with the certificates to trust, in place of the system's.
  std::string ca_file = "";
};

}  // namespace berth
