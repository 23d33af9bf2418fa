#include "core/io/storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr int kDirectoryFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
constexpr size_t kMostNamesSearched = 10'000'000;

using Names = std::vector<std::string>;

Names Split(std::string_view path) { return absl::StrSplit(path, '/', absl::SkipEmpty()); }

std::string Join(std::string_view directory, std::string_view name) {
  return absl::StrCat(directory, directory.empty() || directory.ends_with('/') ? "" : "/", name);
}

std::optional<std::string> RealPath(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr),
                                                         std::free);
  return real == nullptr ? std::nullopt : std::optional<std::string>(real.get());
}

// An absolute path without "." and "..", and without links as far as it exists.
std::string Resolve(const std::string& path, bool follow_last) {
  const Names names = Split(path);
  std::string resolved = "/";
  for (const std::string& name : names) {
    if (name == "..") {
      resolved.resize(std::max<size_t>(resolved.rfind('/'), 1));
    } else if (name != ".") {
      resolved = Join(resolved, name);
      if (follow_last || &name != &names.back()) resolved = RealPath(resolved).value_or(resolved);
    }
  }
  return resolved;
}

std::optional<std::string> DirectoryIn(const char* variable) {
  return RealPath(std::string(absl::NullSafeStringView(std::getenv(variable))));
}

// True also if there is no such entry.
bool IsOwn(int directory, const char* name) {
  struct stat facts{};
  return fstatat(directory, name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || facts.st_uid == geteuid();
}

absl::Status NotOffered(std::string_view path) {
  return MakeError(absl::StatusCode::kPermissionDenied, "the client does not offer ", path,
                   ". It offers the program's working directory, unless that is the home "
                   "directory, and your own files in the temporary directory, without hidden "
                   "entries or links that lead elsewhere. --share DIR offers another directory.");
}

// Goes down from `place.directory` until one name is left.
absl::StatusOr<FilePlace> Descend(FilePlace place, const Names& names, bool create,
                                  bool only_own = false) {
  for (size_t i = 0; i + 1 < names.size() && place.directory.valid(); ++i) {
    const char* name = names[i].c_str();
    Descriptor below(openat(place.directory.get(), name, kDirectoryFlags));
    if (!below.valid() && errno == ENOENT && create) {
      if (mkdirat(place.directory.get(), name, 0777) != 0 && errno != EEXIST) {
        return FileError("make the directory of", place.path);
      }
      BERTH_RETURN_IF_ERROR(place.SyncDirectory());
      below = Descriptor(openat(place.directory.get(), name, kDirectoryFlags));
    }
    if (only_own && below.valid() && !IsOwn(below.get(), ".")) return NotOffered(place.path);
    place.directory = std::move(below);
  }
  if (!place.directory.valid()) return FileError("reach", place.path);
  place.name = names.empty() ? "." : names.back();
  if (only_own && !names.empty() && !IsOwn(place.directory.get(), place.name.c_str())) {
    return NotOffered(place.path);
  }
  return place;
}

}  // namespace

absl::StatusOr<std::string_view> LocalPath(std::string_view path) {
  absl::ConsumePrefix(&path, "file://");
  if (path.empty()) return InvalidArgument("the path is empty");
  if (path.size() >= PATH_MAX) return InvalidArgument("a path may have ", PATH_MAX - 1, " bytes");
  if (path.find('\0') != std::string_view::npos) return InvalidArgument("the path has a NUL byte");
  if (const size_t scheme = path.find("://");
      scheme != std::string_view::npos && scheme < path.find('/')) {
    return Unimplemented(path, " is not on a disk, which is all that Berth can reach: ",
                         "mount it under a --storage directory");
  }
  return path;
}

absl::StatusOr<std::shared_ptr<const Storage>> Storage::Create(const Names& directories) {
  const std::shared_ptr<Storage> storage(new Storage);
  for (const std::string& directory : directories) {
    BERTH_RETURN_IF_ERROR(storage->AddRoot(directory));
  }
  return storage;
}

std::shared_ptr<const Storage> Storage::CreateDefault() {
  const std::optional<std::string> home = DirectoryIn("HOME");
  const std::shared_ptr<Storage> storage(new Storage);
  for (const auto& directory : {RealPath("."), home, DirectoryIn("TMPDIR"), RealPath("/tmp")}) {
    if (directory && directory != "/") storage->AddRoot(*directory).IgnoreError();
  }
  for (Root& root : storage->roots_) root.hides_dot_files = root.path == home;
  storage->purpose_ = Purpose::kDefault;
  return storage;
}

absl::StatusOr<std::shared_ptr<const Storage>> Storage::CreateOffer(const std::string& directory,
                                                                    const Names& shared) {
  const std::shared_ptr<Storage> storage(new Storage);
  storage->purpose_ = Purpose::kOffer;
  storage->start_ = directory;
  for (const std::string& one : shared) BERTH_RETURN_IF_ERROR(storage->AddRoot(one));
  // Of two roots with one path, the first counts.
  std::vector<Root>& roots = storage->roots_;
  if (const auto home = DirectoryIn("HOME")) roots.push_back({.path = *home, .is_barred = true});
  for (const auto& temporary : {DirectoryIn("TMPDIR"), RealPath("/tmp")}) {
    if (temporary && temporary != "/") roots.push_back({.path = *temporary, .has_only_own = true});
  }
  if (directory != "/") roots.push_back({directory});
  return storage;
}

absl::Status Storage::AddRoot(const std::string& directory) {
  const std::optional<std::string> path = RealPath(directory);
  if (!Descriptor(path ? open(path->c_str(), kDirectoryFlags) : -1).valid()) {
    return absl::ErrnoToStatus(errno, "cannot use \"" + directory + "\" as a " +
                                          (purpose_ == Purpose::kOffer ? "--share" : "--storage") +
                                          " directory");
  }
  if (std::ranges::count(roots_, *path, &Root::path) == 0) roots_.push_back({*path});
  return absl::OkStatus();
}

std::shared_ptr<const Storage> Storage::StartingAt(absl::StatusOr<std::string> start) const {
  const auto storage = std::make_shared<Storage>(*this);
  storage->start_ = std::move(start);
  return storage;
}

bool Storage::Allows(std::string_view path) const { return Locate(path, Intent::kRead).ok(); }

bool Storage::Claims(std::string_view path) const {
  return purpose_ == Purpose::kNamed && path.starts_with('/') &&
         InnermostRoot(Resolve(std::string(path), /*follow_last=*/false)) != nullptr;
}

const Storage::Root* Storage::InnermostRoot(const std::string& resolved) const {
  const Root* root = nullptr;
  for (const Root& candidate : roots_) {
    if (!Join(resolved, "").starts_with(Join(candidate.path, ""))) continue;
    if (root == nullptr || candidate.path.size() > root->path.size()) root = &candidate;
  }
  return root;
}

// `names` lead down from the root.
bool Storage::Withholds(const Root& root, const Names& names) const {
  if (root.is_barred) return true;
  if (names.empty()) return false;
  const auto is_hidden = [](const std::string& name) { return name.starts_with('.'); };
  return absl::StrContains(names.back(), kStateFileSuffix) ||
         (root.hides_dot_files && is_hidden(names[0])) ||
         (purpose_ == Purpose::kOffer && std::ranges::any_of(names, is_hidden));
}

Names Storage::directories() const {
  Names paths;
  for (const Root& root : roots_) {
    if (!root.is_barred && InnermostRoot(root.path) == &root) paths.push_back(root.path);
  }
  return paths;
}

absl::StatusOr<FilePlace> Storage::Locate(std::string_view path, Intent intent) const {
  BERTH_ASSIGN_OR_RETURN(path, LocalPath(path));
  if (roots_.empty()) return Refusal(path);
  std::string absolute(path);
  if (!path.starts_with('/')) {
    if (!start_.ok()) {
      return FailedPrecondition("the path ", path, " is relative, and ", start_.status().message(),
                                ". Give an absolute path on the server's disk.");
    }
    path = absolute = Join(start_->empty() ? roots_[0].path : *start_, path);
  }
  const std::string resolved = Resolve(absolute, intent == Intent::kRead);
  const Root* root = InnermostRoot(resolved);
  if (root == nullptr) return Refusal(path);
  const Names names = Split(std::string_view(resolved).substr(root->path.size()));
  if (names.empty() && intent != Intent::kRead) {
    return FailedPrecondition(resolved, " is a storage directory, not a file in one");
  }
  if (Withholds(*root, names)) return Refusal(path);
  BERTH_ASSIGN_OR_RETURN(
      FilePlace top,
      Descend({.directory = Descriptor(open("/", kDirectoryFlags)), .path = resolved},
              Split(root->path + "/."), /*create=*/false));
  return Descend(std::move(top), names, intent == Intent::kCreate, root->has_only_own);
}

// To move a directory could bring what it withholds under another root.
absl::StatusOr<FilePlace> Storage::LocateRegular(std::string_view path) const {
  BERTH_ASSIGN_OR_RETURN(FilePlace place, Locate(path, Intent::kChange));
  struct stat facts{};
  if (fstatat(place.directory.get(), place.name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISDIR(facts.st_mode)) {
    return FailedPrecondition(place.path, " is a directory");
  }
  return place;
}

// Says nothing of where the path leads, or of whether it exists.
absl::Status Storage::Refusal(std::string_view path) const {
  if (purpose_ == Purpose::kOffer) return NotOffered(path);
  Names allowed;
  for (const Root& root : roots_) {
    allowed.push_back(root.path + (root.hides_dot_files ? " apart from its hidden entries" : ""));
  }
  return MakeError(absl::StatusCode::kPermissionDenied, "the path ", path,
                   " leads outside the server's storage directories (",
                   allowed.empty() ? "there are none" : absl::StrJoin(allowed, ", "),
                   "). Use one of them, or start the server with --storage DIR.");
}

absl::StatusOr<InputFile> Storage::Open(std::string_view path) const {
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, Locate(path, Intent::kRead));
  return OpenLocalFile(place);
}

absl::StatusOr<std::unique_ptr<OutputFile>> Storage::CreateFile(std::string_view path) const {
  BERTH_ASSIGN_OR_RETURN(FilePlace place, Locate(path, Intent::kCreate));
  return CreateLocalFile(std::move(place));
}

absl::Status Storage::AppendToFile(std::string_view path, std::string_view bytes) const {
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, Locate(path, Intent::kCreate));
  return place.Append(bytes);
}

absl::Status Storage::Rename(std::string_view from, std::string_view to) const {
  BERTH_ASSIGN_OR_RETURN(const FilePlace source, LocateRegular(from));
  BERTH_ASSIGN_OR_RETURN(const FilePlace target, Locate(to, Intent::kCreate));
  if (renameat(source.directory.get(), source.name.c_str(), target.directory.get(),
               target.name.c_str()) != 0) {
    return FileError("move", source.path + " to " + target.path);
  }
  return target.SyncDirectory();
}

absl::Status Storage::HardLink(std::string_view from, std::string_view to) const {
  BERTH_ASSIGN_OR_RETURN(const FilePlace source, LocateRegular(from));
  BERTH_ASSIGN_OR_RETURN(const FilePlace target, Locate(to, Intent::kCreate));
  if (source.path == target.path) return absl::OkStatus();
  unlinkat(target.directory.get(), target.name.c_str(), 0);
  if (linkat(source.directory.get(), source.name.c_str(), target.directory.get(),
             target.name.c_str(), 0) != 0) {
    return FileError("link", source.path + " to " + target.path);
  }
  return target.SyncDirectory();
}

void Storage::RemoveLeftoversBeside(std::string_view path) const {
  const std::string_view directory = path.substr(0, path.rfind('/') + 1);
  for (const std::string& name : List(directory.empty() ? "." : directory)) {
    const auto matches = [&](std::string_view kind) {
      return fnmatch(absl::StrCat(kind, ".tmp-????????").c_str(), name.c_str(), 0) == 0;
    };
    if (!matches("*.index") && !matches("*.data-*-of-*") && !matches("*.berth-cache")) continue;
    const absl::StatusOr<FilePlace> place = Locate(Join(directory, name), Intent::kChange);
    if (place.ok()) RemoveIfAbandoned(*place);
  }
}

absl::Status Storage::Remove(std::string_view path) const { return Unlink(path, 0); }

absl::Status Storage::RemoveEmptyDirectory(std::string_view path) const {
  return Unlink(path, AT_REMOVEDIR);
}

std::mutex& Storage::MutexFor(std::string_view /*path*/) const {
  static std::mutex whole_disk;
  return whole_disk;
}

absl::Status Storage::Unlink(std::string_view path, int flags) const {
  BERTH_ASSIGN_OR_RETURN(const FilePlace place, Locate(path, Intent::kChange));
  if (unlinkat(place.directory.get(), place.name.c_str(), flags) == 0) return absl::OkStatus();
  return FileError("remove", place.path);
}

absl::StatusOr<Names> Storage::Match(std::string_view pattern) const {
  BERTH_ASSIGN_OR_RETURN(pattern, LocalPath(pattern));
  const size_t wildcard = pattern.find_first_of("*?[\\");
  const size_t literal =
      wildcard == std::string_view::npos ? pattern.size() : pattern.rfind('/', wildcard) + 1;
  const std::string start(pattern.substr(0, literal));
  const absl::Status reached = Locate(start.empty() ? "." : start, Intent::kRead).status();
  if (absl::IsPermissionDenied(reached)) return reached;

  Names paths = {start};
  size_t searched = 0;
  for (const std::string& part : Split(pattern.substr(literal))) {
    for (const std::string& directory : std::exchange(paths, {})) {
      for (const std::string& name : List(directory.empty() ? "." : directory)) {
        if (++searched > kMostNamesSearched) {
          return ResourceExhausted("the pattern ", pattern, " searches more than ",
                                   kMostNamesSearched, " names");
        }
        if (fnmatch(part.c_str(), name.c_str(), 0) == 0) paths.push_back(Join(directory, name));
      }
    }
  }
  std::erase_if(paths, [&](const std::string& path) { return !Exists(path); });
  std::ranges::sort(paths);
  return paths;
}

// Empty if it is no directory, or is out of reach.
Names Storage::List(std::string_view directory) const {
  const absl::StatusOr<FilePlace> place = Locate(directory, Intent::kRead);
  if (!place.ok()) return {};
  Descriptor opened(openat(place->directory.get(), place->name.c_str(),
                           O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  DIR* stream = fdopendir(opened.get());
  if (stream == nullptr) return {};
  opened.Release();
  Names names;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(stream);
  return names;
}

bool Storage::Exists(std::string_view path) const {
  const absl::StatusOr<FilePlace> place = Locate(path, Intent::kRead);
  struct stat facts{};
  return place.ok() &&
         fstatat(place->directory.get(), place->name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0;
}

}  // namespace berth
