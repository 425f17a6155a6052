// Direct calls: the records that describe a binding, and the thunk that reads arguments, calls, and converts the
// result.
#pragma once

#include "instances.h"
#include "lifetimes.h"
#include "registers.h"
#include "scopes.h"

namespace TREEBIND_NAMESPACE {

enum class Role { kFunction, kMethod, kOperator, kConstructor };

template <class T, class Trampoline>
struct New;
template <class Argument>
struct OrNull;

namespace direct {

// Stands for every pointer and reference to a bound class, all of which are passed alike. Then one thunk serves
// `int(const A&)` and `int(B*)`, and a module compiles a fraction of the thunks that it has signatures.
struct AnyInstance;

// Stands for every `New`.
struct AnyPlace {
  PyObject* place;
};

}  // namespace direct

template <>
struct Caster<direct::AnyPlace> : ValueCaster<direct::AnyPlace> {
  TREEBIND_INLINE bool load(PyObject* source, Frame&) { return value.place = source, true; }
};
template <>
inline constexpr bool registers::kLoadsAtOnce<direct::AnyPlace> = true;

namespace direct {

// What the dispatcher knows of any other type. All but `wanted` serve `call_in_registers`, and are null without it.
struct Wire {
  // A parameter's `Wants`.
  const char* wanted;
  bool (*load)(PyObject* source, Frame& frame, void* place);
  PyObject* (*cast)(registers::Returned returned);
  // The integer registers that it takes. A real parameter takes none, and a result only one that points to its place.
  std::size_t words;
};

template <class T>
constexpr Wire parameter_wire() {
  constexpr std::size_t kWords = registers::words_of<T>();
  if constexpr (registers::kAreKnown && kWords <= registers::kWords) {
    return {Wants<T>::kText, registers::load<T>, nullptr, kWords};
  } else {
    return {Wants<T>::kText, nullptr, nullptr, kWords};
  }
}

template <class T>
inline constexpr Wire kParameterWire = parameter_wire<T>();
template <class T>
inline constexpr Wire kResultWire{nullptr, nullptr, registers::cast<T>, registers::kIsBuiltInPlace<T>};

// What stands for a null pointer.
enum class Null : std::uint8_t { kNothing, kNone, kNamed };

// A parameter or a result: what an `AnyInstance*` really is, or else its wire.
struct Expected {
  union {
    const Class* type;
    const Wire* wire;
  };
  bool is_instance = false;
  bool is_const = false;
  Null null = Null::kNothing;

  constexpr Expected(const Wire* wire = nullptr) : wire(wire) {}
  constexpr Expected(const Class& type, bool is_const, Null null)
      : type(&type), is_instance(true), is_const(is_const), null(null) {}

  const char* wanted() const { return is_instance ? nullptr : wire->wanted; }
};

template <class T, Null kNull>
struct InstanceErasure : Identity<AnyInstance*> {
  static constexpr Expected kExpected{class_of<std::remove_const_t<T>>, std::is_const_v<T>, kNull};
  static constexpr std::size_t kWords = 1;
};

template <class T>
using IfBound = std::enable_if_t<IsBound<std::remove_const_t<T>>::value>;

template <class T, class = void>
struct Erasure : Identity<T> {
  static constexpr Expected kExpected{&kParameterWire<T>};
  static constexpr std::size_t kWords = registers::words_of<T>();
};
template <class T>
struct Erasure<T&, IfBound<T>> : InstanceErasure<T, Null::kNothing> {};
template <class T>
struct Erasure<T*, IfBound<T>> : InstanceErasure<T, Null::kNone> {};
// Not every ABI passes a struct of one pointer as it does the pointer.
template <class T>
struct Erasure<OrNull<T*>, std::enable_if_t<registers::kAreKnown, IfBound<T>>> : InstanceErasure<T, Null::kNamed> {};
template <class T, class Trampoline>
struct Erasure<New<T, Trampoline>> : Erasure<AnyPlace> {};

// A result that is a reference is copied, which takes its type.
template <class T, class = void>
struct ResultErasure : Identity<T> {
  static constexpr Expected kExpected{};
  static constexpr std::size_t kWords = registers::kWords + 1;
};
template <class T>
struct ResultErasure<T*, IfBound<T>> : InstanceErasure<T, Null::kNone> {
  static constexpr std::size_t kWords = 0;
};

template <class T>
inline constexpr bool kPointsToInstance = std::is_pointer_v<T> && IsBound<Bare<std::remove_pointer_t<T>>>::value;

template <class T>
struct ResultErasure<T, std::enable_if_t<registers::can_return<T>() && !kPointsToInstance<T>>> : Identity<T> {
  static constexpr Expected kExpected{&kResultWire<T>};
  static constexpr std::size_t kWords = registers::kIsBuiltInPlace<T>;
};

struct Code;
using Erased = void (*)();
// Returns a new reference, null with an error set, or `no_match()`.
using Invoke = PyObject* (*)(const Code& code, PyObject* const* arguments, Frame& frame);

TREEBIND_INLINE PyObject* no_match() { return reinterpret_cast<PyObject*>(1); }

// One C++ function, as the dispatcher calls it.
struct Code {
  Invoke invoke = nullptr;
  Erased target = nullptr;
  // For each parameter, and then the result.
  const Expected* expected = nullptr;
  std::size_t arity = 0;
  // The symbol that it needs and no library defines.
  const char* missing = nullptr;
  // Set if something must happen between loading the arguments and the call.
  const lifetimes::Binding* guarded = nullptr;
};

void prepare(const Code& code, PyObject* const* arguments);
void require_kept(PyObject* const* arguments, std::size_t count, std::uint32_t since);

// Calls `make`, and converts what it returns. An object is built where it will stay.
template <class Result, class Make>
TREEBIND_INLINE PyObject* result_of(Make make) {
  if constexpr (std::is_void_v<Result>) {
    make();
    Py_RETURN_NONE;
  } else if constexpr (IsBound<Result>::value) {
    return instances::adopt_result<Result>(make);
  } else {
    return tb::to_python(make());
  }
}

// `value` is null for None.
bool load_instance(PyObject* source, const Expected& expected, Frame& frame, void*& value);

template <std::size_t Index, class T>
struct Slot {
  Loader<T> loader;

  TREEBIND_INLINE bool load(PyObject* source, const Code&, Frame& frame) { return loader.load(source, frame); }
};

template <std::size_t Index>
struct Slot<Index, AnyInstance*> {
  struct {
    void* value;
    TREEBIND_INLINE AnyInstance* get() { return static_cast<AnyInstance*>(value); }
  } loader;

  bool load(PyObject* source, const Code& code, Frame& frame) {
    const Expected& expected = code.expected[Index];
    loader.value = instances::value_at_hand(source, *expected.type, expected.is_const);
    return TREEBIND_LIKELY(loader.value) || load_instance(source, expected, frame, loader.value);
  }
};

// Whether the first argument is a constructor's place, and so no Python object.
template <class... Parameters>
inline constexpr bool kStartsWithPlace = false;
template <class T, class Trampoline, class... Others>
inline constexpr bool kStartsWithPlace<New<T, Trampoline>, Others...> = true;
template <class... Others>
inline constexpr bool kStartsWithPlace<AnyPlace, Others...> = true;

template <class Indices, class Result, class... Parameters>
struct Thunk;

template <std::size_t... Index, class Result, class... Parameters>
struct Thunk<std::index_sequence<Index...>, Result, Parameters...> : Slot<Index, Parameters>... {
  static PyObject* invoke(const Code& code, [[maybe_unused]] PyObject* const* arguments,
                          [[maybe_unused]] Frame& frame) {
    [[maybe_unused]] Thunk slots;
    [[maybe_unused]] const std::uint32_t losses = lifetimes::losses;
    if (!(slots.Slot<Index, Parameters>::load(arguments[Index], code, frame) && ...)) return no_match();
    if constexpr (constexpr std::size_t kFirst = kStartsWithPlace<Parameters...>; sizeof...(Index) > kFirst + 1) {
      if (!TREEBIND_LIKELY(losses == lifetimes::losses))
        require_kept(arguments + kFirst, sizeof...(Index) - kFirst, losses);
    }
    if (code.guarded) prepare(code, arguments);
    const auto target = reinterpret_cast<Result (*)(Parameters...)>(code.target);
    if constexpr (std::is_void_v<Result>) {
      target(slots.Slot<Index, Parameters>::loader.get()...);
      Py_RETURN_NONE;
    } else if constexpr (std::is_same_v<Result, AnyInstance*>) {
      return instances::refer(target(slots.Slot<Index, Parameters>::loader.get()...),
                              *code.expected[sizeof...(Index)].type);
    } else if constexpr (IsBound<Result>::value) {
      return instances::adopt_result<Result>([&] { return target(slots.Slot<Index, Parameters>::loader.get()...); });
    } else {
      return tb::to_python(target(slots.Slot<Index, Parameters>::loader.get()...));
    }
  }
};

// The thunks that nearly every module needs are in the library. `kind` is `extern`, or nothing.
#define TREEBIND_COMMON_THUNKS(kind)                                               \
  kind template struct Thunk<std::index_sequence<0>, void, AnyInstance*>;          \
  kind template struct Thunk<std::index_sequence<0>, bool, AnyInstance*>;          \
  kind template struct Thunk<std::index_sequence<0>, int, AnyInstance*>;           \
  kind template struct Thunk<std::index_sequence<0>, unsigned, AnyInstance*>;      \
  kind template struct Thunk<std::index_sequence<0>, long, AnyInstance*>;          \
  kind template struct Thunk<std::index_sequence<0>, unsigned long, AnyInstance*>; \
  kind template struct Thunk<std::index_sequence<0>, float, AnyInstance*>;         \
  kind template struct Thunk<std::index_sequence<0>, double, AnyInstance*>;        \
  kind template struct Thunk<std::index_sequence<0>, const char*, AnyInstance*>;   \
  kind template struct Thunk<std::index_sequence<0>, Object, AnyInstance*>;        \
  kind template struct Thunk<std::index_sequence<0>, AnyInstance*, AnyInstance*>;  \
  kind template struct Thunk<std::index_sequence<0>, Object, Handle>;              \
  kind template struct Thunk<std::index_sequence<0>, void, AnyPlace>;              \
  kind template struct Thunk<std::index_sequence<0, 1>, void, AnyPlace, AnyInstance*>
TREEBIND_COMMON_THUNKS(extern);

// What all the functions of one signature share.
struct Shape {
  Invoke invoke;
  const Expected* expected;
  std::size_t arity;
};

template <class Pointer>
struct ShapeOf;

// Does what a thunk would, for any signature that lies wholly in registers.
PyObject* call_in_registers(const Code& code, PyObject* const* arguments, Frame& frame);

template <class Result, class... Parameters>
struct ShapeOf<Result (*)(Parameters...)> {
  static constexpr Invoke invoke() {
    constexpr std::size_t kWords = (ResultErasure<Result>::kWords + ... + Erasure<Parameters>::kWords);
    constexpr std::size_t kReals = (0 + ... + registers::kIsReal<Parameters>);
    // A thunk is a little quicker, and few are needed where at most one argument is converted.
    constexpr std::size_t kAsGiven = (kStartsWithPlace<Parameters...> + ... + std::is_same_v<Parameters, Handle>);
    constexpr bool kIsShort = sizeof...(Parameters) <= 1 + kAsGiven;
    if constexpr (registers::kAreKnown && !kIsShort && kWords <= registers::kWords && kReals <= registers::kReals) {
      return call_in_registers;
    } else {
      return Thunk<std::index_sequence_for<Parameters...>, typename ResultErasure<Result>::type,
                   typename Erasure<Parameters>::type...>::invoke;
    }
  }

  static constexpr Expected kExpected[] = {Erasure<Parameters>::kExpected..., ResultErasure<Result>::kExpected};
  static constexpr std::size_t kArity = sizeof...(Parameters);
};

// The macros below expand after the library's headers, whose own macros may have any plain name. So all that they name
// has a prefix.
template <class Pointer>
inline constexpr Shape treebind_shape{ShapeOf<Pointer>::invoke(), ShapeOf<Pointer>::kExpected,
                                      ShapeOf<Pointer>::kArity};

// A function with its type erased.
struct Target {
  const Shape* shape;
  Erased function;
};

struct Function;
using Entry = PyObject* (*)(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names);

extern "C" PyObject* treebind_call(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names,
                                   const Function* function);

// A METH_FASTCALL function is given no data, so each needs an entry point of its own, which passes `*home` on.
struct EntryPoint {
  Entry entry;
  Function** home;
};

using TreebindErased = Erased;
using TreebindTarget = Target;
using TreebindEntryPoint = EntryPoint;
using TreebindEntry = Entry;
using TreebindHome = Function**;
using TreebindTies = Ties;

#if defined(__x86_64__) && defined(__LP64__) && defined(__ELF__) && !defined(__CUDACC__)
// What the portable form below compiles to. Sparing the optimiser these functions saves 6% of a module's time.
#define TREEBIND_ENTRY_POINT(function)                                  \
  __extension__({                                                       \
    treebind_direct::TreebindEntry treebind_entry;                      \
    treebind_direct::TreebindHome treebind_home;                        \
    asm volatile(                                                       \
        ".pushsection .bss\n"                                           \
        ".balign 8\n"                                                   \
        "8: .zero 8\n"                                                  \
        ".popsection\n"                                                 \
        ".pushsection .text.treebind_entries, \"ax\", @progbits\n"      \
        ".balign 16\n"                                                  \
        "9: endbr64\n"                                                  \
        "movq 8b(%%rip), %%r8\n"                                        \
        "jmp treebind_call\n"                                           \
        ".popsection\n"                                                 \
        "leaq 9b(%%rip), %0\n"                                          \
        "leaq 8b(%%rip), %1"                                            \
        : "=r"(treebind_entry), "=r"(treebind_home));                   \
    treebind_direct::TreebindEntryPoint{treebind_entry, treebind_home}; \
  })
#else
template <auto kTarget>
inline Function* treebind_function_of = nullptr;

template <auto kTarget>
PyObject* treebind_enter(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* names) {
  return treebind_call(self, given, count, names, treebind_function_of<kTarget>);
}

#define TREEBIND_ENTRY_POINT(function)                                                          \
  treebind_direct::TreebindEntryPoint {                                                         \
    treebind_direct::treebind_enter<function>, &treebind_direct::treebind_function_of<function> \
  }
#endif

// Completes the overload that was added last.
struct Added {
  // For the parameters that end in `=`.
  void defaults(std::initializer_list<PyObject*> values) const;
};

// `text` is the signature in messages, and `parameters` their names as in Python: "a, /, b=, *, c=". They are plain
// strings because a record that is built for each binding is slow to compile.
Added treebind_add(EntryPoint entry_point, Handle scope, const char* name, Role role, Target target, const char* text,
                   const char* parameters = "", const char* doc = nullptr);
Added treebind_add_overload(Target target, const char* text, const char* parameters = "", const char* doc = nullptr);

// Of the overload, or the getter, that was added last.
void treebind_add_ties(const Ties& ties);
void treebind_add_setter_ties(const Ties& ties);

// A Python function that calls `target` with `closure` before its own arguments.
PyObject* make_function(Handle closure, Target target);

}  // namespace direct

void def_property(Handle type, const char* name, const char* doc, direct::Target get, direct::Target set = {},
                  const char* accepts = "");

void def_variable(Handle scope, const char* name, const char* doc, direct::Target get, direct::Target set = {},
                  const char* accepts = "");

}  // namespace TREEBIND_NAMESPACE

namespace treebind_direct = treebind::direct;

// These are macros because a template for each binding would take a tenth of a module's time to compile.
#define TREEBIND_TARGET(function)                                                                                      \
  treebind_direct::TreebindTarget {                                                                                    \
    &treebind_direct::treebind_shape<decltype(&function)>, reinterpret_cast<treebind_direct::TreebindErased>(function) \
  }

#define TREEBIND_DEF(scope, name, role, function, ...)                                                        \
  treebind_direct::treebind_add(TREEBIND_ENTRY_POINT(function), scope, name, role, TREEBIND_TARGET(function), \
                                __VA_ARGS__)

// Another overload of the function that was defined last.
#define TREEBIND_OVERLOAD(function, ...) treebind_direct::treebind_add_overload(TREEBIND_TARGET(function), __VA_ARGS__)

#define TREEBIND_WITH_CONSTANT(use, ...)                                        \
  do {                                                                          \
    static constexpr treebind_direct::TreebindTies treebind_ties = __VA_ARGS__; \
    use(treebind_ties);                                                         \
  } while (false)
#define TREEBIND_TIES(...) TREEBIND_WITH_CONSTANT(treebind_direct::treebind_add_ties, __VA_ARGS__)
#define TREEBIND_SETTER_TIES(...) TREEBIND_WITH_CONSTANT(treebind_direct::treebind_add_setter_ties, __VA_ARGS__)
