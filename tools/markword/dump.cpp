#include "tools/markword/dump.hpp"

#include "tools/markword/dump/findings.hpp"
#include "tools/markword/dump/freeze.hpp"
#include "tools/markword/dump/variables.hpp"
#include "tools/markword/text.hpp"

namespace mw {
namespace {

using dump::Process;
using dump::Snapshot;

std::string read_text(const Process& process, const char* remote) {
  constexpr size_t kLongest = 200;
  std::string text;
  for (char next = 0; text.size() < kLongest && (next = process.read(remote++).value_or(0)) != 0;) {
    text += next;
  }
  return inert(text);
}

void read_settings(const Process& process, const Descriptor& runtime, Snapshot& snapshot) {
  const auto startup = process.read(runtime.startup);
  const auto options = process.read(runtime.options);
  const auto shards = process.read(runtime.counters);
  if (!startup || !options || !shards) {
    fail("cannot read the runtime's state in process {}: it has exited, or is corrupt",
         process.pid());
  }
  snapshot.preloaded = std::bit_cast<uint8_t>(startup->preloaded) != 0;
  if (startup->obstacle != nullptr) {
    snapshot.obstacle = read_text(process, startup->obstacle);
  }
  snapshot.options = *options;
  snapshot.only = inert(std::string(startup->only.begin(), std::ranges::find(startup->only, '\0')));
  for (const CounterShard& shard : *shards) {
    for (size_t i = 0; i < shard.counts.size(); ++i) {
      snapshot.counters[i] += shard.counts[i];
    }
  }
}

Snapshot take_snapshot(const Process& process, const Descriptor& runtime, dump::Unwinder& unwinder,
                       bool stop_all) {
  Snapshot snapshot;
  snapshot.pid = process.pid();
  snapshot.name = dump::thread_name(process.pid());
  const std::vector<uintptr_t> variables = dump::mutex_sized_variables(unwinder.symbols());
  dump::ForeignWaits foreign(process, unwinder.symbols());
  dump::while_frozen(process, stop_all, [&](const dump::Pauses& pauses) {
    for (const auto& [tid, pause] : pauses) {
      const bool is_stopped = pause == dump::Pause::stopped;
      snapshot.threads[dump::inner_tid(tid)] = {
          tid,
          dump::thread_name(tid),
          is_stopped,
          dump::sleeper(tid),
          is_stopped ? unwinder.of_stopped(tid) : unwinder.of_sleeper(tid),
          is_stopped ? dump::registers_of(tid) : dump::Registers{}};
    }
    snapshot.graph = dump::read_lock_graph(process, runtime, snapshot.threads, foreign, variables);
    read_settings(process, runtime, snapshot);
  });
  return snapshot;
}

}  // namespace

int dump_process(const DumpOptions& options) {
  const Process process(options.pid);
  try {
    const Descriptor runtime = dump::find_descriptor(process);
    dump::Unwinder unwinder(process, options.debug_dirs);
    dump::Findings findings(take_snapshot(process, runtime, unwinder, options.stop_all), process,
                            unwinder.symbols());
    options.format == DumpFormat::json ? print_json(findings) : print_text(findings);
  } catch (const std::runtime_error&) {
    if (process.has_ended()) {
      fail("process {} has exited, or started another program, during the dump", process.pid());
    }
    throw;
  }
  return 0;
}

}  // namespace mw
