// Trains the graph of xor.pbtxt on a running server, through the C++ client.
//
//   tools/bazel run //examples:client -- 127.0.0.1:2222 "$PWD/examples/xor.pbtxt"
#include "client/client.h"

#include <iostream>

#include "client/files/graph_file.h"
#include "core/base/status.h"

namespace {

absl::Status Train(const char* address, const char* graph_path) {
  BERTH_ASSIGN_OR_RETURN(const berth::GraphFile file, berth::ReadGraphFile(graph_path));
  BERTH_ASSIGN_OR_RETURN(const berth::Client client, berth::Client::Connect(address));
  BERTH_ASSIGN_OR_RETURN(const berth::RemoteSession session,
                         client.CreateSession(file.meta.graph_def()));
  BERTH_RETURN_IF_ERROR(session.Run({.targets = {"w1/Assign", "w2/Assign"}}).status());

  // One call runs all the steps, and streams back every hundredth loss.
  const auto print = [](const berth::StepOutput& step) {
    std::cout << "step " << step.report.number() << " loss " << step.fetches[0].DoubleAt(0) << "\n";
    return true;
  };
  const berth::RunOptions options = {.step_count = 500, .report_every = 100, .on_step = print};
  BERTH_RETURN_IF_ERROR(session.Run({.fetches = {"loss"}, .targets = {"train"}}, options).status());

  const auto x = berth::HostTensor::Of<float>({4, 3}, {1, 1, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1});
  BERTH_ASSIGN_OR_RETURN(const auto fetched, session.Run({.feeds = {{"x", x}}, .fetches = {"y"}}));
  std::cout << "1^1, 1^0, 0^1, 0^0 = " << fetched[0].Summarize(4) << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = argc == 3
                                  ? Train(argv[1], argv[2])
                                  : berth::InvalidArgument("usage: client HOST:PORT xor.pbtxt");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
