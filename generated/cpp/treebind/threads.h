// Lets the library's threads call Python while a call waits for them. src/threads.ipp has the rules.
#pragma once

#include <atomic>

#include "common.h"

namespace TREEBIND_NAMESPACE {
namespace threads {

// The callbacks that C++ holds, and the calls that run without the GIL for their sake. At zero, nothing here acts.
inline std::atomic<std::size_t> live{0};

TREEBIND_INLINE bool are_possible() { return !TREEBIND_LIKELY(!live.load(std::memory_order_relaxed)); }

// The calls that run without the GIL, and the threads that wait for them. At zero, whoever asks has the GIL.
inline std::atomic<std::size_t> underway{0};

TREEBIND_INLINE bool are_underway() { return !TREEBIND_LIKELY(!underway.load(std::memory_order_relaxed)); }

// Said by a module whose library takes callbacks, and does not use Python itself.
void allow_waiting();

// The first argument of the call that is starting. It is only ever compared.
inline const void* subject = nullptr;

// Returns once no other thread is in the way of a call on `object`.
void wait_for_turn(const void* object);

TREEBIND_INLINE void start_call(const void* object) {
  if (are_underway()) wait_for_turn(object);
  subject = object;
}

enum class Kind : std::uint8_t { kCall, kNoexcept, kDestructor };

// What is known of a call's waiting. The last two give up the GIL even if no callback is alive.
enum class Waits : std::uint8_t {
  kPerhaps,
  // It is named like an event loop.
  kForEvents,
  // For a thread or a future of its object, which another Python thread may have to stop or fulfil.
  kForWork,
  // On a condition, so the object has a lock of its own.
  kForOthers,
};

struct Turn;
// Null if none is needed. It is not inline, since the test for that is slow to compile in every binding.
Turn* take_turn(Kind kind, Waits waits);
void finish_turn() noexcept;
void drop_turn(Turn* turn) noexcept;

// A stay in Python, of any thread.
struct Visit {
  PyGILState_STATE gil;
  bool is_foreign;
};

// Takes the GIL. False once Python is exiting.
bool enter(Visit& visit) noexcept;
void leave(const Visit& visit) noexcept;

class Visitor {
 public:
  Visitor() : has_entered_(enter(visit_)) {}
  Visitor(const Visitor&) = delete;
  ~Visitor() {
    if (has_entered_) leave(visit_);
  }
  explicit operator bool() const { return has_entered_; }

 private:
  Visit visit_;
  bool has_entered_;
};

}  // namespace threads

// While this lives and a callback does, the thread has its turn in the library instead of the GIL.
class MayWait {
 public:
  TREEBIND_INLINE explicit MayWait(threads::Kind kind = threads::Kind::kCall,
                                   threads::Waits waits = threads::Waits::kPerhaps)
      : turn_(threads::take_turn(kind, waits)) {}
  MayWait(const MayWait&) = delete;
  TREEBIND_INLINE ~MayWait() { threads::drop_turn(turn_); }

 private:
  threads::Turn* turn_;
};

// Takes the GIL back before a `MayWait` of the same expression dies, so that the value can be converted.
template <class T>
TREEBIND_INLINE T&& waited(T&& value) {
  if (threads::are_underway()) threads::finish_turn();
  return static_cast<T&&>(value);
}

}  // namespace TREEBIND_NAMESPACE
