// Two ordinary ways to use LevelDB from several threads. Debian does not package its db_bench.
//
//   leveldb-workload write|read OPERATIONS DIRECTORY
//
// Four threads put keys, or eight get them, in a new database. A wrong result gives status 1.
#include <leveldb/db.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kWriters = 4;
constexpr int kReaders = 8;
constexpr long kKeysToRead = 20'000;
constexpr size_t kValueSize = 100;

void require(const leveldb::Status& status) {
  if (!status.ok()) {
    std::fprintf(stderr, "leveldb-workload: %s\n", status.ToString().c_str());
    std::_Exit(1);
  }
}

std::string key_of(long number) { return std::to_string(1'000'000'000 + number); }

std::string value_of(long number) { return key_of(number).append(kValueSize - 10, 'v'); }

void put(leveldb::DB& db, long number) { require(db.Put({}, key_of(number), value_of(number))); }

void get(leveldb::DB& db, long number) {
  std::string value;
  require(db.Get({}, key_of(number), &value));
  if (value != value_of(number)) {
    require(leveldb::Status::Corruption("wrong value", key_of(number)));
  }
}

// Deals the numbers below `operations` out to the threads, and prints how long they took.
template <class Operation>
void time_threads(const char* name, int threads, long operations, Operation operation) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> team(threads);
  for (int first = 0; first < threads; ++first) {
    team[first] = std::jthread([=] {
      for (long number = first; number < operations; number += threads) {
        operation(number);
      }
    });
  }
  team.clear();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %ld operations in %.6f s\n", name, operations, time.count());
}

void write_keys(leveldb::DB& db, long operations) {
  time_threads("write", kWriters, operations, [&](long number) { put(db, number); });
  long keys = 0;
  const std::unique_ptr<leveldb::Iterator> entry(db.NewIterator({}));
  for (entry->SeekToFirst(); entry->Valid() && entry->value() == value_of(keys); entry->Next()) {
    ++keys;
  }
  if (keys != operations) {
    require(leveldb::Status::Corruption("missing or wrong", key_of(keys)));
  }
}

void read_keys(leveldb::DB& db, long operations) {
  for (long number = 0; number < kKeysToRead; ++number) {
    put(db, number);
  }
  db.CompactRange(nullptr, nullptr);  // So that reads go through the table and block caches.
  time_threads("read", kReaders, operations,
               [&](long number) { get(db, number * 7919 % kKeysToRead); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 4 ? argv[1] : "";
  const long operations = argc == 4 ? std::strtol(argv[2], nullptr, 10) : 0;
  if ((mode != "write" && mode != "read") || operations <= 0) {
    std::fputs("usage: leveldb-workload write|read OPERATIONS DIRECTORY\n", stderr);
    return 2;
  }
  leveldb::Options options;
  options.create_if_missing = true;
  options.error_if_exists = true;
  leveldb::DB* opened = nullptr;
  require(leveldb::DB::Open(options, argv[3], &opened));
  std::unique_ptr<leveldb::DB> db(opened);
  (mode == "write" ? write_keys : read_keys)(*db, operations);
  db.reset();
  require(leveldb::DestroyDB(argv[3], options));
}
