// What monitors, mutexes and read-write locks share about bias: when one may be granted, and how
// another thread ends it.
#pragma once

#include "lib/base/private_export.hpp"
#include "lib/observe/events.hpp"

namespace mw {

// Whether the caller, which has earned it, may bias this lock with this token of its own. Policy
// has a say, but not the last.
bool may_bias(Token token, const void* lock, bool first_use);

// Runs the handshake with every thread. If the kernel refuses, every bias ends instead.
void fence_everyone();

// The same, for a lock whose bias belongs to no one of them.
void fence_readers(const void* lock);

// The thread that a token names. Null if there is none, as when a lock's bytes came from elsewhere.
ThreadRecord* favoured_by(Token token);

// Ends all the owner's biases that have this token or an older one, so that handing over a million
// locks costs few handshakes. Afterwards its record tells the truth about each. False if that had
// been done already.
bool end_biases(ThreadRecord& owner, Token token, const void* lock, LockType type);

// Ends every bias in the process, with one handshake and for good. Locks go on bearing them, and
// lose them as they are used, with no further handshake.
void end_all_biases() MW_PRIVATE_EXPORT("end_all_biases");
bool all_biases_have_ended();

// Keeps every thread from entering by a bias that it has now. It does not wait for any to notice.
void withdraw_all_tokens() MW_PRIVATE_EXPORT("withdraw_all_tokens");

// Once raised, keeps a lock from being biased anew. Without it a busy owner could answer every
// revocation with another bias. With it, only a grant that has passed its check can still come.
class BiasVeto {
 public:
  explicit BiasVeto(const void* lock) : lock_(lock) {}
  ~BiasVeto() { withdraw(); }
  BiasVeto(const BiasVeto&) = delete;
  BiasVeto& operator=(const BiasVeto&) = delete;

  void raise();
  void withdraw();

 private:
  const void* lock_;
  bool raised_ = false;
};

// For a forked child, where the threads that raised them are gone.
void forget_bias_vetoes();

}  // namespace mw
