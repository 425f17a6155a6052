// Calls from C++ into Python: overrides of virtual methods, and std::function.
#pragma once

#include <functional>
#include <memory>

#include "direct.h"
#include "threads.h"
#include "write_back.h"

namespace TREEBIND_NAMESPACE {
namespace callbacks {

template <class T, std::size_t kSize = sizeof(T)>
TREEBIND_INLINE void note_passed(const T* object) {
  lifetimes::note_passed(object, kSize);
}
// For a class that is only declared.
inline void note_passed(const volatile void*) {}

// Python shares the objects that C++ passes by pointer or mutable reference. It copies what it may keep safely.
template <class Parameter, class T>
Object argument(T& value) {
  using Value = std::remove_const_t<T>;
  if constexpr (std::is_pointer_v<Value> && std::is_class_v<std::remove_pointer_t<Value>>) note_passed(value);
  if constexpr (std::is_lvalue_reference_v<Parameter> && kIsObject<Value>) {
    note_passed(std::addressof(value));
    if constexpr (!std::is_const_v<T> || std::is_polymorphic_v<T> || !IsCopyable<Value>::value) {
      Object lent = checked(instances::refer(std::addressof(value), instances::class_for<Value>()));
      if constexpr (std::is_const_v<T>) lifetimes::make_constant(lent);
      return lent;
    } else {
      return checked(tb::to_python(value));
    }
  } else if constexpr (std::is_pointer_v<Value> && std::is_const_v<std::remove_pointer_t<Value>>) {
    Object lent = checked(tb::to_python(value));
    lifetimes::make_constant(lent);
    return lent;
  } else {
    return checked(tb::to_python(static_cast<Parameter&&>(value)));
  }
}

// A bound exception that Python raises is thrown as its C++ class, so that C++ can catch it.
Object call(Handle function, std::initializer_list<Handle> arguments);
// The same, and what Python borrows from the arguments is added to the loan.
Object call(Handle function, std::initializer_list<Handle> arguments, lifetimes::Loan& loan, const char* name);

// Loads what the callable `name` returned, or raises TypeError. Then runs `use`, while temporaries still live.
void load_result(Handle result, const char* name, void* state, bool (*load)(void* state, PyObject*, Frame&),
                 void (*use)(void* state));

template <class T>
T result_as(Handle result, const char* name) {
  struct State {
    Loader<std::conditional_t<std::is_same_v<T, bool>, Truth, T>> loader;
    std::optional<std::remove_const_t<T>> value;
  } state;
  load_result(
      result, name, &state,
      [](void* state, PyObject* source, Frame& frame) {
        return static_cast<State*>(state)->loader.load(source, frame);
      },
      [](void* state) { static_cast<State*>(state)->value.emplace(static_cast<State*>(state)->loader.get()); });
  using Value = std::remove_const_t<T>;
  return static_cast<std::conditional_t<std::is_move_constructible_v<Value>, Value&&, const Value&>>(*state.value);
}

// A callable that any thread may copy and drop, even after the interpreter has gone.
std::shared_ptr<PyObject> hold(PyObject* callable);
// Shows the collector what a `std::function` of it looks like.
void note_layout(PyObject* held, const void* function);
// A null object if it can no longer be called.
Object callable_in(PyObject* held);

// In a `catch` block: throws on if that is safe, and otherwise keeps the exception for the outer call to raise.
void throw_or_park(Handle culprit);

// What a callback returns when it has failed, or when Python is exiting.
template <class T>
inline constexpr bool kHasZero = std::disjunction_v<std::is_void<T>, std::is_default_constructible<T>>;

// For a callback that cannot be called, and has no zero to return.
[[noreturn]] void give_up();

template <class Result, class... Parameters>
struct Callable {
  std::shared_ptr<PyObject> held;

  Result operator()(Parameters... parameters) const {
    const threads::Visitor visitor;
    if (const Object function = visitor ? callable_in(held.get()) : Object()) {
      try {
        lifetimes::Loan loan;
        const Object result =
            call(function, {write_back::of<Parameters, true>(argument<Parameters>(parameters), parameters)...}, loan,
                 "the callback");
        if constexpr (!std::is_void_v<Result>) return result_as<Result>(result, "the callback");
      } catch (...) {
        if constexpr (!kHasZero<Result>) throw;
        throw_or_park(function);
      }
    }
    if constexpr (kHasZero<Result>) {
      return Result();
    } else {
      give_up();
    }
  }
};

}  // namespace callbacks

template <class Result, class... Parameters>
struct Caster<std::function<Result(Parameters...)>> : ValueCaster<std::function<Result(Parameters...)>> {
  using Function = std::function<Result(Parameters...)>;

  bool load(PyObject* source, Frame& frame) {
    if (source == Py_None) return frame.convert;
    if (!PyCallable_Check(source)) return false;
    const std::shared_ptr<PyObject> held = callbacks::hold(source);
    this->value = callbacks::Callable<Result, Parameters...>{held};
    callbacks::note_layout(held.get(), &this->value);
    return true;
  }

  static PyObject* cast(Function function, Give) {
    if (!function) Py_RETURN_NONE;
    return direct::make_function(boxed(new Function(std::move(function))), TREEBIND_TARGET(call));
  }

 private:
  static Result call(Handle box, Parameters... parameters) {
    const Function& function = *static_cast<Function*>(PyCapsule_GetPointer(box, nullptr));
    const MayWait waiting;
    return function(std::forward<Parameters>(parameters)...);
  }
};

// Python called the bound method itself, as `super()` does, so the trampoline must not send it back to Python.
class CalledFromPython {
 public:
  template <class T>
  CalledFromPython(const T& self, const char* name) {
    begin(dynamic_cast<const void*>(std::addressof(self)), name);
  }
  ~CalledFromPython();

 private:
  static void begin(const void* whole, const char* name) noexcept;
};

// The Python override of a virtual method, if there is one. One that is found holds the GIL, and must be handed to
// `call_override` or to an `Override`. It has no destructor, so that a trampoline's methods compile to two calls.
struct FoundOverride {
  PyObject* method;
  PyObject* self;
  const char* name;
  threads::Visit visit;
};

bool find_override(FoundOverride& found, const void* self, const void* whole, const Class& type, const char* name);

// Calls an override that was found, and reads what it returns.
class Override {
 public:
  explicit Override(const FoundOverride& found) : found_(found) {}
  Override(const Override&) = delete;
  ~Override();

  template <class Parameter, class T>
  static auto argument(T&& value) {
    return write_back::of<Parameter>(callbacks::argument<Parameter>(value), value);
  }

  Object operator()(std::initializer_list<Handle> arguments) const;

  template <class T>
  T result(Handle value) const {
    return callbacks::result_as<T>(value, found_.name);
  }

  // For a result that C++ points into. It lasts as long as `self`, and equal values share their storage.
  template <class T>
  T kept_result(Handle value) const {
    using Erasure = direct::Erasure<T>;
    if constexpr (std::is_same_v<typename Erasure::type, direct::AnyInstance*>) {
      auto* object =
          static_cast<std::remove_pointer_t<std::remove_reference_t<T>>*>(keep_object(value, Erasure::kExpected));
      if constexpr (std::is_pointer_v<T>) {
        return object;
      } else {
        return *object;
      }
    } else {
      using Source = std::conditional_t<std::is_reference_v<T> && !kIsObject<Bare<T>>, Loader<Bare<T>&>, Loader<T>>;
      using Value = std::conditional_t<std::is_reference_v<T>, std::remove_reference_t<T>*, std::remove_const_t<T>>;
      struct Kept {
        Source source;
        std::optional<Value> value;
      };
      const auto load = [](void* state, PyObject* given, Frame& frame) {
        Kept& kept = *static_cast<Kept*>(state);
        if (!kept.source.load(given, frame)) return false;
        if constexpr (std::is_reference_v<T>) {
          kept.value = std::addressof(kept.source.get());
        } else {
          kept.value.emplace(kept.source.get());
        }
        return true;
      };
      static char type;
      auto* fresh = new Kept;
      // What is moved out cannot be given a second time.
      constexpr bool kIsShared = IsCopyable<Value>::value;
      auto& kept =
          *static_cast<Kept*>(keep_result(value, boxed(fresh), kIsShared ? static_cast<void*>(&type) : fresh, load));
      if constexpr (std::is_reference_v<T>) {
        return static_cast<T>(**kept.value);
      } else {
        return static_cast<std::conditional_t<kIsShared, const Value&, Value&&>>(*kept.value);
      }
    }
  }

  // Keeps the exception in flight, for the outer call to raise when that returns.
  void park() const;
  // The same, unless it is safe to throw on. If T has no zero, there is no choice.
  template <class T>
  T failed() const {
    if constexpr (callbacks::kHasZero<T>) {
      callbacks::throw_or_park(found_.method);
      return T();
    } else {
      throw;
    }
  }

 private:
  void* keep_object(Handle value, const direct::Expected& expected) const;
  // Returns what `storage` boxes, or what an earlier one with the same `type` and an equal value does.
  void* keep_result(Handle value, Handle storage, const void* type, bool (*load)(void*, PyObject*, Frame&)) const;

  const FoundOverride& found_;
  mutable std::optional<lifetimes::Loan> loan_;
};

// The whole call, for an override that takes the parameters as they are declared and has no outputs. Every trampoline
// method of one signature shares it.
template <class Result, bool kKeepsResult, class... Parameters>
TREEBIND_NOINLINE Result call_override(const FoundOverride& found, std::remove_reference_t<Parameters>&... parameters) {
  const Override override(found);
  try {
    [[maybe_unused]] const Object result = override({Override::argument<Parameters>(parameters)...});
    if constexpr (kKeepsResult) {
      return override.kept_result<Result>(result);
    } else if constexpr (!std::is_void_v<Result>) {
      return override.result<Result>(result);
    }
  } catch (...) {
    return override.failed<Result>();
  }
}

// What a `noexcept` override that has failed returns: zero, or for a type with none what the base's method does.
template <class T, class Inherited>
T zero_or(Inherited inherited) {
  if constexpr (callbacks::kHasZero<T>) {
    return T();
  } else {
    return inherited();
  }
}

// Raises as an override would, so it may return.
void report_not_overridden(const char* name, bool must_throw);

template <class T>
T not_overridden(const char* name) {
  report_not_overridden(name, !callbacks::kHasZero<T>);
  return zero_or<T>([]() -> T { callbacks::give_up(); });
}

// With no end, the text is terminated.
inline Object range_to_str(const char* begin, const char* end) {
  return !begin ? none()
                : to_str(begin, end ? static_cast<std::size_t>(end - begin) : std::char_traits<char>::length(begin));
}

// One of the values that an override with outputs returns.
Handle item_of(Handle results, std::size_t index, std::size_t count);

// What an override with outputs would have returned, had it not left them out and changed these arguments in place.
Object with_changed(Object returned, bool has_result, std::initializer_list<Handle> arguments);

// Lends C++ memory to an override, and takes it back so that a view which Python keeps raises.
class LentMemory {
 public:
  LentMemory(const void* data, std::size_t bytes, bool writable, const char* format);
  ~LentMemory();

  Object view;
};

}  // namespace TREEBIND_NAMESPACE
