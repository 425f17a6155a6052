// Direct calls: matching the arguments of a METH_FASTCALL call to an overload.
#include <cstring>

#include "shells.h"
#include "calling_back.h"
#include "state.h"
#include "treebind/direct.h"
#include "treebind/pointers.h"
#include "treebind/views.h"

namespace TREEBIND_NAMESPACE {
namespace direct {

constexpr std::size_t kMaxArguments = 64;

bool load_instance(PyObject* source, const Expected& expected, Frame& frame, void*& value) {
  value = instances::find_value(source, *expected.type, expected.is_const, frame);
  return value || (expected.null == Null::kNone ? source == Py_None : expected.null == Null::kNamed && pointers::is_null(source));
}

struct Parameter {
  enum Kind { kPositional, kEither, kKeyword };
  std::string name;
  Kind kind;
  bool has_default;
  PyObject* fallback = nullptr;
};

void prepare(const Code& code, PyObject* const* arguments) {
  if (code.missing) raise_missing(code.missing);
  lifetimes::before(*code.guarded, arguments);
}

void require_kept(PyObject* const* arguments, std::size_t count, std::uint32_t since) {
  for (std::size_t i = 0; i + 1 < count; ++i) lifetimes::require_kept(arguments[i], since);
}

TREEBIND_COMMON_THUNKS();

PyObject* call_in_registers(const Code& code, PyObject* const* arguments, Frame& frame) {
  using registers::Word;
  static_assert(registers::kWords == 6 && registers::kReals == 4);
  Word words[registers::kWords] = {};
  double reals[registers::kReals] = {};
  Word* word = words;
  double* real = reals;
  const Expected& result = code.expected[code.arity];
  alignas(std::string) char built[registers::kResultBytes];
  if (!result.is_instance && result.wire->words) *word++ = reinterpret_cast<std::uintptr_t>(built);
  const std::uint32_t losses = lifetimes::losses;
  for (std::size_t i = 0; i < code.arity; ++i) {
    const Expected& expected = code.expected[i];
    if (expected.is_instance) {
      void* value = instances::value_at_hand(arguments[i], *expected.type, expected.is_const);
      if (!TREEBIND_LIKELY(value) && !load_instance(arguments[i], expected, frame, value)) return no_match();
      *word++ = reinterpret_cast<std::uintptr_t>(value);
    } else {
      const Wire& wire = *expected.wire;
      if (!wire.load(arguments[i], frame, wire.words ? static_cast<void*>(word) : real++)) return no_match();
      word += wire.words;
    }
  }
  if (!TREEBIND_LIKELY(losses == lifetimes::losses) && code.arity) {
    const bool has_place = !code.expected->is_instance && code.expected->wire == &kParameterWire<AnyPlace>;
    require_kept(arguments + has_place, code.arity - has_place, losses);
  }
  if (code.guarded) prepare(code, arguments);
  using Target = registers::Returned (*)(Word, Word, Word, Word, Word, Word, double, double, double, double);
  const registers::Returned returned = reinterpret_cast<Target>(code.target)(
      words[0], words[1], words[2], words[3], words[4], words[5], reals[0], reals[1], reals[2], reals[3]);
  if (!result.is_instance) return result.wire->cast(returned);
  return instances::refer(reinterpret_cast<void*>(static_cast<std::uintptr_t>(returned.word)), *result.type);
}

struct Overload : lifetimes::Binding {
  Code code;
  bool has_ties = false;
  std::size_t count = 0;
  std::size_t positional = 0;
  std::vector<Parameter> parameters;
  // Interned, and null for a parameter that takes no keyword.
  std::vector<PyObject*> keywords;
  const char* text = nullptr;
  const char* doc = nullptr;
  Overload* next = nullptr;
};

struct Function {
  Overload first;
  Role role;
  const py::detail::type_info* type = nullptr;
  PyMethodDef method{};
  std::string doc;
  // Borrowed: the module or class.
  PyObject* scope = nullptr;
  // The first overload that can be called with no arguments.
  const Overload* bare = nullptr;
};

static TREEBIND_INLINE PyObject* attempt(const Overload& overload, PyObject** arguments, bool convert,
                                  PyObject* constructed = nullptr) {
  PyObject* const first = constructed ? constructed : overload.arity ? arguments[0] : nullptr;
  threads::start_call(first);
  CallFrame frame(convert);
  PyObject* result = overload.code.invoke(overload.code, arguments, frame);
  if (TREEBIND_UNLIKELY(callbacks::homeless_count) && result != no_match()) callbacks::house(first, result);
  if (TREEBIND_LIKELY(!overload.has_ties && !parked::count) || result == no_match()) return result;
  if (!overload.has_ties || !result) return parked::unless_raised(result);
  auto owner = py::reinterpret_steal<py::object>(result);
  if (constructed) arguments[0] = constructed;
  lifetimes::after(overload, arguments, result, constructed != nullptr);
  return parked::unless_raised(owner.release().ptr());
}

static TREEBIND_INLINE std::size_t find_keyword(const Overload& overload, PyObject* name) {
  for (std::size_t i = 0; i < overload.count; ++i) {
    if (overload.keywords[i] == name) return i;
  }
  for (std::size_t i = 0; i < overload.count; ++i) {
    if (overload.keywords[i] && PyUnicode_Compare(overload.keywords[i], name) == 0) return i;
  }
  return overload.count;
}

// Lays the arguments out in parameter order, with defaults in the gaps.
static TREEBIND_INLINE bool arrange(const Overload& overload, PyObject* const* given, std::size_t count, PyObject* names,
                             PyObject** slots) {
  if (count > overload.positional) return false;
  // One loop that compilers do not turn into library calls, which cost more than these few stores.
  for (std::size_t i = 0; i < overload.count; ++i) slots[i] = i < count ? given[i] : nullptr;
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i) {
    const std::size_t at = find_keyword(overload, PyTuple_GET_ITEM(names, i));
    if (at == overload.count || slots[at]) return false;
    slots[at] = given[count + static_cast<std::size_t>(i)];
  }
  for (std::size_t i = count; i < overload.count; ++i) {
    if (!slots[i] && !(slots[i] = overload.parameters[i].fallback)) return false;
  }
  return true;
}

static bool is_constant(PyObject* object) {
  const lifetimes::State* state = lifetimes::state_of(object);
  return state && state->is_constant;
}

[[noreturn]] static void raise_constant(PyObject* self, const Overload& overload) {
  raise(PyExc_TypeError, std::string("this ") + Py_TYPE(self)->tp_name + " is a constant, which " + overload.name +
                             " could change: make a copy first");
}

TREEBIND_NOINLINE static PyObject* reject(const Function& function, PyObject* self, PyObject* const* given,
                                          std::size_t count, PyObject* names) {
  if (function.role == Role::kOperator) Py_RETURN_NOTIMPLEMENTED;
  const auto may_read = [&] {
    for (const Overload* overload = &function.first; overload; overload = overload->next) {
      if (overload->code.expected[0].is_const || !overload->code.expected[0].is_instance) return true;
    }
    return false;
  };
  if (function.role == Role::kMethod && is_constant(self) && !may_read()) raise_constant(self, function.first);
  const std::string name = function.method.ml_name;
  std::string message = name + "(): incompatible arguments (";
  const std::size_t total = count + (names ? static_cast<std::size_t>(PyTuple_GET_SIZE(names)) : 0);
  bool has_integers = false;
  for (std::size_t i = 0; i < total; ++i) {
    if (i) message += ", ";
    if (i >= count) message += std::string(py::str(PyTuple_GET_ITEM(names, i - count))) + "=";
    int overflow = 1;
    const long long number = PyLong_CheckExact(given[i]) ? PyLong_AsLongLongAndOverflow(given[i], &overflow) : 0;
    if (is_constant(given[i])) message += "constant ";
    // An int is usually refused for its value, not its type.
    message += overflow ? Py_TYPE(given[i])->tp_name + views::described(given[i]) : std::to_string(number);
    has_integers = has_integers || PyIndex_Check(given[i]) > PyObject_CheckBuffer(given[i]) || PyList_Check(given[i]) || PyTuple_Check(given[i]);
  }
  message += has_integers ? "); expected, with integers in range:" : "); expected:";
  for (const Overload* overload = &function.first; overload; overload = overload->next) {
    message += "\n    " + name + overload->text;
    const Expected* expected = overload->code.expected + (function.role != Role::kFunction);
    for (const Parameter& parameter : overload->parameters) {
      if (const char* wanted = expected++->wanted()) message += "\n        " + parameter.name + ": " + wanted;
    }
  }
  raise(PyExc_TypeError, message);
}

// Overloads are tried twice: first without conversions, then with them. A constructor is given `place` for `self`.
static TREEBIND_INLINE PyObject* try_overloads(const Function& function, PyObject* self, instances::Slot* place,
                                               PyObject* const* given, std::size_t count, PyObject* names) {
  PyObject* slots[kMaxArguments];
  slots[0] = place ? reinterpret_cast<PyObject*>(place) : self;
  PyObject** parameters = slots + (function.role != Role::kFunction);
  for (int convert = function.first.next ? 0 : 1; convert < 2; ++convert) {
    for (const Overload* overload = &function.first; overload; overload = overload->next) {
      if (!arrange(*overload, given, count, names, parameters)) continue;
      PyObject* result = attempt(*overload, slots, convert, place ? self : nullptr);
      if (result != no_match()) return result;
    }
  }
  return reject(function, self, given, count, names);
}

TREEBIND_NOINLINE static PyObject* search(const Function& function, PyObject* self, PyObject* const* given,
                                          std::size_t count, PyObject* names) {
  instances::Slot place;
  if (function.role == Role::kConstructor) {
    place = reinterpret_cast<py::detail::instance*>(self)->get_value_and_holder(function.type);
    if (place.holder_constructed()) Py_RETURN_NONE;
  }
  return try_overloads(function, self, place.inst ? &place : nullptr, given, count, names);
}

// What calling a class runs, as long as no script has replaced any of it.
static struct {
  ternaryfunc call;
  newfunc make;
  initproc initialise;
} usual;

// Python's own `tp_init`, at another address. Assigning `__init__` puts Python's back, which shows that it happened.
static int initialise_as_bound(PyObject* self, PyObject* given, PyObject* keywords) {
  return usual.initialise(self, given, keywords);
}

// Makes a constructor's entry point answer calls of the class itself. No subclass inherits this.
static void construct_directly(PyTypeObject* type, Entry entry) {
  const auto& internals = py::detail::get_internals();
  if (Py_TYPE(type) != internals.default_metaclass) return;
  if (!usual.call) {
    usual = {Py_TYPE(type)->tp_call, reinterpret_cast<PyTypeObject*>(internals.instance_base)->tp_new, type->tp_init};
  }
  type->tp_init = initialise_as_bound;
  type->tp_vectorcall = reinterpret_cast<vectorcallfunc>(reinterpret_cast<Erased>(entry));
  // The other classes of this metaclass have no `tp_vectorcall`, so they are called as before.
  Py_TYPE(type)->tp_vectorcall_offset = offsetof(PyTypeObject, tp_vectorcall);
  Py_TYPE(type)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

TREEBIND_NOINLINE static PyObject* construct_from(const Function& function, PyObject* self, instances::Slot& place,
                                                  PyObject* const* given, std::size_t count, PyObject* names) {
  return try_overloads(function, self, &place, given, count, names);
}

// `__new__` and `__init__` in one step.
TREEBIND_NOINLINE static PyObject* construct(const Function& function, PyObject* const* given, std::size_t flagged_count,
                                             PyObject* names) {
  PyTypeObject* type = function.type->type;
  if (TREEBIND_UNLIKELY(type->tp_init != initialise_as_bound || type->tp_new != usual.make ||
                        Py_TYPE(type)->tp_call != usual.call)) {
    type->tp_vectorcall = nullptr;
    return PyObject_Vectorcall(function.scope, given, flagged_count, names);
  }
  instances::Slot place = instances::Shells::take(function.type, true);
  auto self = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(place.inst));
  const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(flagged_count));
  PyObject* none = no_match();
  if (const Overload* bare = count || names ? nullptr : function.bare) {
    PyObject* slots[kMaxArguments];
    slots[0] = reinterpret_cast<PyObject*>(&place);
    for (std::size_t i = 0; i < bare->count; ++i) slots[i + 1] = bare->parameters[i].fallback;
    none = attempt(*bare, slots, !function.first.next, self.ptr());
  }
  if (TREEBIND_UNLIKELY(none == no_match())) none = construct_from(function, self.ptr(), place, given, count, names);
  if (!none) return nullptr;
  Py_DECREF(none);
  return self.release().ptr();
}

extern "C" TREEBIND_KEEP PyObject* treebind_call(PyObject* self, PyObject* const* given, Py_ssize_t given_count,
                                                 PyObject* names, const Function* called) {
  const Function& function = *called;
  const auto count = static_cast<std::size_t>(given_count);
  const Overload& only = function.first;
  try {
    if (function.role == Role::kConstructor) {
      return self == function.scope ? construct(function, given, count, names)
                                    : search(function, self, given, count, names);
    }
    if (only.next) return search(function, self, given, count, names);
    PyObject* slots[kMaxArguments];
    PyObject** arguments = slots;
    const bool is_function = function.role == Role::kFunction;
    slots[0] = self;
    if (is_function && !names && count == only.positional && count == only.count) {
      arguments = const_cast<PyObject**>(given);
    } else if (!arrange(only, given, count, names, slots + !is_function)) {
      return reject(function, self, given, count, names);
    }
    PyObject* result = attempt(only, arguments, true);
    return TREEBIND_LIKELY(result != no_match()) ? result : reject(function, self, given, count, names);
  } catch (const py::error_already_set&) {  // Marks this frame for unwinding.ipp.
    return fail();
  } catch (...) {
    return fail();
  }
}

// The head of a docstring, from which `inspect.signature` works.
static void add_text_signature(const Function& function, std::string& text) {
  const char* separator = "";
  const auto add = [&](std::string_view item) { text.append(std::exchange(separator, ", ")).append(item); };
  text.append(function.method.ml_name) += '(';
  Parameter::Kind kind = Parameter::kEither;
  if (function.role != Role::kFunction) add("$self"), kind = Parameter::kPositional;
  for (const Parameter& parameter : function.first.parameters) {
    if (kind == Parameter::kPositional && parameter.kind != kind) add("/");
    if (kind != Parameter::kKeyword && parameter.kind == Parameter::kKeyword) add("*");
    kind = parameter.kind;
    add(parameter.name);
    PyObject* value = parameter.fallback;
    if (!value) continue;
    const bool is_literal = value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
                            PyFloat_CheckExact(value) || PyUnicode_CheckExact(value);
    text.append("=").append(is_literal ? std::string(py::str(own(PyObject_ASCII(value)))) : "...");
  }
  if (kind == Parameter::kPositional) add("/");
  text += ")\n--\n\n";
}

static void write_doc(Function& function) {
  // One buffer serves all functions, since growing a new one for each slows the import.
  static std::string text;
  text.clear();
  if (!function.first.next) add_text_signature(function, text);
  // Sphinx takes the types from the first lines.
  for (const Overload* overload = &function.first; overload; overload = overload->next) {
    text.append(function.method.ml_name).append(overload->text) += '\n';
  }
  const std::size_t prose = text.size();
  for (const Overload* overload = &function.first; overload; overload = overload->next) {
    if (overload->doc && text.find(overload->doc, prose) == text.npos) text.append("\n").append(overload->doc) += '\n';
  }
  text.pop_back();
  function.method.ml_doc = (function.doc = text).c_str();
}

TREEBIND_COLD static void read_parameters(Overload& overload, std::string_view list) {
  Parameter::Kind kind = list.find('/') == list.npos ? Parameter::kEither : Parameter::kPositional;
  while (!list.empty()) {
    std::string_view item = list.substr(0, list.find(", "));
    list.remove_prefix(std::min(item.size() + 2, list.size()));
    if (item == "/" || item == "*") {
      kind = item == "/" ? Parameter::kEither : Parameter::kKeyword;
      continue;
    }
    const bool has_default = item.back() == '=';
    const std::string name(item.substr(0, item.size() - has_default));
    overload.parameters.push_back({name, kind, has_default});
    overload.positional += kind != Parameter::kKeyword;
    overload.keywords.push_back(kind == Parameter::kPositional ? nullptr
                                                               : checked(PyUnicode_InternFromString(name.c_str())).release());
  }
  overload.count = overload.parameters.size();
}

static Object repeat(const lifetimes::Binding& binding, PyObject* const* arguments) {
  Code code = static_cast<const Overload&>(binding).code;
  code.guarded = nullptr;
  CallFrame frame(true);
  PyObject* result = code.invoke(code, arguments, frame);
  return result == no_match() ? Object() : checked(result);
}

static void set_ties(Overload& overload, const Ties& ties) {
  Code& code = overload.code;
  overload.ties = ties;
  overload.has_ties = ties.acts_after();
  overload.repeat = repeat;
  code.guarded = code.missing || ties.acts_before() ? &overload : nullptr;
  if (!(ties.flags & Ties::kReads) || !overload.arity || code.expected[0].is_const) return;
  auto* expected = new Expected[overload.arity + 1];
  std::copy_n(code.expected, overload.arity + 1, expected);
  expected[0].is_const = true;
  code.expected = expected;
}

static py::object make_callable(py::handle scope, Function& function) {
  if (function.role != Role::kFunction) {
    auto* type = reinterpret_cast<PyTypeObject*>(scope.ptr());
    function.type = py::detail::get_type_info(type);
    return own(PyDescr_NewMethod(type, &function.method));
  }
  // A module as `self` makes it a plain function to `pickle` and `inspect`.
  const bool in_class = PyType_Check(scope.ptr());
  py::object result = own(PyCFunction_NewEx(&function.method, scope.ptr(), module_name(scope).ptr()));
  return in_class ? own(PyStaticMethod_New(result.ptr())) : result;
}

static Code code_of(Target target) {
  return {target.shape->invoke, target.function, target.shape->expected, target.shape->arity};
}

static Function* last_function = nullptr;
static Overload *last_overload = nullptr, *last_setter = nullptr;

Added treebind_add(EntryPoint entry_point, Handle scope, const char* name, Role role, Target target, const char* text,
          const char* parameters, const char* doc) {
  Function& function = *(last_function = *entry_point.home = new Function);
  function.role = role;
  function.scope = scope;
  function.method = {name, reinterpret_cast<PyCFunction>(reinterpret_cast<Erased>(entry_point.entry)),
                     METH_FASTCALL | METH_KEYWORDS, nullptr};
  treebind_add_overload(target, text, parameters, doc);
  put(scope, name, make_callable(scope.ptr(), function));
  if (role == Role::kConstructor && !std::strcmp(name, "__init__") && instances::class_in(function.type)) {
    construct_directly(function.type->type, entry_point.entry);
  }
  return {};
}

TREEBIND_COLD Added treebind_add_overload(Target target, const char* text, const char* parameters, const char* doc) {
  Function& function = *last_function;
  Overload* overload = &function.first;
  int index = 0;
  for (; overload->code.invoke; overload = overload->next, ++index) {
    if (!overload->next) overload->next = new Overload;
  }
  last_overload = overload;
  overload->code = code_of(target);
  overload->code.missing = missing_symbol(function.scope, function.method.ml_name, index);
  overload->name = index ? function.first.name : lifetimes::call_name(function.scope, function.method.ml_name);
  overload->arity = overload->code.arity;
  set_ties(*overload, {});
  overload->text = text;
  overload->doc = doc;
  read_parameters(*overload, parameters);
  const auto has_default = [](const Parameter& parameter) { return parameter.has_default; };
  if (!function.bare && std::all_of(overload->parameters.begin(), overload->parameters.end(), has_default)) {
    function.bare = overload;
  }
  write_doc(function);
  return {};
}

void Added::defaults(std::initializer_list<PyObject*> values) const {
  const auto* value = values.begin();
  for (Parameter& parameter : last_overload->parameters) {
    if (parameter.has_default) parameter.fallback = *value++;
  }
  write_doc(*last_function);
}

void treebind_add_ties(const Ties& ties) { set_ties(*last_overload, Ties(ties).with(last_overload->ties.flags)); }

void treebind_add_setter_ties(const Ties& ties) { set_ties(*last_setter, ties); }

struct Property {
  Overload get, set;
  PyGetSetDef descriptor{};
};

static PyObject* access(const Property& property, PyObject* self, PyObject* value) {
  PyObject* arguments[] = {self, value};
  try {
    PyObject* result = attempt(value ? property.set : property.get, arguments, true);
    if (TREEBIND_LIKELY(result != no_match())) return result;
    if (value && is_constant(self)) raise_constant(self, property.set);
    const char* wanted = value ? property.set.code.expected[1].wanted() : nullptr;
    return PyErr_Format(PyExc_TypeError, "'%s' takes %s, and this %s%s does not fit", property.descriptor.name,
                        wanted ? wanted : property.set.text, Py_TYPE(value ? value : self)->tp_name,
                        views::described(value ? value : self).c_str());
  } catch (const py::error_already_set&) {  // Marks this frame for unwinding.ipp.
    return fail();
  } catch (...) {
    return fail();
  }
}

static PyObject* get_property(PyObject* self, void* property) {
  return access(*static_cast<Property*>(property), self, nullptr);
}

static int set_property(PyObject* self, PyObject* value, void* property) {
  if (!value) return PyErr_SetString(PyExc_AttributeError, "this attribute cannot be deleted"), -1;
  PyObject* result = access(*static_cast<Property*>(property), self, value);
  Py_XDECREF(result);
  return result ? 0 : -1;
}

static void add_property(py::handle scope, const char* name, bool is_static, const char* doc, Target get, Target set,
                         const char* accepts) {
  auto* property = new Property;
  last_overload = &property->get, last_setter = &property->set;
  for (const auto& [overload, target] : {std::pair{&property->get, get}, std::pair{&property->set, set}}) {
    if (target.shape) overload->code = code_of(target);
    overload->text = accepts;
    overload->arity = overload->code.arity;
    overload->code.missing = missing_symbol(scope, name);
    set_ties(*overload, ties().with(overload == &property->get ? unsigned{Ties::kReads} : 0));
  }
  if (set.shape) property->set.name = lifetimes::call_name(scope, name, "assigning ", "");
  property->descriptor = {name, get_property, set.shape ? set_property : nullptr, doc, property};
  if (!is_static) {
    return put(scope, name,
               own(PyDescr_NewGetSet(reinterpret_cast<PyTypeObject*>(scope.ptr()), &property->descriptor)));
  }
  static PyMethodDef accessor{"accessor",
                              [](PyObject* self, PyObject* given) {
                                return access(*static_cast<Property*>(PyCapsule_GetPointer(self, nullptr)),
                                              PyTuple_GetItem(given, 0),
                                              PyTuple_GET_SIZE(given) > 1 ? PyTuple_GET_ITEM(given, 1) : nullptr);
                              },
                              METH_VARARGS, nullptr};
  const py::object function = own(PyCFunction_New(&accessor, own(PyCapsule_New(property, nullptr, nullptr)).ptr()));
  bind_variable(scope, name, function, set.shape ? py::handle(function) : py::handle(), doc);
}

// A `std::function` that C++ gave to Python.
struct Closure {
  Object box;
  Code code;
};

static PyObject* call_closure(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  const auto& closure = *static_cast<Closure*>(PyCapsule_GetPointer(self, nullptr));
  if (const std::size_t wanted = closure.code.arity - 1; static_cast<std::size_t>(count) != wanted) {
    return PyErr_Format(PyExc_TypeError, "this C++ function takes %zu arguments, not %zd", wanted, count);
  }
  try {
    PyObject* slots[kMaxArguments] = {closure.box};
    std::copy(given, given + count, slots + 1);
    threads::start_call(self);
    CallFrame frame(true);
    PyObject* result = closure.code.invoke(closure.code, slots, frame);
    if (result != no_match()) return parked::unless_raised(result);
    return PyErr_Format(PyExc_TypeError, "incompatible arguments for this C++ function");
  } catch (const py::error_already_set&) {  // Marks this frame for unwinding.ipp.
    return fail();
  } catch (...) {
    return fail();
  }
}

PyObject* make_function(Handle closure, Target target) {
  static PyMethodDef method{"function", reinterpret_cast<PyCFunction>(reinterpret_cast<Erased>(call_closure)),
                            METH_FASTCALL, nullptr};
  if (target.shape->arity > kMaxArguments) raise(PyExc_TypeError, "this C++ function has too many parameters");
  const Object self = boxed(new Closure{Object::borrow(closure), code_of(target)});
  return PyCFunction_New(&method, self.ptr());
}

}  // namespace direct

void def_property(Handle type, const char* name, const char* doc, direct::Target get, direct::Target set,
                  const char* accepts) {
  direct::add_property(type, name, false, doc, get, set, accepts);
}

void def_variable(Handle scope, const char* name, const char* doc, direct::Target get, direct::Target set,
                  const char* accepts) {
  direct::add_property(scope, name, true, doc, get, set, accepts);
}

}  // namespace TREEBIND_NAMESPACE
