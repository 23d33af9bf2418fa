// negate ADDRESS
//
// For each line of its input, "ELEMENTS STEPS", feeds and fetches a tensor of that many floats that
// many times through the C++ client, and prints the milliseconds of a step. round_trip.py runs it.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "client/client.h"
#include "client/files/graph_file.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr char kGraph[] = R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { unknown_rank: true } } } }
    node { name: "y" op: "Neg" input: "x" })";

absl::Status Measure(const char* address) {
  BERTH_ASSIGN_OR_RETURN(const GraphFile file, DecodeGraphFile(kGraph, ""));
  BERTH_ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  BERTH_ASSIGN_OR_RETURN(const RemoteSession session, client.CreateSession(file.meta.graph_def()));
  for (int64_t elements = 0, steps = 0; std::cin >> elements >> steps;) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor x, HostTensor::Allocate(DType::kFloat32, {elements}));
    std::ranges::fill(x.values<float>(), 1.0F);
    const auto start = std::chrono::steady_clock::now();
    for (int64_t step = 0; step < steps; ++step) {
      BERTH_ASSIGN_OR_RETURN(const auto y, session.Run({.feeds = {{"x", x}}, .fetches = {"y"}}));
      if (y[0].DoubleAt(elements - 1) != -1) return Internal("the result is wrong");
    }
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    std::cout << taken.count() / steps << "\n" << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? berth::Measure(argv[1]) : berth::InvalidArgument("usage: negate ADDRESS");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
