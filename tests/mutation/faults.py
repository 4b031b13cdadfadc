"""Mistakes that someone could well make in the runtime. audit_orderings.py has those of ordering.

Each replaces one expression, or else whole statements that declare nothing for later use.
"""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    scenarios: str  # How the names of the explorer's scenarios that should catch it begin.
    file: str
    right: str
    wrong: str


def faults_in(file: str, scenarios: str, **faults: tuple[str, str]) -> list[Fault]:
    return [Fault(name.replace("_", "-"), scenarios, file, *it) for name, it in faults.items()]


FAULTS = [
    *faults_in(
        "futex/safepoint.cpp",
        "monitor",
        barrier_missing_from_handshake=(
            "return fence_all_threads() ? std::optional(Handshake::by_fence) : std::nullopt;",
            "return Handshake::by_fence;",
        ),
    ),
    *faults_in(
        "lib/bias/bias.cpp",
        "rwlock",
        barrier_missing_before_reader_scan=("!fence_all_threads()", "false"),
    ),
    *faults_in(
        "lib/bias/bias.cpp",
        "monitor",
        revoker_does_not_end_epoch=("Token(owner.id, epoch + 1)", "Token(owner.id, epoch)"),
        revoker_trusts_epoch_before_its_handshake=(
            "epoch < shared(owner.fenced).load()",
            "epoch < owner.bias().epoch()",
        ),
        grant_ignores_veto=("shared(vetoes_on(lock)).load() <= 0", "true"),
    ),
    *faults_in(
        "lib/include/markword/internal/fast_path.h",
        "monitor",
        biased_exit_is_not_announced=(
            "MW_INTERNAL_ADDRESS(word) | MW_INTERNAL_LEAVING",
            "MW_INTERNAL_ADDRESS(word)",
        ),
        biased_exit_releases_before_comparing=(
            "MW_INTERNAL_ADDRESS(word) | MW_INTERNAL_LEAVING",
            "(uintptr_t)0",
        ),
        token_loaded_before_publishing=(
            "MW_INTERNAL_STORE(record->object, object, __ATOMIC_RELAXED);",
            """*token = MW_INTERNAL_LOAD(self->token, __ATOMIC_RELAXED);
            MW_INTERNAL_STORE(record->object, object, __ATOMIC_RELAXED);
            return MW_INTERNAL_LOAD(*word, __ATOMIC_RELAXED);""",
        ),
    ),
    *faults_in(
        "lib/monitor/revocation.cpp",
        "monitor",
        revoker_ignores_leaving_owner=("note.leaving", "false"),
    ),
    *faults_in(
        "lib/monitor/entry.cpp",
        "monitor",
        owner_ignores_revokers_grant=("was_granted(self, mark)", "false"),
    ),
    *faults_in(
        "lib/monitor/object_table.cpp",
        "address",
        claim_ignores_rivals=("outlasts_rivals(*entry, object)", "true"),
        rival_claim_is_not_doomed=("cas(entry->state, state, state | kDoomed)", "true"),
        held_entry_is_claimed=("is_idle(Lock{&entry.word})", "true"),
        attachment_is_not_counted_as_use=(
            "cas(entry->state, state, state + kOneUse + 1)",
            "cas(entry->state, state, state + 1)",
        ),
    ),
    *faults_in(
        "lib/monitor/idle.cpp",
        "forward",
        collector_takes_rival_for_user=("!is_being_vacated(mark)", "true"),
        forward_does_not_revoke=("t_self == nullptr || t_self->id != mark.thread()", "false"),
        forward_reads_hash_without_choosing=(
            "identity_hash(current_thread(), lock)",
            "ObjectMonitor::hash_in(monitor_of(mark).load_identity())",
        ),
    ),
    *faults_in(
        "lib/monitor/entrant.cpp",
        "forward",
        entrant_waits_for_marked_word=("lock_.load().is_marked()", "false"),
        spinner_writes_in_marked_word=(
            "mark.with_spin_debt(debt)",
            "MarkWord(mark.bits() ^ 1).with_spin_debt(debt).become(mark)",
        ),
    ),
    *faults_in(
        "lib/monitor/idle.cpp",
        "move_races",
        move_overwrites_its_target=(
            "vacate(to, MarkWord(header), nullptr) != 0",
            "(shared(*to.word).store(header), false)",
        ),
    ),
    *faults_in(
        "lib/monitor/snapshot.cpp",
        "snapshot",
        snapshot_of_reused_monitor=("!mark.names_monitor(monitor.handle)", "false"),
    ),
    *faults_in(
        "lib/monitor/entrant.cpp",
        "monitor",
        entrant_queues_on_reused_monitor=("!lock_.load().names_monitor(monitor.handle)", "false"),
        successor_enters_quietly=(
            "mark.needs_attention() || waiter_ != nullptr",
            "mark.needs_attention()",
        ),
        entrant_times_out_quietly=("return ask_for_exit();", "return false;"),
        grant_taken_without_queue_lock=(
            "waiter_ != nullptr && waiter_->load_state() == WaiterState::granted",
            "({ if (waiter_ != nullptr && waiter_->load_state() == WaiterState::granted) {"
            "monitor_->remove_entrant(*waiter_);"
            "give_back_waiter(self_, *std::exchange(waiter_, nullptr)); return true; } false; })",
        ),
    ),
    *faults_in(
        "lib/monitor/inflation.cpp",
        "monitor",
        wake_up_dropped_when_release_fails=(
            "reserves |= next.reserves;",
            """reserves |= next.reserves;
            if (next.kind == Successor::Kind::thread && lock.load() != mark) { continue; }""",
        ),
        exit_releases_despite_attention=(
            "release(self, lock, mark, vacant)",
            "release(self, lock, lock.load(), vacant)",
        ),
        exit_clears_attention_after_looking=(
            "monitor.note_whether_wanted();",
            "monitor.note_whether_wanted(); mark = clear_attention(lock);",
        ),
        exit_touches_released_monitor=(
            "wake_until_one_responds(monitor, visit, next);",
            "wake_until_one_responds(monitor, visit, next); static_cast<void>(lock.load());",
        ),
        exit_searches_any_opening=("!ObjectMonitor::is_same_opening(cxq, visit.cxq)", "false"),
        exit_wakes_only_one=("!next.wake()", "(static_cast<void>(next.wake()), false)"),
        exit_relies_on_successor_that_was_not_asleep=("monitor.stop_relying_on(next.waiter);", ""),
        exit_relies_on_heir_that_was_not_asleep=("monitor.stop_relying_on(not_asleep);", ""),
    ),
    *faults_in(
        "lib/queue/interrupt.cpp",
        "monitor",
        wake_up_dropped_by_interrupt=(
            "in_time && !is_called_away(self)",
            "in_time && !(waiter.parker.has_permit() && is_called_away(self))",
        ),
    ),
    *faults_in(
        "lib/queue/interrupt.cpp",
        "await",
        stop_is_not_seen=(
            "ThreadRecord::kInterrupted | ThreadRecord::kStopped",
            "ThreadRecord::kInterrupted",
        ),
        waiter_is_not_named=("shared(self.interruptible).store(waiter.handle);", ""),
    ),
    *faults_in(
        "lib/monitor/awaiters.cpp",
        "await",
        awaiters_wake_each_other=("tenure == Tenure::may_have_changed_things", "true"),
        awaiter_rejoins_at_the_back=("tenure == Tenure::woken_in_vain", "false"),
        search_resumes_at_awaiter_that_left=("awaiters.untested == &awaiter", "false"),
        release_relies_on_frozen_awaiter=(
            "unpark(awaiter->waiter)",
            "unpark(awaiter->waiter), true",
        ),
    ),
    *faults_in(
        "lib/monitor/inflated_path.hpp",
        "await",
        quick_exit_ignores_awaiters=("owned.is_awaited()", "false"),
    ),
    *faults_in(
        "lib/monitor/wait_set.cpp",
        "await",
        wait_ignores_awaiters=("wake_awaiter(self, lock, tenure);", ""),
        yield_ignores_awaiters=("wake_awaiter(self, lock);", ""),
    ),
    *faults_in(
        "lib/queue/object_monitor.cpp",
        "monitor",
        openings_are_not_counted=("Cxq{1} << 32", "Cxq{0}"),
        exit_relies_on_parked_successor=("successor_->load_state() == WaiterState::woken", "true"),
        deflation_overwrites_cxq=(
            "cas(cxq_, empty, with_head(empty, kClosed))",
            "shared(cxq_).store(with_head(empty, kClosed)), true",
        ),
    ),
    *faults_in(
        "lib/queue/object_monitor.cpp",
        "fork",
        child_keeps_parents_queues=("      reopen();", ""),
    ),
    *faults_in(
        "futex/queue_lock.cpp",
        "fork",
        child_waits_for_parents_queue_lock=("fork_generation() << 1", "2U"),
    ),
    *faults_in(
        "lib/mutex/mutex.hpp",
        "mutex",
        mutex_entered_without_idle_mark=(
            "shared(word_).load(kRelaxed) != idle().bits()",
            "static_cast<uint32_t>(shared(word_).load(kRelaxed)) != 0",
        ),
        mutex_idles_without_mark=("shared(idle_mark_).load(kRelaxed)", "0U"),
        mutex_token_loaded_before_announcing=(
            "shared(self->window).store(untagged(this), kRelaxed);",
            """const bool good = shared(bias_).load(kRelaxed) == token_for(*self);
            shared(self->window).store(untagged(this), kRelaxed);
            const bool moved = good && move();
            shared(self->window).store(0, kRelease);
            return moved;""",
        ),
        plain_release_does_not_look_back=("period.has_changed()", "false"),
        mutex_token_releases_anothers_hold=(
            "owner() != *caller.tid",
            "checks && owner() != *caller.tid",
        ),
    ),
    *faults_in(
        "lib/mutex/bias.cpp",
        "mutex",
        mutex_revoker_ignores_window=("shared(favoured->window).load() == untagged(this)", "false"),
        mutex_revoker_skips_handshake=("end_biases(*favoured, token, this, LockType::mutex);", ""),
        mutex_owner_keeps_stale_token=(
            "veto.raise();",
            "if (Token(bias ^ untagged(this)).thread() == self.id) { return true; } veto.raise();",
        ),
        mutex_grant_overwrites_contended=("change(held(), idle())", "change(load(), idle())"),
        mutex_reuses_idle_mark=("std::max(idle().count + 2, 2U)", "2U"),
        mutex_idles_before_storing_token=(
            "is_token(streak) || !cas(bias_, streak, token)",
            "({ shared(idle_mark_).store(idle().count + 2, kRelaxed);"
            "if (change(held(), idle())) { cas(bias_, streak, token); return true; } true; })",
        ),
        plain_releases_go_on_after_sharing=("ReleasePeriod(this).forbid();", ""),
        mutex_biased_after_sharing=("shared(shared_with_glibc_).load(kRelaxed)", "false"),
        mutex_shared_with_its_bias=("!end_bias(current_or_stand_in(), veto)", "false"),
    ),
    *faults_in(
        "lib/mutex/bias.cpp",
        "fork",
        mutex_revoker_waits_for_vanished_window=("!favoured->has_gone()", "true"),
    ),
    *faults_in(
        "lib/mutex/contender.cpp",
        "mutex",
        mutex_sleeper_takes_it_as_held=(
            "answers_for_sleepers_ ? MutexWord::kContended : MutexWord::kHeld",
            "MutexWord::kHeld",
        ),
        mutex_sleeper_ignores_token=(
            "    if (mutex_.has_token()) {\n      return false;\n    }",
            "",
        ),
        mutex_sleeper_ignores_plain_releases=(
            "ReleasePeriod(&mutex_).end(fence_everyone)",
            "true",
        ),
        mutex_bias_ended_before_loading_word=(
            "mutex_.change(word, {lock, mutex_.held().count})",
            "({ const MutexWord now = mutex_.load();"
            "now.lock == MutexWord::kFree && mutex_.change(now, {lock, mutex_.held().count}); })",
        ),
        mutex_times_out_quietly=("mutex_.wake(others ? mutex_.advice() : WakeAdvice{});", ""),
        mutex_left_contended_under_token=("    withdraw_request_under_token();", ""),
        mutex_reservation_never_ends=(
            "policy::honours_reservation(free.reserved_for(rough_now()), /*for_request=*/false)",
            "true",
        ),
    ),
    *faults_in(
        "lib/bias/plain_release.cpp",
        "mutex",
        plain_releases_end_without_barrier=("fence_everyone();", ""),
        sleeper_trusts_unfenced_period=("(seen_ & kUnfenced) == 0", "!is_on()"),
    ),
    *faults_in(
        "lib/bias/bias.cpp",
        "",
        plain_releases_outlast_all_biases=("ReleasePeriod::forbid_all();", ""),
    ),
    *faults_in(
        "lib/mutex/release.cpp",
        "mutex",
        mutex_wake_up_only_as_steered=(
            "futex::wake(futex_word())",
            "advice.waiter == nullptr && futex::wake(futex_word())",
        ),
        late_access_to_mutex=("  wake(next);", "static_cast<void>(load()); wake(next);"),
    ),
    *faults_in(
        "lib/condition/condition.cpp",
        "cancellation",
        wake_up_dropped_by_cancellation=("dismiss_waiters_on(&condition_);", ""),
        cancelled_waiter_signals_again=(
            "dismiss_waiters_on(&condition_);",
            "condition_.wake(false);",
        ),
    ),
    *faults_in(
        "lib/condition/condition.cpp",
        "condition",
        signal_reported_as_time_out=("return leave() || in_time;", "leave(); return in_time;"),
        signal_picks_leaving_waiter=(
            "waiter.change(WaiterState::on_condition, WaiterState::chosen)",
            "shared(waiter.state).store(WaiterState::chosen), true",
        ),
        waiter_leaves_while_chosen=("waiter_.parker.park({});", "break;"),
        waiter_joins_after_releasing_mutex=(
            "wait.join()",
            "mutex.release(mutex.mutex), ({ if (wait.join()) {"
            "return finish_wait(mutex, wait.await(deadline)); } false; })",
        ),
        late_access_to_condition=(
            "waiter = next;",
            "static_cast<void>(WaitSet(*this)->empty()); waiter = next;",
        ),
        destroy_does_not_drain=("!WaitSet(*this)->empty()", "false"),
    ),
    *faults_in(
        "lib/condition/condition.cpp",
        "fork",
        child_signals_parents_waiter=("waiter->fork_generation == fork_generation()", "true"),
    ),
    *faults_in(
        "lib/rwlock/waiting.cpp",
        "rwlock",
        wake_up_dropped_by_writers_time_out=(
            "futex::wake(futex_word(), last ? futex::kEveryone : 1, RwWord::kWritersSleep);",
            "",
        ),
        time_out_leaves_the_word_unchanged=(
            "word.without(claim | hint | RwWord::kWritersSleep)",
            "(last ? word.without(claim | hint | RwWord::kWritersSleep) : word)",
        ),
    ),
    *faults_in(
        "lib/rwlock/waiting.cpp",
        "rwlock_taken_in_turns",
        readers_sleep_through_their_turn=("takes_turns() && from.has(RwWord::kWriter)", "false"),
    ),
    *faults_in(
        "lib/rwlock/waiting.cpp",
        "rwlock_late_writer",
        late_writer_loses_its_flag=("shared(lock_.waiting_writers_).load() == 0", "true"),
    ),
    *faults_in(
        "lib/rwlock/owned_rwlock.cpp",
        "rwlock_passes_a_frozen_first_caller",
        first_caller_holds_others_up=("seen == 0", "false"),
    ),
    *faults_in(
        "lib/rwlock/rwlock.hpp",
        "rwlock",
        reader_leaves_without_waking=(
            "seen.is_plain() && seen.readers() > 0",
            "seen.readers() > 0",
        ),
    ),
    *faults_in(
        "lib/rwlock/owned_rwlock.cpp",
        "rwlock_taken_in_turns",
        nested_read_waits_for_writer=("reads || holds.unlisted != 0", "false"),
    ),
    *faults_in(
        "lib/rwlock/owned_rwlock.cpp",
        "fork_with_a_linked_rwlock",
        child_keeps_parents_waiters=("core_.forget_waiters();", ""),
    ),
    *faults_in(
        "lib/rwlock/read_bias.cpp",
        "rwlock",
        reader_leaves_without_a_second_look=(
            "published_among(enrolled, word).value_or(0) == 0",
            "false",
        ),
        writer_woken_with_the_word_unchanged=(
            "word.plus_readers(-1).without(RwWord::kWriterHasLooked)",
            "word.plus_readers(-1)",
        ),
    ),
    *faults_in(
        "lib/uring/loop.cpp",
        "ring",
        loop_takes_permit_after_looking=(
            "parker_.take_permit();\n  collect_arrivals();",
            "collect_arrivals(); parker_.take_permit();",
        ),
        waker_does_not_hold_loop=(
            "parker_.wake();\n  drop_reference();",
            "drop_reference(); parker_.wake();",
        ),
        withdrawn_wait_swallows_notify=("notify(request.lock, /*all=*/false);", ""),
    ),
]
