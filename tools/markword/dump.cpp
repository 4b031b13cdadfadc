#include "tools/markword/dump.hpp"

#include "tools/markword/dump/snapshot.hpp"
#include "tools/markword/dump/variables.hpp"

namespace mw {
namespace {

using dump::Freeze;
using dump::Process;
using dump::Snapshot;

void read_settings(const Process& process, const Descriptor& runtime, Snapshot& snapshot) {
  const auto startup = process.read(runtime.startup);
  const auto options = process.read(runtime.options);
  const auto shards = process.read(runtime.counters);
  if (!startup || !options || !shards) {
    fail("cannot read the runtime's state in process {}: it has exited, or is corrupt",
         process.pid());
  }
  snapshot.preloaded = std::bit_cast<uint8_t>(startup->preloaded) != 0;
  snapshot.options = *options;
  for (const CounterShard& shard : *shards) {
    for (size_t i = 0; i < shard.counts.size(); ++i) {
      snapshot.counters[i] += shard.counts[i];
    }
  }
}

Snapshot take_snapshot(const Process& process, const Descriptor& runtime, dump::Unwinder& unwinder,
                       bool stop_all) {
  const std::vector<uintptr_t> variables = dump::mutex_sized_variables(unwinder.symbols());
  const Freeze freeze(process, stop_all);
  Snapshot snapshot;
  std::set<pid_t> stopped;
  for (const auto& [tid, thread] : freeze.threads()) {
    const pid_t inner = dump::inner_tid(tid);
    const bool is_stopped = thread.state == Freeze::State::stopped;
    snapshot.threads[inner] = {tid, dump::thread_name(tid), is_stopped,
                               is_stopped ? unwinder.of_stopped(tid) : unwinder.of_sleeper(tid)};
    if (is_stopped) {
      stopped.insert(inner);
    }
  }
  snapshot.graph = dump::read_lock_graph(process, runtime, stopped, variables);
  read_settings(process, runtime, snapshot);
  return snapshot;
}

}  // namespace

int dump_process(const DumpOptions& options) {
  const Process process(options.pid);
  const Descriptor runtime = dump::find_descriptor(process);
  dump::Unwinder unwinder(process, options.debug_dirs);
  print(take_snapshot(process, runtime, unwinder, options.stop_all), process, unwinder.symbols());
  return 0;
}

}  // namespace mw
