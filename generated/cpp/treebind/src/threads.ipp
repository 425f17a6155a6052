// Who may be in the library while calls run without the GIL, and what happens to threads at exit.
//
// A call that gives up the GIL has a *turn*, which keeps other Python threads out of the library as the GIL would. As
// with the GIL, they get in while it runs a callback. A call may be waiting for the very thread that it keeps out, and
// nothing shows that, so some waits end once the turn is old: see `is_in_the_way`. The GIL guards all the lists.
#include "treebind/threads.h"

#include <pthread.h>
#include <time.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "calling_back.h"
#include "internal.h"

namespace TREEBIND_NAMESPACE {
namespace threads {

#ifdef CLOCK_MONOTONIC_COARSE
// Every turn reads it, and none needs it finer than a few milliseconds.
struct Clock {
  using time_point = std::chrono::nanoseconds;
  static time_point now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return std::chrono::seconds(time.tv_sec) + time_point(time.tv_nsec);
  }
};
#else
using Clock = std::chrono::steady_clock;
#endif

struct Turn {
  Kind kind;
  Waits waits;
  // The code that took it.
  const void* site;
  const void* object;
  unsigned long thread;
  bool is_foreign;
  Clock::time_point since;
  std::size_t visits_before;
  // The frame that took it lies just above this.
  const void* stack;
  Turn* outer;
  PyThreadState* released = nullptr;
  int callbacks = 0;
  bool is_over = false;
  // Since when its thread has hardly run, and how long it had run by then.
  Clock::time_point quiet_since{};
  std::chrono::nanoseconds worked{-1};
  bool has_slept = false;
  Running call{object};
};

namespace {

constexpr std::chrono::milliseconds kPatienceOfCallbacks{100}, kPatienceOfPython{1000}, kPatienceAtExit{2000};
constexpr std::chrono::milliseconds kLeastSleep{200}, kLeastSleepForWork{40}, kMostWorkInSleep{2};

struct Waiter {
  const void* object;
  unsigned long thread;
  bool is_foreign;
  const void* site;
  PyThread_type_lock bell = nullptr;
  bool is_called = false;
};

struct Lists {
  std::vector<Turn*> turns;
  std::vector<Waiter*> waiters;
};

Lists& lists() {
  static auto* all = new Lists;
  return *all;
}

// After a change to the lists.
void recount() { underway.store(lists().turns.size() + lists().waiters.size(), std::memory_order_relaxed); }

bool is_waiting_allowed = false;
std::atomic<bool> is_exiting{false};
// Of threads that Python did not start: how many are in Python, and how often one has been.
std::atomic<std::size_t> visitors{0}, visits{0};
thread_local bool is_visitor = false;
thread_local Turn* current = nullptr;

// Python ends other threads at exit by unwinding them, which no destructor or `noexcept` frame survives.
template <class Call>
TREEBIND_NOINLINE auto unless_ended(Call call) {
  try {
    return call();
#if defined(__GLIBCXX__)
  } catch (abi::__forced_unwind&) {
    stay_for_ever();
#endif
  } catch (...) {
    throw;
  }
}

void take_gil(PyThreadState* state) {
  unless_ended([&] { PyEval_RestoreThread(state); });
}

void nap() {
  PyThreadState* state = PyEval_SaveThread();
  std::this_thread::sleep_for(std::chrono::microseconds(50));
  take_gil(state);
}

std::chrono::nanoseconds time_worked([[maybe_unused]] unsigned long thread) {
  timespec time{};
#if defined(__linux__)
  clockid_t clock;
  if (pthread_getcpuclockid(pthread_t(thread), &clock) == 0) clock_gettime(clock, &time);
#endif
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Whether its thread waits rather than works. An event loop that has been seen to is taken to go on so.
bool is_asleep(Turn& turn) {
  if (turn.has_slept && turn.waits == Waits::kForEvents) return true;
  const std::chrono::nanoseconds worked = time_worked(turn.thread);
  if (turn.worked.count() < 0 || worked - turn.worked > kMostWorkInSleep) turn.worked = worked, turn.quiet_since = Clock::now();
  return turn.has_slept = Clock::now() - turn.quiet_since >= (turn.waits == Waits::kForWork ? kLeastSleepForWork : kLeastSleep);
}

bool is_in_the_way(Turn& turn, const Waiter& waiter) {
  if (turn.thread == waiter.thread || is_exiting || turn.waits == Waits::kForOthers) return false;
  const bool is_same = waiter.object && waiter.object == turn.object;
  const bool is_young = Clock::now() - turn.since < (waiter.is_foreign ? kPatienceOfCallbacks : kPatienceOfPython);
  // A thread is joined only once.
  if (turn.waits == Waits::kForWork && waiter.site == turn.site && is_same && !turn.callbacks) return true;
  if (turn.waits != Waits::kPerhaps && !turn.callbacks && is_asleep(turn)) return false;
  // An old one is an event loop, which another thread must be able to stop.
  if (turn.callbacks) return is_same && is_young;
  if (turn.is_foreign) return is_young;
  if (waiter.is_foreign) return is_same && is_young;
  // A callback that the turn waits for may have asked this thread for something, and one that sleeps may need waking.
  return is_same || is_young || (!visitors && visits == turn.visits_before && !is_asleep(turn));
}

bool must_wait(const Waiter& waiter) {
  const std::vector<Turn*>& turns = lists().turns;
  return std::any_of(turns.begin(), turns.end(), [&](Turn* turn) { return is_in_the_way(*turn, waiter); });
}

TREEBIND_NOINLINE void call_waiters() {
  for (Waiter* waiter : lists().waiters) {
    if (waiter->is_called || must_wait(*waiter)) continue;
    waiter->is_called = true;
    PyThread_release_lock(waiter->bell);
  }
}

// Without this, a thread that calls in a loop would have its next turn before any waiter had the GIL.
TREEBIND_NOINLINE void give_way() {
  const std::vector<Waiter*>& waiters = lists().waiters;
  while (!is_exiting && std::any_of(waiters.begin(), waiters.end(), [](Waiter* each) { return each->is_called; })) nap();
}

// False if a signal's handler has raised.
TREEBIND_NOINLINE bool wait(const void* object, bool is_interruptible, const void* site = nullptr) {
  if (lists().turns.empty()) return true;
  for (Waiter waiter{object, PyThread_get_thread_ident(), is_visitor, site}; must_wait(waiter);) {
    if (!(waiter.bell = PyThread_allocate_lock())) {
      nap();
      continue;
    }
    PyThread_acquire_lock(waiter.bell, NOWAIT_LOCK);
    waiter.is_called = false;
    std::vector<Waiter*>& waiters = lists().waiters;
    waiters.push_back(&waiter);
    recount();
    PyThreadState* state = PyEval_SaveThread();
    PyThread_acquire_lock_timed(waiter.bell, 20'000, 0);
    take_gil(state);
    waiters.erase(std::find(waiters.begin(), waiters.end(), &waiter));
    recount();
    PyThread_free_lock(waiter.bell);
    if (is_interruptible && PyErr_CheckSignals() < 0) return false;
  }
  return true;
}

void finish(Turn& turn) {
  if (std::exchange(turn.is_over, true)) return;
  current = turn.outer;
  if (!turn.released) return;
  take_gil(turn.released);
  std::vector<Turn*>& turns = lists().turns;
  turns.erase(std::find(turns.begin(), turns.end(), &turn));
  recount();
  --live;
  call_waiters();
}

void forget_other_threads() {
  std::vector<Turn*>& turns = lists().turns;
  const auto is_gone = [](const Turn* turn) { return turn->thread != PyThread_get_thread_ident(); };
  const auto gone = std::remove_if(turns.begin(), turns.end(), is_gone);
  live -= static_cast<std::size_t>(turns.end() - gone);
  turns.erase(gone, turns.end());
  lists().waiters.clear();
  recount();
  visitors = is_visitor;
}

void turn_visitors_away() {
  is_exiting = true;
  for (const auto until = Clock::now() + kPatienceAtExit; visitors && Clock::now() < until; nap()) {
    if (PyErr_CheckSignals() < 0) return PyErr_WriteUnraisable(nullptr);
  }
}

}  // namespace

void stay_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void start() {
  pthread_atfork(nullptr, nullptr, forget_other_threads);
  // `atexit` drops its functions once all have run, so even those that run after this one can use callbacks.
  static bool has_run = false;
  static PyMethodDef note{"note_exit", [](PyObject*, PyObject*) { return has_run = true, Py_NewRef(Py_None); },
                          METH_NOARGS, nullptr};
  const Object last = boxed(&has_run, [](void*) { has_run ? turn_visitors_away() : void(); });
  checked(PyImport_ImportModule("atexit")).attr("register")({checked(PyCFunction_New(&note, last))});
}

void allow_waiting() { is_waiting_allowed = true; }

bool has_stuck_visitors() { return is_exiting && visitors; }

void wait_for_turn(const void* object) {
  give_way();
  if (!wait(object, true)) throw_python_error();
}

TREEBIND_NOINLINE Turn* take_turn(Kind kind, Waits waits) {
  if (waits < Waits::kForWork && !are_possible()) return nullptr;
  const void* object = kind == Kind::kDestructor ? nullptr : subject;
  const bool releases = is_waiting_allowed || waits >= Waits::kForWork;
  const void* const site = __builtin_return_address(0);
  if (releases) wait(object, false, site);
  auto* turn = new Turn{kind, waits, site, object, PyThread_get_thread_ident(), is_visitor,
                        Clock::now(), visits - visitors, __builtin_frame_address(0), current};
  if (releases) {
    lists().turns.push_back(turn);
    recount();
    ++live;
    turn->released = PyEval_SaveThread();
  }
  return current = turn;
}

void finish_turn() noexcept {
  // A thread that has the GIL is in some other call, which its turn has led to.
  if (current && current->released && current->released != _PyThreadState_UncheckedGet()) finish(*current);
}

void drop_turn(Turn* turn) noexcept {
  if (!turn) return;
  finish(*turn);
  delete turn;
}

Running* running() { return current ? &current->call : nullptr; }

bool is_destroying() { return current && !current->callbacks && current->kind == Kind::kDestructor; }

const void* noexcept_frame() {
  return current && !current->callbacks && current->kind != Kind::kCall ? current->stack : nullptr;
}

bool enter(Visit& visit) noexcept {
  if (!interpreter_is_usable()) return false;
  visit.is_foreign = !PyGILState_GetThisThreadState();
  if (visit.is_foreign) {
    // Counted first, so that either the exit waits for this thread, or this thread sees the exit.
    ++visitors;
    if (is_exiting) return --visitors, false;
    ++visits;
    is_visitor = true;
  }
  visit.gil = unless_ended([] { return PyGILState_Ensure(); });
  return true;
}

void leave(const Visit& visit) noexcept {
  unless_ended([&] { PyGILState_Release(visit.gil); });
  if (visit.is_foreign) is_visitor = false, --visitors;
}

PyObject* call_back(PyObject* function, PyObject* const* arguments, std::size_t count) {
  Turn* const turn = current;
  const auto has_company = [&] { return underway.load(std::memory_order_relaxed) > (turn->released != nullptr); };
  if (turn) ++turn->callbacks;
  if (turn && has_company()) call_waiters();
  PyObject* result = unless_ended([&] { return PyObject_Vectorcall(function, arguments, count, nullptr); });
  if (turn && has_company()) give_way(), wait(nullptr, false);
  if (turn) --turn->callbacks;
  return result;
}

void release(PyObject* object) {
  unless_ended([&] { Py_DECREF(object); });
}

}  // namespace threads
}  // namespace TREEBIND_NAMESPACE
