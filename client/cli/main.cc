#include <array>
#include <cstdio>
#include <cstdlib>

#include "client/cli/command.h"
#include "client/cli/commands.h"

namespace berth {
namespace {

constexpr auto kCommands = std::to_array<CommandRow>({
    {"serve", "Serve a GPU or the CPU to TensorFlow and Berth clients",
     "berth serve --listen 127.0.0.1:2222 --memory-limit 6GiB", MakeServeCommand},
    {"connect", "Let TensorFlow on this machine reach servers that need TLS and a token",
     "berth connect grpcs://gpu1:2222,grpcs://gpu2:2222 --token-file ~/.berth-token",
     MakeConnectCommand},
    {"run", "Run a step of a saved graph, once or many times",
     "berth run model.meta --init --feed x=x.npy --fetch loss --target train --steps 100",
     MakeRunCommand},
    {"check", "Tell whether a step would run and fit, without running it",
     "berth check model.meta --fetch loss --shape x=32,100,88 --memory-limit 6GB",
     MakeCheckCommand},
    {"memory", "Show where every byte of a server's memory is", "berth memory --html memory.html",
     MakeMemoryCommand},
    {"top", "Watch a server's sessions, memory and step rates", "berth top --interval 2s",
     MakeTopCommand},
    {"sessions", "List your sessions on a server, or everybody's for an administrator",
     "berth sessions --server grpcs://gpu1:2222", MakeSessionsCommand},
    {"kill", "End a session and free its memory",
     "berth kill session 3 --reason 'the card is booked'", MakeKillCommand},
    {"token", "Add or revoke a user's token in a server's configuration",
     "berth token add ann --config berth.toml", MakeTokenCommand},
    {"explain", "Tell why TensorFlow ran out of memory, from its log",
     "python train.py 2>&1 | berth explain", MakeExplainCommand},
    {"ops", "List the TensorFlow ops that Berth runs", "berth ops | grep Conv", MakeOpsCommand},
    {"doctor", "Check the driver, libraries, card and limits, and say what to fix",
     "berth doctor --device cuda:1", MakeDoctorCommand},
    {"completion", "Print a script that lets a shell complete these commands",
     "source <(berth completion bash)", MakeCompletionCommand},
});

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  const int code = berth::RunCommandLine(berth::kCommands, argc, argv);
  // gRPC's threads outlive main, and the libraries' exit handlers would free what they still use.
  std::fflush(nullptr);
  std::quick_exit(code);
}
