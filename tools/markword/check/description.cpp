#include "tools/markword/check/description.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "tools/markword/failure.hpp"

namespace mw::checker {
namespace {

std::string text_of(std::span<const Frame* const> frames) {
  std::string text;
  for (const Frame* frame : frames) {
    text += describe(*frame) + ';';
  }
  return text;
}

// The frames that lead from the function in which the two calls part. Its callers do not matter.
std::string code_of(const NamedPart& part) {
  constexpr size_t kFramesOfLoneCall = 3;
  std::span<const Frame* const> held = part.held.stack;
  std::span<const Frame* const> call = part.call.stack;
  if (held.empty() || call.empty()) {
    const auto lone = held.empty() ? call : held;
    return text_of(lone.first(std::min(lone.size(), kFramesOfLoneCall)));
  }
  for (size_t depth = 0; depth < held.size(); ++depth) {
    const auto common = std::ranges::find_if(call, [&](const Frame* frame) {
      return frame->module == held[depth]->module && frame->function == held[depth]->function &&
             (!frame->function.empty() || frame->offset == held[depth]->offset);
    });
    // Unless it is only a wrapper that both have called, its caller is the same for both.
    if (common != call.end() &&
        (depth + 1 == held.size() || common + 1 == call.end() || held[depth + 1] == common[1])) {
      return text_of(held.first(depth + 1)) + '|' + text_of({call.begin(), common + 1});
    }
  }
  return text_of(held) + '|' + text_of(call);
}

std::string stem_of(const NamedUse& use) { return use.lock ? use.lock->stem : ""; }

}  // namespace

std::vector<const NamedLock*> Description::locks() const {
  std::vector<const NamedLock*> locks;
  std::set<uint64_t> keys;
  for (const NamedPart& part : parts) {
    for (const NamedUse* use : {&part.held, &part.call}) {
      if (use->lock && keys.insert(use->lock->key).second) {
        locks.push_back(&*use->lock);
      }
    }
  }
  return locks;
}

std::vector<std::string> Description::signatures() const {
  const bool is_cycle = kind == Kind::deadlock || kind == Kind::lock_order;
  std::set<std::string> codes;
  for (const NamedPart& part : std::span(parts).first(is_cycle ? parts.size() : 1)) {
    codes.insert(fmt::format("{} {} {}", stem_of(part.held), stem_of(part.call), code_of(part)));
  }
  std::vector signatures{fmt::format("{} in {}", name_of(kind), fmt::join(codes, "\n"))};
  if (is_cycle) {
    std::set<std::string> instances;
    for (const NamedLock* lock : locks()) {
      instances.insert(lock->stem.empty() ? fmt::format("{} {}", lock->key, lock->name)
                                          : lock->name + ' ' + parts.front().thread.program);
    }
    signatures.push_back(fmt::format("{} on {}", name_of(kind), fmt::join(instances, "\n")));
  }
  return signatures;
}

Description Describer::describe(const Finding& finding) {
  Description description{finding.kind, {}};
  for (const Part& part : finding.parts) {
    const Thread& thread = *part.thread;
    const Ref program = thread.process->program.module;
    description.parts.push_back(
        {{thread.tid, inert({thread.name.data(), strnlen(thread.name.data(), thread.name.size())}),
          thread.process->pid,
          has_module(program)
              ? inert(profile_.modules.at(profile_.first_of_module.at(program)).path)
              : ""},
         describe(part.held),
         part.action,
         describe(part.call),
         part.joined != nullptr ? part.joined->tid : 0});
  }
  return description;
}

NamedUse Describer::describe(const Use& use) {
  NamedUse named{std::nullopt, use.shared, stack(use.stack)};
  if (!use.lock) {
    return named;
  }
  const Lock& lock = *use.lock;
  const auto type = std::min(LockType{lock.name.type}, LockType::rwlock);
  NamedLock& result = named.lock.emplace(NamedLock{
      "", "", profile::name_of(type), lock.name.plain_address(), lock.key, stack(lock.first_use)});
  if (has_module(lock.place.module)) {
    profile::LockEntry entry{};
    entry.place = {profile_.first_of_module.at(lock.place.module), lock.place.offset};
    result.name = names_.lock(entry, {});
    result.stem = result.name.substr(0, result.name.rfind("+0x"));
  } else {
    result.name = fmt::format("{:#x}", result.address);
    if (!result.first_use.empty()) {
      result.name += fmt::format(" (first used in {})", mw::describe(*result.first_use.front()));
    }
  }
  return named;
}

Stack Describer::stack(Ref stack) {
  const bool is_known =
      stack != 0 && (profile_.stacks.contains(stack) || read_profile().stacks.contains(stack));
  return is_known ? names_.stack(stack) : Stack{};
}

bool Describer::has_module(Ref module) {
  return module != 0 && (profile_.first_of_module.contains(module) ||
                         read_profile().first_of_module.contains(module));
}

// Processes may be adding to the file. An entry can then be read whole, and one that it refers to
// in part. That one is whole by the next reading.
const profile::Profile& Describer::read_profile() {
  constexpr int kMostReadings = 100;
  for (int reading = 1;; ++reading) {
    try {
      return profile_ = recording_.read();
    } catch (const profile::Refusal& refusal) {
      if (reading == kMostReadings) {
        fail("the program has damaged the file of its stacks, which {}", refusal.what());
      }
    }
  }
}

}  // namespace mw::checker
