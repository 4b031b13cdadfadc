"""Mistakes that someone could well make in the runtime, each as one replacement of text."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    scenarios: str  # How the names of the explorer's scenarios that should catch it begin.
    file: str
    right: str
    wrong: str


# Headers come last, since each of them costs a whole build.
FAULTS = [
    Fault(
        "barrier-missing-from-handshake",
        "monitor",
        "futex/safepoint.cpp",
        "if (!fence_all_threads()) {\n    outwait_stores([&]",
        "if (!handshakes_are_cheap()) {\n    outwait_stores([&]",
    ),
    Fault(
        "barrier-missing-before-reader-scan",
        "rwlock",
        "lib/bias/bias.cpp",
        "handshake_with_all();",
        "",
    ),
    Fault(
        "revoker-does-not-end-epoch",
        "monitor",
        "lib/bias/bias.cpp",
        "Token(owner.id, epoch + 1)",
        "Token(owner.id, epoch)",
    ),
    Fault(
        "revoker-ignores-leaving-owner",
        "monitor",
        "lib/monitor/revocation.cpp",
        "&& !owner->has_vanished()",
        "&& owner->has_vanished()",
    ),
    Fault(
        "revoker-skips-current-epoch",
        "monitor",
        "lib/bias/bias.cpp",
        "epoch < shared(owner.fenced)",
        "epoch <= shared(owner.fenced)",
    ),
    Fault(
        "owner-ignores-revokers-grant",
        "monitor",
        "lib/monitor/entry.cpp",
        "if (was_granted(self, mark)) {",
        "if (!mark.is_inflated() && was_granted(self, mark)) {",
    ),
    Fault(
        "wake-up-dropped-when-release-fails",
        "monitor",
        "lib/monitor/inflation.cpp",
        "const bool responds = next.wake();",
        "const bool responds = next.kind != Successor::Kind::heir || next.wake();",
    ),
    Fault(
        "wake-up-dropped-by-time-out",
        "monitor",
        "lib/monitor/entrant.cpp",
        "if (mark.is_vacant() && take_vacant(mark)) {",
        "if (mark.is_vacant()) {\n      return false;\n    }\n    if (take(mark)) {",
    ),
    Fault(
        "monitor-ignores-veto",
        "monitor_taken",
        "lib/bias/bias.cpp",
        "shared(vetoes_on(lock)).load() <= 0",
        "(shared(vetoes_on(lock)).load() <= 0 || true)",
    ),
    Fault(
        "mutex-revoker-ignores-window",
        "mutex",
        "lib/mutex/bias.cpp",
        "&& !favoured->has_gone()",
        "&& favoured->has_gone()",
    ),
    Fault(
        "mutex-sleeper-takes-it-as-held",
        "mutex",
        "lib/mutex/contender.cpp",
        "answers_for_sleepers_ ? MutexWord::kContended : MutexWord::kHeld",
        "MutexWord::kHeld",
    ),
    Fault(
        "mutex-wake-up-only-as-steered",
        "mutex",
        "lib/mutex/release.cpp",
        "if (steered || futex::wake(futex_word()) || called_up)",
        "if (steered || (advice.waiter == nullptr && futex::wake(futex_word())) || called_up)",
    ),
    Fault(
        "mutex-grant-overwrites-contended",
        "mutex",
        "lib/mutex/bias.cpp",
        "if (!change(held(), idle())) {",
        "if (!change(load(), idle())) {",
    ),
    Fault(
        "wake-up-dropped-by-interrupt",
        "monitor",
        "lib/monitor/wait_set.cpp",
        "if (in_time && !is_interrupted(self)) {",
        "if (in_time && !(waiter.parker.has_permit() && is_interrupted(self))) {",
    ),
    Fault(
        "wake-up-dropped-by-cancellation",
        "cancellation",
        "lib/condition/condition.cpp",
        "dismiss_waiters_on(&condition_);",
        "dismiss_waiters_on(this);",
    ),
    Fault(
        "wake-up-dropped-by-writers-time-out",
        "rwlock",
        "lib/rwlock/waiting.cpp",
        "futex::wake(futex_word(), futex::kEveryone, RwWord::kWritersSleep);",
        "",
    ),
    Fault(
        "signal-reported-as-time-out",
        "condition",
        "lib/condition/condition.cpp",
        "return leave() || in_time;",
        "leave();\n    return in_time;",
    ),
    Fault(
        "signal-does-not-release",
        "condition",
        "lib/condition/condition.cpp",
        "become(WaiterState::signalled, kRelease)",
        "become(WaiterState::signalled, kRelaxed)",
    ),
    Fault(
        "late-access-to-mutex",
        "mutex",
        "lib/mutex/release.cpp",
        "  wake(next);",
        "  if (load().lock != MutexWord::kContended) {\n    wake(next);\n  }",
    ),
    Fault(
        "late-access-to-condition",
        "condition",
        "lib/condition/condition.cpp",
        "waiter = next;\n  }\n",
        "waiter = next;\n  }\n  if (all) {\n    drain();\n  }\n",
    ),
    Fault(
        "entrant-queues-on-reused-monitor",
        "monitor",
        "lib/monitor/entrant.cpp",
        "if (!lock_.load().names_monitor(monitor.handle)) {",
        "if (!mark.names_monitor(monitor.handle)) {",
    ),
    Fault(
        "deflation-overwrites-cxq",
        "monitor",
        "lib/queue/object_monitor.cpp",
        "cas(cxq_, empty, with_head(empty, kClosed))",
        "(shared(cxq_).store(with_head(empty, kClosed)), true)",
    ),
    Fault(
        "biased-exit-is-not-announced",
        "monitor",
        "lib/include/markword/internal/fast_path.h",
        "(uintptr_t)word | MW_INTERNAL_LEAVING",
        "(uintptr_t)word",
    ),
]
