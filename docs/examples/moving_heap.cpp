// A small copying heap, as a language runtime would have. The eight-byte header of each object is
// its lock, its condition, its identity hash, its age and, once it has moved, its new address.
#include <array>
#include <atomic>
#include <cstdio>
#include <list>
#include <markword/markword.hpp>
#include <set>
#include <shared_mutex>
#include <thread>

namespace {

struct Object {
  markword::Monitor header;
  Object* next = nullptr;
  std::uint32_t value = 0;
};

struct Space {
  std::array<Object, 256> objects;
  std::atomic<std::size_t> used = 0;

  Object* allocate() { return &objects.at(used++); }
};

// All that the program's threads can reach.
Object* mailbox;  // Its `next` is a stack of messages, and its `value` their number.
Object* newest;   // The message that was sent last.
Object* veteran;

// A thread runs with `world` shared, and the collector stops them all by taking it.
std::shared_mutex world;
std::list<Space> spaces(1);  // The first is the current one. The others have pinned objects.

// A thread that is about to block may have left no trace in the header yet. So, as on a Java
// thread's stack, the collector is told which object that is.
std::array<Object*, 2> blocked_on;

template <class Call>
void block(int thread, Object* object, Call call) {
  blocked_on.at(thread) = object;
  world.unlock_shared();
  call(object->header);
  world.lock_shared();
  blocked_on.at(thread) = nullptr;
}

class Collection {
 public:
  // Two threads trace, and race for the objects that both can reach.
  void run() {
    std::thread helper([this] { trace(&newest); });
    trace(&mailbox);
    trace(&veteran);
    helper.join();
    spaces.remove_if([this](Space& space) { return &space != &to_ && !has_pinned_object(space); });
  }

 private:
  void trace(Object** slot) {
    while (*slot != nullptr && evacuate(*slot)) {
      slot = &(*slot)->next;
    }
  }

  // Updates a reference. True for the one thread that has to trace the object's fields.
  bool evacuate(Object*& reference) {
    Object* old = reference;
    Object* copy = to_.allocate();
    if (old != blocked_on[0] && old != blocked_on[1]) {
      reference = reinterpret_cast<Object*>(&old->header.forward(copy->header));
    }
    if (reference == old) {  // Its monitor is in use.
      return pinned_->insert(old).second;
    }
    if (reference != copy) {  // The other thread has won.
      return false;
    }
    copy->next = old->next;
    copy->value = old->value;
    copy->header.set_age(std::min<unsigned>(copy->header.age() + 1, MW_MAX_AGE));
    return true;
  }

  bool has_pinned_object(Space& space) {
    const auto pinned = pinned_.lock();
    const auto first = pinned->lower_bound(&space.objects.front());
    return first != pinned->end() && *first <= &space.objects.back();
  }

  Space& to_ = spaces.emplace_front();
  markword::Synchronized<std::set<Object*>> pinned_;
};

void collect() {
  world.unlock_shared();
  {
    const std::scoped_lock stopped(world);
    Collection().run();
  }
  world.lock_shared();
}

// Any pointer that is not a root is stale afterwards, unless its object is locked.
Object* allocate() {
  if (spaces.front().used > 200) {
    collect();
  }
  return spaces.front().allocate();
}

// synchronized (mailbox) { while (!ready()) mailbox.wait(); body(); mailbox.notifyAll(); }
template <class Ready, class Body>
void with_mailbox(int thread, Ready ready, Body body) {
  block(thread, mailbox, [](markword::Monitor& header) { header.lock(); });
  const std::scoped_lock lock(std::adopt_lock, mailbox->header);
  while (!ready()) {
    block(thread, mailbox, [](markword::Monitor& header) { header.wait(); });
  }
  body();
  mailbox->header.notify_all();
}

constexpr int kMessages = 10000;

// Each message carries its own hash, for the consumer to compare wherever it is by then.
void produce() {
  for (int sent = 0; sent < kMessages; ++sent) {
    Object* message = allocate();
    message->value = message->header.hash();
    newest = message;
    with_mailbox(
        0, [] { return mailbox->value < 50; },
        [] {
          newest->next = std::exchange(mailbox->next, newest);
          ++mailbox->value;
        });
  }
}

void consume() {
  const std::shared_lock running(world);
  int intact = 0;
  for (int received = 0; received < kMessages;) {
    with_mailbox(
        1, [] { return mailbox->value > 0; },
        [&] {
          for (; mailbox->value > 0; --mailbox->value, ++received) {
            Object* message = std::exchange(mailbox->next, mailbox->next->next);
            intact += message->value == message->header.hash() ? 1 : 0;
            message->next = nullptr;
          }
        });
  }
  std::printf("messages with the same hash: %d\n", intact);
}

}  // namespace

int main() {
  const std::shared_lock running(world);
  mailbox = allocate();
  veteran = allocate();
  const std::uint32_t hash = veteran->header.hash();

  std::thread consumer(consume);
  produce();
  consumer.join();
  std::printf("veteran: age %u, %s hash\n", veteran->header.age(),
              veteran->header.hash() == hash ? "same" : "another");

  const Object* before = veteran;
  block(0, veteran, [](markword::Monitor& header) { header.lock(); });
  collect();
  std::printf("while locked: %s\n", veteran == before ? "pinned" : "moved");
  veteran->header.unlock();
  collect();
  std::printf("afterwards: %s\n", veteran == before ? "pinned" : "moved");
}
