#include "client/relay/offers.h"

#include <unistd.h>

#include <random>
#include <stop_token>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/relay/file_server.h"
#include "core/base/status.h"
#include "proto/berth/v1/link.grpc.pb.h"

namespace berth {
namespace {

constexpr std::chrono::milliseconds kPauseBeforeNextCall(100);
constexpr std::chrono::seconds kSweepInterval(1);

std::string NewLinkName() {
  std::random_device device;
  std::string name;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&name, absl::Hex(device(), absl::kZeroPad8));
  return name;
}

}  // namespace

class Offer {
 public:
  Offer(std::optional<LocalPeer> peer, std::shared_ptr<Connection> server,
        const Offers::Options& options)
      : options_(options),
        server_(std::move(server)),
        is_own_(peer && peer->user == geteuid()),
        program_(peer),
        was_seen_(program_.Find().ok()),
        thread_([this](const std::stop_token& stop) { KeepAttending(stop); }) {}

  const std::string& link() const { return link_; }
  bool has_program_ended() { return was_seen_ && !program_.is_running(); }

  // Where the program works just now, if any files are offered for it.
  absl::StatusOr<std::string> Directory() {
    const auto refusal = [](std::string_view cause) {
      return MakeError(absl::StatusCode::kPermissionDenied, "the client offers no files, because ",
                       cause, ". Only paths in the server's storage directories can be used.");
    };
    if (options_.offers_nothing) return refusal("it has --no-files");
    if (!is_own_) return refusal("the program is another user's (--any-user)");
    absl::StatusOr<std::string> directory = program_.Find();
    return directory.ok() ? directory : refusal("it cannot see the program's working directory");
  }

 private:
  void KeepAttending(const std::stop_token& stop) {
    bool is_lost = false;
    while (!stop.stop_requested()) {
      const absl::Status ended = Attend(stop, is_lost);
      if (stop.stop_requested()) return;
      if (!std::exchange(is_lost, true)) {
        options_.log(absl::StrCat("the link to ", server_->name(),
                                  " is down, and is tried again: ", ended.message()));
      }
      std::this_thread::sleep_for(kPauseBeforeNextCall);
    }
  }

  absl::Status Attend(const std::stop_token& stop, bool& is_lost) {
    grpc::ClientContext context;
    server_->Authorize(context);
    context.set_wait_for_ready(true);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const auto stub = v1::Link::NewStub(server_->channel());
    const auto stream = stub->Attend(&context);
    FileServer files([this]() -> absl::StatusOr<std::shared_ptr<const Storage>> {
      BERTH_ASSIGN_OR_RETURN(const std::string directory, Directory());
      return Storage::CreateOffer(directory, options_.shared);
    });
    v1::LinkReply reply;
    reply.set_link(link_);
    for (v1::LinkRequest request; stream->Write(reply) && stream->Read(&request);) {
      is_lost = false;
      reply = files.Answer(request);
    }
    return FromGrpc(stream->Finish());
  }

  const Offers::Options& options_;
  const std::shared_ptr<Connection> server_;
  const std::string link_ = NewLinkName();
  const bool is_own_;
  PeerDirectory program_;
  const bool was_seen_;
  std::jthread thread_;  // Last, so that it stops first.
};

Offers::Offers(Options options)
    : options_(std::move(options)), sweeper_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ForgetEndedPrograms()) {
          std::this_thread::sleep_for(kSweepInterval);
        }
      }) {}

std::shared_ptr<Offer> Offers::For(const std::string& client,
                                   const std::shared_ptr<Connection>& server) {
  const std::optional<LocalPeer> peer = LocalPeer::At(client, {&options_.port, 1});
  const MutexLock lock(mutex_);
  std::weak_ptr<Offer>& known = offers_[{peer ? peer->socket : 0, server.get()}];
  std::shared_ptr<Offer> offer = known.lock();
  if (offer != nullptr) return offer;
  known = offer = std::make_shared<Offer>(peer, server, options_);
  if (const absl::StatusOr<std::string> directory = offer->Directory(); directory.ok()) {
    Announce(*directory);
  }
  return offer;
}

void Offers::Announce(const std::string& directory) {
  if (!announced_.insert(directory).second) return;
  const auto offered = Storage::CreateOffer(directory, options_.shared);
  if (!offered.ok()) return options_.log(offered.status().message());
  options_.log(absl::StrCat("while the program in ", directory,
                            " has a session, the server may read and write your files in ",
                            absl::StrJoin((*offered)->directories(), ", "),
                            ", but no hidden ones. --share DIR offers more, and --no-files none."));
}

const std::string& Offers::LinkOf(const Offer& offer) { return offer.link(); }

void Offers::Opened(const std::string& handle, std::shared_ptr<Offer> offer) {
  const MutexLock lock(mutex_);
  by_handle_[handle] = std::move(offer);
}

void Offers::Closed(const std::string& handle) {
  MutexLock lock(mutex_);
  const auto closed = by_handle_.extract(handle);
  lock.Unlock();  // To end an offer waits for its thread.
}

void Offers::ForgetEndedPrograms() {
  MutexLock lock(mutex_);
  std::erase_if(offers_, [](const auto& entry) { return entry.second.expired(); });
  const std::map<std::string, std::shared_ptr<Offer>> open = by_handle_;
  lock.Unlock();
  for (const auto& [handle, offer] : open) {
    if (offer->has_program_ended()) Closed(handle);
  }
}

}  // namespace berth
