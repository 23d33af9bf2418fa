#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

class FileSystem;  // core/io/file_system.h
class Storage;     // core/io/storage.h

// The program that opened a session, as far as the session's steps can reach it. Calls wait for it,
// until the current FileContext is cancelled. Thread-safe.
class ClientSide {
 public:
  // A function of the program, which it knows by these names.
  struct Callback {
    std::string kind;
    std::string token;
    std::vector<DType> result_types;
  };

  virtual ~ClientSide() = default;

  // Its files, apart from the paths that `servers`, which may be null, keeps for itself.
  virtual std::shared_ptr<const FileSystem> Files(std::shared_ptr<const Storage> servers) = 0;

  // Whether it takes the next two calls.
  virtual bool runs_code() const = 0;

  // The results have the callback's types.
  virtual absl::StatusOr<std::vector<HostTensor>> Call(const Callback& callback,
                                                       absl::Span<const HostTensor> arguments) = 0;
  virtual absl::Status Print(std::string_view text, bool is_error) = 0;
};

}  // namespace berth
