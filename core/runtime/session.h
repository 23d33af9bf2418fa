#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/compiler/options.h"
#include "core/runtime/activity.h"
#include "core/tensor/dtype.h"

namespace berth {

class Account;
class ClientSide;
class HostBudget;
class MemoryOwner;
class SessionState;

// What float32 matrix products and convolutions may give up for speed.
struct ProductPrecision {
  bool allow_tf32 = false;
  DType dtype = DType::kFloat32;  // Their operands are cast to it, and their results back.
};

struct SessionOptions {
  static constexpr size_t kMaxStateNameBytes = 128;

  // The share of the device's limit that this session may hold. 0 means all of it.
  double memory_fraction = 0;

  // Gathers at an index out of range give zeros and scatters skip it, instead of failing the step.
  bool ignore_bad_indices = false;

  // To test the passes, or to find one that is at fault.
  PassSet disabled_passes = {};

  // A CPU ignores it.
  ProductPrecision precision = {};

  // Whose session it is. Null is the engine's default account.
  std::shared_ptr<Account> account = nullptr;

  // Sessions of one account that give the same name share their variables, queues and tables. These
  // outlast the sessions, until they have been idle for as long as a session may be.
  std::string state_name = "";

  // Where the client's relative paths start now, or a clause on why that is not known. For any
  // thread. If null, they start at the first storage directory.
  std::function<absl::StatusOr<std::string>()> working_directory = nullptr;

  // The name under which the session's program has opened a link, and whether it runs code for it.
  std::string link = "";
  bool link_runs_code = false;

  // What that link reaches. If it is set, paths are the program's and not the server's.
  std::shared_ptr<ClientSide> client = nullptr;

  // Tells the sessions of one program from those of others. Empty if that is not known.
  std::string connection = "";

  // Of a session that is brought back. Otherwise the engine makes one.
  std::string handle = "";
};

struct SessionSummary {
  std::string name;  // "session 3". Not the handle, which is a secret.
  std::string user;
  std::string state_name;
  std::string memory_owner;  // How memory reports call its state: `name`, or such as "state 3".
  bool detached = false;     // This is no session, but a named state that has none.
  int64_t nodes = 0;
  int64_t steps = 0;  // Finished.
  int64_t running_steps = 0;
  int64_t memory_bytes = 0;
  int64_t host_bytes = 0;
  std::chrono::seconds age{};
  std::chrono::milliseconds idle{};
  std::string waiting_for = "";
};

// One client's use of an engine. A front end derives from it, to add what its steps are made of.
// Thread-safe.
class Session {
 public:
  // What the engine gives a new one.
  struct Seat {
    std::string handle;
    std::string name;
    std::shared_ptr<SessionState> state;
    SessionOptions options;
  };

  explicit Session(const Seat& seat);
  virtual ~Session() = default;

  // Cannot be guessed.
  const std::string& handle() const { return handle_; }
  const std::string& name() const { return name_; }
  const std::string& state_name() const { return state_name_; }
  Account& account() const { return *account_; }
  const std::shared_ptr<HostBudget>& host_budget() const { return host_budget_; }

  // Null once it has been closed.
  std::shared_ptr<SessionState> state() const;

  SessionSummary Summarize() const;

  // For the engine: cancels the calls in progress and refuses later ones. Call it once.
  void Close(std::string_view message);

 protected:
  // Lets go of all that the front end keeps, once closing() has its error.
  virtual void Release() = 0;

  // OK until the session is closed.
  absl::Status closing() const { return closed_ ? closing_ : absl::OkStatus(); }

  Activity activity_;
  std::atomic<int64_t> nodes_ = 0;
  std::atomic<int64_t> steps_ = 0;

 private:
  const std::string handle_;
  const std::string name_;
  const std::string state_name_;
  const std::shared_ptr<Account> account_;
  const std::shared_ptr<MemoryOwner> owner_;
  const std::shared_ptr<HostBudget> host_budget_;

  absl::Status closing_;  // Does not change once `closed_` is set.
  std::atomic<bool> closed_ = false;

  mutable Mutex state_mutex_;
  std::shared_ptr<SessionState> state_ ABSL_GUARDED_BY(state_mutex_);
};

}  // namespace berth
