// What every part of the runtime needs: references to Python objects, raising, and the GIL.
#pragma once

#include <Python.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#if defined(Py_GIL_DISABLED)
#error "treebind's output needs a Python with the GIL"
#endif

// Hidden, so that two modules in one process never share the runtime's state.
#if defined(__GNUC__)
#define TREEBIND_NAMESPACE treebind __attribute__((visibility("hidden")))
#define TREEBIND_INLINE __attribute__((always_inline)) inline
#define TREEBIND_NOINLINE __attribute__((noinline))
#define TREEBIND_FLATTEN __attribute__((flatten))
#define TREEBIND_COLD __attribute__((cold))
#define TREEBIND_KEEP __attribute__((used, visibility("hidden")))
#define TREEBIND_LIKELY(condition) __builtin_expect(!!(condition), 1)
#else
#define TREEBIND_NAMESPACE treebind
#define TREEBIND_INLINE inline
#define TREEBIND_NOINLINE
#define TREEBIND_FLATTEN
#define TREEBIND_COLD
#define TREEBIND_KEEP
#define TREEBIND_LIKELY(condition) (condition)
#endif
#define TREEBIND_UNLIKELY(condition) (!TREEBIND_LIKELY(!(condition)))

// For what only registers, or passes a call on. An older GCC would also forget the command line's flags.
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && !defined(__CUDACC__)
#define TREEBIND_UNOPTIMISED __attribute__((optimize("O0")))
#else
#define TREEBIND_UNOPTIMISED
#endif

namespace TREEBIND_NAMESPACE {

namespace tb = ::treebind;

template <class T>
struct Identity {
  using type = T;
};

// Names any type in one token sequence, function pointers and arrays included.
template <class T>
using Same = typename Identity<T>::type;

template <class T>
using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T>
struct Unwrapped : Identity<T> {};
template <class T>
struct Unwrapped<T*> : Unwrapped<std::remove_cv_t<std::remove_all_extents_t<T>>> {};

// Names a class that has no name, through a pointer, reference or array of it.
template <class T>
using Innermost = typename Unwrapped<std::remove_reference_t<T>*>::type;

// Converts as passing an argument of type T does, so brace lists work.
template <class T>
T as(Same<T> value) {
  return std::forward<T>(value);
}

class Object;

// A Python object that something else keeps alive, or null.
class Handle {
 public:
  constexpr Handle(PyObject* object = nullptr) : object_(object) {}
  // From pybind11's `handle`.
  template <class Other, class = decltype(std::declval<const Other&>().inc_ref())>
  Handle(const Other& other) : object_(other.ptr()) {}

  PyObject* ptr() const { return object_; }
  operator PyObject*() const { return object_; }
  bool is_none() const { return object_ == Py_None; }

  Object attr(const char* name) const;
  void set_attr(const char* name, Handle value) const;
  Object operator()(std::initializer_list<Handle> arguments = {}) const;

 protected:
  PyObject* object_;
};

// A reference that is given up when this dies, which needs the GIL.
class Object : public Handle {
 public:
  Object() = default;
  Object(const Object& other) : Handle(Py_XNewRef(other.object_)) {}
  Object(Object&& other) noexcept : Handle(other.release()) {}
  Object& operator=(Object other) noexcept { return std::swap(object_, other.object_), *this; }
  ~Object();

  static Object steal(PyObject* object) { return Object(object); }
  static Object borrow(PyObject* object) { return Object(Py_XNewRef(object)); }

  PyObject* release() {
    PyObject* object = object_;
    object_ = nullptr;
    return object;
  }

 private:
  explicit Object(PyObject* object) : Handle(object) {}
};

inline Object none() { return Object::borrow(Py_None); }

// Throws Python's pending error as a C++ exception, which becomes that error again on its way out.
[[noreturn]] void throw_python_error();

// These take the GIL if they must.
[[noreturn]] void raise(PyObject* type, const char* message);
[[noreturn]] void raise(PyObject* type, const std::string& message);

// In a `catch` block, turns the exception in flight into Python's pending error. Returns null.
PyObject* fail();

// Owns the result of a call to CPython, or throws the error that a null one stands for.
Object checked(PyObject* result);

void warn_deprecated(const char* message);

// A Python object that owns `value`, even if making it fails.
Object boxed(void* value, void (*destroy)(void*), const char* name = nullptr);

template <class T>
Object boxed(T* value, const char* name = nullptr) {
  void (*destroy)(void*) = [](void* pointer) { delete static_cast<T*>(pointer); };
  return boxed(value, destroy, name);
}

bool interpreter_is_usable();

// Holds the GIL, on any thread.
class Gil {
 public:
  Gil() : state_(PyGILState_Ensure()) {}
  Gil(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

struct ReleasedGil {
  PyThreadState* state = PyEval_SaveThread();
  // At exit, Python ends a daemon thread by unwinding it from here.
  ~ReleasedGil() noexcept(false) { PyEval_RestoreThread(state); }
};

template <class Call, class... Arguments>
decltype(auto) without_gil(Call&& call, Arguments&&... arguments) {
  ReleasedGil released;
  return call(std::forward<Arguments>(arguments)...);
}

}  // namespace TREEBIND_NAMESPACE
