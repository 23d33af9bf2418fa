// What `berth connect` tells a server about the client whose call it forwards.
#pragma once

namespace berth {

inline constexpr char kRelayedClientHeader[] = "berth-client";
inline constexpr char kRelayedUserAgentHeader[] = "berth-user-agent";

}  // namespace berth
