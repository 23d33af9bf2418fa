#include "core/frontends/tensorflow/resources/records/event_writer.h"

#include <random>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"
#include "core/io/file_system.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

constexpr std::string_view kWhat = "a summary writer";

// TensorBoard looks for "tfevents", and reads the files of a directory in the order of their names.
std::string NewFileName(std::string_view suffix) {
  const int64_t now = absl::ToUnixMicros(absl::Now());
  return absl::StrCat("events.out.tfevents.", now / 1'000'000, ".berth.",
                      absl::Dec(now % 1'000'000, absl::kZeroPad6), ".",
                      absl::Hex(std::random_device()(), absl::kZeroPad8), suffix);
}

}  // namespace

tensorflow::Event EventWriter::NewEvent(int64_t step) {
  tensorflow::Event event;
  event.set_wall_time(absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()));
  event.set_step(step);
  return event;
}

absl::Status EventWriter::Open(StepServices& step, std::string_view directory,
                               std::string_view suffix) {
  if (directory.empty()) return InvalidArgument("the log directory's name is empty");
  BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, step.storage());
  return turn_.Run(step, kWhat, [&] {
    if (!path_.empty()) return absl::OkStatus();
    const std::string path = absl::StrCat(directory, "/", NewFileName(suffix));
    tensorflow::Event first = NewEvent(0);
    first.set_file_version("brain.Event:2");
    BERTH_RETURN_IF_ERROR(step.Suspend(
        [&] { return storage->AppendToFile(path, AsTfRecord(first.SerializeAsString())); }));
    path_ = path;
    return absl::OkStatus();
  });
}

absl::Status EventWriter::Write(StepServices& step, std::string_view serialized_event) {
  BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, step.storage());
  return WhileOpen(step, [&] {
    return step.Suspend([&] { return storage->AppendToFile(path_, AsTfRecord(serialized_event)); });
  });
}

void EventWriter::Keep(Archive& archive) { archive(path_); }

absl::Status EventWriter::Flush(StepServices& step) { return WhileOpen(step, absl::OkStatus); }

absl::Status EventWriter::Close(StepServices& step) {
  return WhileOpen(step, [&] {
    path_.clear();
    return absl::OkStatus();
  });
}

absl::Status EventWriter::WhileOpen(StepServices& step, absl::FunctionRef<absl::Status()> work) {
  return turn_.Run(step, kWhat, [&] {
    if (!path_.empty()) return work();
    return MakeError(absl::StatusCode::kNotFound, "the summary writer '", name(),
                     "' is not open. Run its init() in this session first.");
  });
}

}  // namespace berth
