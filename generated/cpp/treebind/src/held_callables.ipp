// The Python callables inside `std::function`s, and what the collector is told of them.
//
// C++ has one reference for all the copies of a function. That counts as an instance's own only while every copy is
// seen in that instance's bytes, or in a `std::vector` there: a copy anywhere else may still be called.
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "calling_back.h"
#include "peeking.h"
#include "state.h"
#include "treebind/callbacks.h"

#if defined(__GLIBCXX__) && defined(__linux__)
#define TREEBIND_SEES_FUNCTIONS 1
#endif

namespace TREEBIND_NAMESPACE {
namespace callbacks {
namespace {

struct Held {
  PyObject base;
  // Null once C++ has no copy.
  PyObject* callable;
  std::weak_ptr<PyObject> copies;
  // The word of a `std::function` that says what type it holds.
  std::uintptr_t mark;
  // The frame that passed it, until an instance takes it.
  const void* caller;
  // The collector has found it in a dead cycle, and may have taken the callable apart.
  bool is_condemned;
};

Held& as_held(PyObject* object) { return *reinterpret_cast<Held*>(object); }

std::vector<PyObject*>& homeless() {
  static auto* all = new std::vector<PyObject*>;
  return *all;
}

void settle(PyObject* held) {
  if (!std::exchange(as_held(held).caller, nullptr)) return;
  homeless().erase(std::find(homeless().rbegin(), homeless().rend(), held).base() - 1);
  homeless_count = homeless().size();
}

int visit_held(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(as_held(self).callable);
  Py_VISIT(Py_TYPE(self));
  return 0;
}

int clear_held(PyObject* self) {
  if (PyObject* callable = std::exchange(as_held(self).callable, nullptr)) threads::release(callable);
  return 0;
}

void condemn(PyObject* self) { as_held(self).is_condemned = true; }

void free_held(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  clear_held(self);
  as_held(self).copies.~weak_ptr();
  type->tp_free(self);
  Py_DECREF(type);
}

void drop_last_copy(PyObject* held) {
  --threads::live;
  const threads::Visitor visitor;
  if (!visitor) return;
  const py::error_scope pending;
  settle(held);
  clear_held(held);
  Py_DECREF(held);
}

#if defined(TREEBIND_SEES_FUNCTIONS)
using Words = std::vector<std::uintptr_t>;

// Empty if the memory cannot be read: a word may only look like a pointer.
Words words_at(std::uintptr_t address, std::size_t bytes) {
  Words words(bytes / sizeof(void*));
  if (peek(reinterpret_cast<void*>(address), words.data(), words.size() * sizeof(void*)) != Peek::kRead) words.clear();
  return words;
}

// Counts the copies of each callable in an object.
struct Census {
  std::unordered_set<std::uintptr_t> marks;
  std::unordered_map<std::uintptr_t, std::unordered_set<std::uintptr_t>> copies;

  void add(std::uintptr_t address, std::size_t bytes, bool follows_vectors) {
    constexpr std::size_t kLargestVector = 1 << 20;
    const Words words = words_at(address, bytes);
    for (std::size_t i = 0; i + 2 < words.size(); ++i) {
      const std::uintptr_t first = words[i], size = words[i + 1] - first, room = words[i + 2] - first;
      if (marks.count(words[i + 2])) {
        for (const std::uintptr_t held : words_at(first, sizeof(void*))) copies[held].insert(first);
      } else if (follows_vectors && size >= sizeof(std::function<void()>) && size <= room && room <= kLargestVector &&
                 (first | size | room) % sizeof(void*) == 0 && first >= kLargestVector) {
        add(first, size, false);
      }
    }
  }
};
#endif

}  // namespace

std::shared_ptr<PyObject> hold(PyObject* callable) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(visit_held)},
                                {Py_tp_clear, reinterpret_cast<void*>(clear_held)},
                                {Py_tp_finalize, reinterpret_cast<void*>(condemn)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(free_held)},
                                {0, nullptr}};
  static PyType_Spec spec{"treebind.Function", sizeof(Held), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyObject* type = nullptr;
  if (!type) type = checked(PyType_FromSpec(&spec)).release();
  PyObject* object = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0)).release();
  Held& held = as_held(object);
  new (&held.copies) std::weak_ptr<PyObject>;
  held.callable = Py_NewRef(callable);
  ++threads::live;
  std::shared_ptr<PyObject> copies(object, drop_last_copy);
  held.copies = copies;
  if (const void* caller = PyEval_GetFrame()) {
    homeless().push_back(object);
    homeless_count = homeless().size();
    held.caller = caller;
  }
  return copies;
}

void note_layout([[maybe_unused]] PyObject* held, [[maybe_unused]] const void* function) {
#if defined(TREEBIND_SEES_FUNCTIONS)
  std::memcpy(&as_held(held).mark, static_cast<const char*>(function) + 2 * sizeof(void*), sizeof(void*));
#endif
}

Object callable_in(PyObject* held) {
  return Object::borrow(as_held(held).is_condemned && threads::is_destroying() ? nullptr : as_held(held).callable);
}

void house(PyObject* first, PyObject* result) {
  lifetimes::State* home = first ? lifetimes::state_of(first) : nullptr;
  if (!home && result) home = lifetimes::state_of(result);
  while (home && !home->is_owned()) home = home->parent.lender;
  const void* caller = PyEval_GetFrame();
  for (std::size_t i = homeless().size(); i--;) {
    PyObject* held = homeless()[i];
    if (as_held(held).caller != caller) continue;
    settle(held);
    if (!home) continue;
    std::vector<Object>& all = home->more().callables;
    const auto is_dropped = [](const Object& each) { return !as_held(each).callable; };
    if (all.size() == all.capacity()) all.erase(std::remove_if(all.begin(), all.end(), is_dropped), all.end());
    all.push_back(Object::borrow(held));
    home->has_callables = true;
  }
}

// The instance's own reference is always visited, so it does no harm if a thread changes the census between two passes.
int visit_callables(const lifetimes::State& home, visitproc visit, void* arg) {
  const std::vector<Object>& all = home.extras->callables;
  for (const Object& held : all) Py_VISIT(held.ptr());
#if defined(TREEBIND_SEES_FUNCTIONS)
  if (all.empty() || !home.address() || !home.is_owned()) return 0;
  const auto& holder = home.slot().holder<py::smart_holder>();
  if (holder.is_disowned || holder.vptr.use_count() != 1) return 0;
  Census census;
  for (const Object& held : all) census.marks.insert(as_held(held).mark);
  // A class with a trampoline has that one's size, which is more than a plain object has.
  const bool is_smaller = instances::class_in(home.info)->trampoline && !home.instance()->is_alias;
  census.add(reinterpret_cast<std::uintptr_t>(home.address()), home.info->type_size - is_smaller * sizeof(Overridable), true);
  for (const Object& held : all) {
    const std::size_t seen = census.copies[reinterpret_cast<std::uintptr_t>(held.ptr())].size();
    if (seen && seen == static_cast<std::size_t>(as_held(held).copies.use_count())) Py_VISIT(held.ptr());
  }
#endif
  return 0;
}

}  // namespace callbacks
}  // namespace TREEBIND_NAMESPACE
