#include "core/io/storage.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "core/io/scratch_storage.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using StorageTest = ScratchStorageTest;

TEST_F(StorageTest, WritesAndReads) {
  ASSERT_TRUE(storage_->WriteFile("a/b/../c/file", "hello").ok());
  ASSERT_EQ(symlink((inside_ + "/a/c").c_str(), (inside_ + "/link").c_str()), 0);
  InputFile file = storage_->Open("file://" + inside_ + "/link/file").value();
  char bytes[4];
  EXPECT_EQ(file.Read(4, bytes).value(), 4);
  EXPECT_EQ(file.Read(4, bytes).value(), 1);
  EXPECT_EQ(bytes[0], 'o');
  EXPECT_TRUE(absl::IsDataLoss(file.ReadAt(3, 4, bytes)));
  EXPECT_TRUE(absl::IsResourceExhausted(file.ReadAll(4).status()));
}

TEST_F(StorageTest, AFileThatIsNotCommittedChangesNothing) {
  ASSERT_TRUE(storage_->WriteFile("file", "old").ok());
  ASSERT_TRUE(storage_->CreateFile("file").value()->Append("new").ok());
  EXPECT_EQ(Contents("file"), "old");
  EXPECT_THAT(Match("*"), ElementsAre("file"));
}

TEST_F(StorageTest, AppendsAllOrNothing) {
  ASSERT_TRUE(storage_->AppendToFile("logs/file", "one").ok());
  ASSERT_TRUE(storage_->AppendToFile("logs/file", "two").ok());
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {8, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const absl::Status too_long = storage_->AppendToFile("logs/file", "three");
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  EXPECT_THAT(too_long.message(), HasSubstr("cannot write"));
  EXPECT_EQ(Contents("logs/file"), "onetwo");
}

TEST_F(StorageTest, RefusesEveryWayOut) {
  const auto other = Storage::Create({outside_}).value();
  ASSERT_TRUE(other->WriteFile("secret", "x").ok() && storage_->WriteFile("mine", "y").ok());
  ASSERT_EQ(symlink(outside_.c_str(), (inside_ + "/link").c_str()), 0);
  for (const std::string& directory : std::vector<std::string>{
           outside_, inside_ + "/../data-other", "../data-other", "link", "absent/../link"}) {
    const std::string path = directory + "/secret";
    for (const absl::Status& status :
         {storage_->Open(path).status(), storage_->Open(path + "-absent").status(),
          storage_->WriteFile(directory + "/new/file", ""), storage_->Remove(path),
          storage_->AppendToFile(path, "z"), storage_->Rename(path, "got"),
          storage_->Rename("mine", path), storage_->HardLink(path, "got"),
          storage_->Match(directory + "/*").status()}) {
      EXPECT_TRUE(absl::IsPermissionDenied(status)) << path << ": " << status;
      EXPECT_THAT(status.message(), HasSubstr("--storage"));
    }
  }
  EXPECT_THAT(Match("*/*"), IsEmpty());
  EXPECT_THAT(other->Match("*").value(), ElementsAre("secret"));

  ASSERT_EQ(symlink((outside_ + "/secret").c_str(), (inside_ + "/file").c_str()), 0);
  EXPECT_FALSE(storage_->Open("file").ok());
  EXPECT_FALSE(storage_->AppendToFile("file", "does not follow the link").ok());
  EXPECT_TRUE(storage_->WriteFile("file", "replaces the link").ok());
  EXPECT_EQ(other->Open("secret")->size(), 1);
}

TEST_F(StorageTest, ALinkSwappedInMeanwhileLeadsNowhere) {
  const std::string directory = inside_ + "/directory";
  const std::string link = inside_ + "/link";
  ASSERT_TRUE(Storage::Create({outside_}).value()->WriteFile("secret", "x").ok());
  ASSERT_EQ(mkdir(directory.c_str(), 0700) | symlink(outside_.c_str(), link.c_str()), 0);
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      renameat2(AT_FDCWD, directory.c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE);
    }
  });
  for (int i = 0; i < 2000; ++i) ASSERT_FALSE(storage_->Open("directory/secret").ok());
}

TEST_F(StorageTest, ExplainsWhatItCannotOpen) {
  ASSERT_EQ(mkfifo((inside_ + "/pipe").c_str(), 0600), 0);
  for (const auto& [path, words] : {std::pair<std::string, const char*>{"absent", "server's disk"},
                                    {"pipe", "not a regular file"},
                                    {".", "not a regular file"},
                                    {"gs://bucket/model", "mount it"},
                                    {"", "empty"},
                                    {std::string("a\0b", 3), "NUL"},
                                    {std::string(5000, 'a'), "4095 bytes"}}) {
    EXPECT_THAT(storage_->Open(path).status().message(), HasSubstr(words));
  }
  EXPECT_THAT(Storage::Create({inside_ + "/absent"}).status().message(), HasSubstr("--storage"));
  EXPECT_THAT(Storage::Create({}).value()->Open("a").status().message(), HasSubstr("none"));
}

TEST_F(StorageTest, Matches) {
  for (const char* path : {"b/2.txt", "a/1.txt", "a/10.txt", "a/1.csv"}) {
    ASSERT_TRUE(storage_->WriteFile(path, "").ok());
  }
  EXPECT_THAT(Match("*/?.txt"), ElementsAre("a/1.txt", "b/2.txt"));
  EXPECT_THAT(Match(inside_ + "/a/[0-9].c*"), ElementsAre(inside_ + "/a/1.csv"));
  EXPECT_THAT(Match("a/1.csv"), ElementsAre("a/1.csv"));
  EXPECT_THAT(Match("absent/*"), IsEmpty());
}

TEST_F(StorageTest, TheDefaultLeavesOutHiddenEntriesOfHome) {
  ASSERT_EQ(setenv("HOME", inside_.c_str(), 1), 0);
  const auto storage = Storage::CreateDefault();
  EXPECT_TRUE(storage->WriteFile(inside_ + "/project/.cache/model", "").ok());
  EXPECT_TRUE(absl::IsPermissionDenied(storage->WriteFile(inside_ + "/.profile", "")));
}

}  // namespace
}  // namespace berth
