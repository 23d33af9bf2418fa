#include "core/device/cuda/simulator/host_compiler.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/device/cuda/jit/disk_cache.h"
#include "core/device/cuda/simulator/build_env.h"

namespace berth::cuda::simulator {
namespace {

// The ABI and the prelude, by their paths.
constexpr std::pair<std::string_view, std::string_view> kPrelude[] = {
#include "core/device/cuda/simulator/prelude.inc"
};

// Tests compile far more kernels than they run for long.
constexpr std::string_view kOptions =
    "-std=c++17 -O0 -w -pipe -fPIC -shared -nostdlib -fvisibility=hidden -fno-exceptions "
    "-fno-asynchronous-unwind-tables -fno-use-linker-plugin -ffp-contract=off -x c++";

std::string CompilerPath() {
  const char* environment = std::getenv("BERTH_ENV");
  return absl::StrCat(environment != nullptr ? environment : BERTH_BUILD_ENV,
                      "/bin/x86_64-conda-linux-gnu-g++");
}

class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents) {
    const char* directory = std::getenv("TMPDIR");
    path_ = absl::StrCat(directory != nullptr ? directory : "/tmp", "/berth-kernel-XXXXXX");
    close(mkstemp(path_.data()));
    std::ofstream(path_, std::ios::binary) << contents;
  }
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string HostSource(const std::string& source) {
  std::string text;
  for (const auto& [path, contents] : kPrelude) text += contents;
  text += source;
  for (std::string_view line : absl::StrSplit(source, '\n')) {
    if (absl::ConsumePrefix(&line, "BERTH_KERNEL ")) {
      absl::StrAppend(&text, "EXPORT_KERNEL(", line.substr(0, line.find('(')), ")\n");
    }
  }
  return absl::StrReplaceAll(text, {{"#pragma once", ""}});
}

absl::StatusOr<std::string> Compile(const std::string& text) {
  const TemporaryFile input(text);
  const TemporaryFile output("");
  std::vector<std::string> words = absl::StrSplit(kOptions, ' ');
  words.insert(words.begin(), CompilerPath());
  words.insert(words.end(), {input.path(), "-o", output.path()});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  pid_t child = 0;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) {
    return NotFound("cannot run ", words[0], ": set BERTH_ENV to the build environment");
  }
  int result = -1;
  while (waitpid(child, &result, 0) < 0 && errno == EINTR) {
  }
  if (result != 0) return Internal("a kernel does not compile for the host");
  std::ostringstream library;
  library << std::ifstream(output.path(), std::ios::binary).rdbuf();
  return std::move(library).str();
}

}  // namespace

absl::StatusOr<void*> LoadOnHost(const std::string& source) {
  static const absl::NoDestructor<DiskCache> cache(
      DiskCache::DefaultDirectory("simulated-kernels"));
  const std::string text = HostSource(source);
  const std::string key = absl::StrCat(kOptions, "\n", text);
  std::optional<std::string> library = cache->Get(key);
  if (!library) {
    BERTH_ASSIGN_OR_RETURN(library, Compile(text));
    cache->Put(key, *library);
  }
  void* handle = dlopen(TemporaryFile(*library).path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return Internal(dlerror());
  return handle;
}

}  // namespace berth::cuda::simulator
