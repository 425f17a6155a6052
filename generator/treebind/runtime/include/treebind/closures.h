// Python callables as C function pointers. src/closure_pool.cpp makes the addresses, and src/closure_calls.cpp the
// rest.
//
// Generated code has an *adapter* for each kind of callback: a function of the pointer's own type, which asks
// `find_callable` whom to call. Each callable gets an address that notes it for this thread and jumps to the adapter.
#pragma once

#include <cstdarg>
#include <typeinfo>

#include "arguments.h"
#include "callbacks.h"

namespace TREEBIND_NAMESPACE {

using AnyFunction = void (*)();

// The value of a pointer that leads to no Python callable: a function of the library, or a constant that it knows.
struct FunctionPointer {
  AnyFunction address;
  const std::type_info* type;
};

template <>
struct IsBound<FunctionPointer> : std::true_type {};

namespace closures {

// What an address stands for. The pool's machine code reads `entry` and `notify`.
struct Closure {
  AnyFunction entry;
  AnyFunction (*notify)(Closure*);
  AnyFunction adapter;
  // Null once nothing keeps the callable. The address stays safe to call.
  PyObject* holder;
};

// These need the GIL. An address is only ever used again for the same adapter.
Closure* allocate(AnyFunction adapter);
void recycle(Closure* closure);
AnyFunction address_of(Closure* closure);
Closure* closure_at(AnyFunction address);

// The one that this thread came through last.
Closure* entered();

// False only for a Python function or method that cannot be given so many arguments.
bool may_take(PyObject* callable, int count);

// A callable's address lasts for the call, and as long as the argument is tied to anything.
bool load(PyObject* source, const std::type_info& type, AnyFunction adapter, bool is_nullable, AnyFunction& address);

// `caller` is a binding whose first parameter is the FunctionPointer.
Object to_object(AnyFunction address, const std::type_info& type, bool is_constant, direct::Target caller = {});

// A function that keeps the callables at these addresses until it is called. Null if there are none.
AnyFunction releaser(std::initializer_list<AnyFunction> addresses);

// A function that owns a copy of the bytes until it is called, and then calls `then` if that is not null.
AnyFunction disposer(const void*& data, std::size_t size, AnyFunction then);

// A copy of text or a buffer, which lasts until the same callable returns another. Null for None.
const void* keep_bytes(const FoundOverride& found, Handle source, std::size_t& size);

}  // namespace closures

// The first statement of an adapter. What is found is used as an override is.
bool find_callable(FoundOverride& found);

template <class Pointer, auto kAdapter, int kArity, bool kIsNullable>
struct FunctionArgument {
  Pointer value;

  bool load(PyObject* source, bool convert) {
    if (!convert && !closures::may_take(source, kArity)) return false;
    AnyFunction address;
    return closures::load(source, typeid(Pointer), reinterpret_cast<AnyFunction>(kAdapter), kIsNullable, address) &&
           (value = reinterpret_cast<Pointer>(address), true);
  }
};

template <class Pointer, auto kAdapter, int kArity, bool kIsNullable>
struct LoadsItself<FunctionArgument<Pointer, kAdapter, kArity, kIsNullable>> : std::true_type {};

// The callable that a pointer leads to, None, or else a FunctionPointer.
template <class Function>
Object function_object(Function* pointer) {
  return closures::to_object(reinterpret_cast<AnyFunction>(pointer), typeid(Function*), false);
}

// The same, but a function of the library can be called.
template <class Function, class Result, class... Parameters>
Object function_object(Function* pointer, Result (*caller)(Parameters...)) {
  return closures::to_object(reinterpret_cast<AnyFunction>(pointer), typeid(Function*), false,
                             {&direct::treebind_shape<decltype(caller)>, reinterpret_cast<direct::Erased>(caller)});
}

// Always a FunctionPointer.
template <class Function>
Object function_constant(Function* pointer) {
  return closures::to_object(reinterpret_cast<AnyFunction>(pointer), typeid(Function*), true);
}

// Adapters need none, but a library may tell callbacks apart by it, and may use it itself if it has no callback.
template <class... Pointers>
void* user_data(Pointers... callbacks) {
  void* first = nullptr;
  ((first = first ? first : reinterpret_cast<void*>(callbacks)), ...);
  return first;
}

template <class Destroy, class... Pointers>
Destroy releaser(Pointers... callbacks) {
  return reinterpret_cast<Destroy>(closures::releaser({reinterpret_cast<AnyFunction>(callbacks)...}));
}

// For a callee that uses constant data until it calls `destroy`. It gets a copy, unless `destroy` is its own constant.
template <class Item, class Destroy>
const Item* until_destroyed(const Item* items, std::size_t count, Destroy& destroy) {
  const auto given = reinterpret_cast<AnyFunction>(destroy);
  if (!items || (given && !closures::closure_at(given))) return items;
  const void* data = items;
  const std::size_t size = count * sizeof(std::conditional_t<std::is_void_v<Item>, char, Item>);
  destroy = reinterpret_cast<Destroy>(closures::disposer(data, size, given));
  return static_cast<const Item*>(data);
}

template <class Pointer, class Length>
Pointer kept_bytes(const FoundOverride& found, Handle source, Length* length) {
  std::size_t size;
  const auto data = static_cast<Pointer>(closures::keep_bytes(found, source, size));
  if (length) *length = tb::length<Length>(size);
  return data;
}

[[noreturn]] void raise_negative_count(long long count);

// How many items precede the first zero or null pointer.
template <class Item>
std::size_t item_count(Item* items) {
  std::size_t count = 0;
  while (items && items[count]) ++count;
  return count;
}

// The length that a callback is given. By custom, a negative one means that text is terminated.
template <class Item, class Count>
std::size_t item_count([[maybe_unused]] Item* items, Count count) {
  if constexpr (std::is_signed_v<Count>) {
    if constexpr (std::is_same_v<Item, const char>) {
      if (count < 0) return item_count(items);
    }
    if (count < 0) raise_negative_count(count);
  }
  return static_cast<std::size_t>(count);
}

// What `vprintf` would write.
Object formatted(const char* format, std::va_list values);

// The variable arguments of an adapter, which starts them itself.
struct VariableArguments {
  std::va_list values;
  ~VariableArguments() { va_end(values); }
};

}  // namespace TREEBIND_NAMESPACE
