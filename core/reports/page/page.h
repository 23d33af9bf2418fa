#pragma once

#include <string>
#include <string_view>

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// One HTML page that needs nothing else: the verdict, the address map, memory over the step and
// the tables by owner. Names in the report stay text, whatever markup they hold.
// `last_script` runs after the page's own.
std::string MemoryPage(const v1::MemoryReport& report, std::string_view last_script = "");

// A message as the page's scripts read it. It is safe inside a script element.
std::string PageJson(const google::protobuf::Message& message);

}  // namespace berth
