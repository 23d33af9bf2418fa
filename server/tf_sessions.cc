#include "server/tf_sessions.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/status.h"
#include "core/ir/archive.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {

void Callable::Keep(Archive& archive) {
  archive(signature.feeds, signature.fetches, signature.targets, signature.connections, timeout_ms,
          trace);
}

Caller TfSession::bearer() const {
  const MutexLock lock(mutex_);
  return bearer_;
}

void TfSession::set_bearer(Caller bearer) {
  const MutexLock lock(mutex_);
  bearer_ = std::move(bearer);
}

void TfSession::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  std::map<int64_t, Callable> callables;
  for (const auto& [handle, callable] : callables_) callables[handle] = *callable;
  archive(timeout_ms_, requests_, containers_, callables, next_callable_);
  for (auto& [handle, callable] : callables) {
    callables_.try_emplace(handle, std::make_shared<const Callable>(std::move(callable)));
  }
}

void TfSession::NoteContainers(const tensorflow::GraphDef& graph) {
  const MutexLock lock(mutex_);
  for (const tensorflow::NodeDef& node : graph.node()) {
    const auto container = node.attr().find("container");
    if (container != node.attr().end()) containers_.insert(container->second.s());
  }
}

bool TfSession::IsResetBy(std::string_view peer, const std::vector<std::string>& containers) const {
  const MutexLock lock(mutex_);
  for (const std::string& name : containers) {
    if (containers_.contains(name)) return peer == peer_;
  }
  return false;
}

absl::StatusOr<int64_t> TfSession::AddCallable(Callable callable) {
  const MutexLock lock(mutex_);
  if (callables_.size() == kMaxCallables) {
    return ResourceExhausted("the session has ", kMaxCallables, " callables, which is its limit");
  }
  callables_[next_callable_] = std::make_shared<const Callable>(std::move(callable));
  return next_callable_++;
}

absl::StatusOr<std::shared_ptr<const Callable>> TfSession::FindCallable(int64_t handle) const {
  const MutexLock lock(mutex_);
  const auto found = callables_.find(handle);
  if (found == callables_.end()) return InvalidArgument("No such callable handle: ", handle);
  return found->second;
}

void TfSession::ReleaseCallable(int64_t handle) {
  const MutexLock lock(mutex_);
  callables_.erase(handle);
}

std::shared_ptr<TfSession> TfSessions::Add(const std::shared_ptr<GraphSession>& session,
                                           std::string peer, int64_t timeout_ms, Caller bearer) {
  const MutexLock lock(mutex_);
  return Put(session, std::make_shared<TfSession>(std::move(peer), timeout_ms, std::move(bearer),
                                                  !session->options().link.empty()));
}

std::shared_ptr<TfSession> TfSessions::Of(const std::shared_ptr<Session>& session) {
  const MutexLock lock(mutex_);
  if (const auto found = entries_.find(session->handle()); found != entries_.end()) {
    return found->second.state;
  }
  return Put(session, std::make_shared<TfSession>(/*peer=*/"", /*timeout_ms=*/0, /*bearer=*/nullptr,
                                                  /*is_resumable=*/false));
}

std::shared_ptr<TfSession> TfSessions::Find(const std::string& handle) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(handle);
  return found == entries_.end() ? nullptr : found->second.state;
}

std::shared_ptr<TfSession> TfSessions::Put(const std::shared_ptr<Session>& session,
                                           std::shared_ptr<TfSession> state) {
  absl::erase_if(entries_, [](const auto& entry) { return entry.second.session.expired(); });
  return (entries_[session->handle()] = {session, std::move(state)}).state;
}

}  // namespace berth
