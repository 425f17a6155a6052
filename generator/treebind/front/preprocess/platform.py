"""What a compiler knows without reading a file: predefined macros, its own headers, and its features.

This is g++ 12 on the running platform, whichever compiler is installed, so that the output never depends on that.
"""

import os
import re
import sys
from functools import cache

from treebind.base.diagnostics import TreebindError
from treebind.base.patterns import regex
from treebind.front.preprocess.tokens import name_set

BUILT_IN = "<built-in>"
"""The folder of the headers that treebind supplies."""
_DATA = os.path.join(os.path.dirname(__file__), "include")

_CPYTHON = ("Python.h", "frameobject.h", "pythread.h", "structmember.h", "structseq.h")
_PYBIND11 = "pybind11/pybind11.h"

_STANDARDS = {"98": 199711, "03": 199711, "11": 201103, "0x": 201103, "14": 201402, "1y": 201402, "17": 201703}
_STANDARDS |= {"1z": 201703, "20": 202002, "2a": 202002, "23": 202100, "2b": 202100, "26": 202400, "2c": 202400}
_MACOS_SDKS = (
    "/Library/Developer/CommandLineTools/SDKs/MacOSX.sdk",
    "/Applications/Xcode.app/Contents/Developer/Platforms/MacOSX.platform/Developer/SDKs/MacOSX.sdk",
)

_C_LIBRARY = name_set(
    "assert ctype errno fenv float inttypes limits locale math setjmp signal stdarg stddef stdint stdio stdlib string "
    "time uchar wchar wctype"
)
_OWN_HEADERS = name_set("complex.h float.h limits.h math.h stdarg.h stdatomic.h stddef.h stdint.h version")
_LATER_LIBRARY = name_set("flat_map flat_set format generator mdspan print stdfloat")
"""Including these is no fault, but older compilers lack them, so `__has_include` denies them."""
_LIBRARY = _LATER_LIBRARY | name_set(
    "algorithm any array atomic barrier bit bits/c++config.h bits/functexcept.h bits/stdc++.h bitset ccomplex "
    "charconv chrono ciso646 codecvt compare complex concepts condition_variable coroutine cstdalign cstdbool ctgmath "
    "cxxabi.h deque exception execution expected experimental/filesystem experimental/optional "
    "experimental/string_view filesystem forward_list fstream functional future initializer_list iomanip ios iosfwd "
    "iostream istream iterator latch limits list locale map memory memory_resource mutex new numbers numeric optional "
    "ostream queue random ranges ratio regex scoped_allocator semaphore set shared_mutex source_location span "
    "spanstream sstream stack stacktrace stdexcept stop_token streambuf string string_view syncstream system_error "
    "thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant vector"
)
_BRINGING_STDIO = {"string", "iostream", "istream", "ostream", "sstream", "fstream", "stdexcept", "bits/stdc++.h"}
_EMPTY_HEADER = regex(
    r"(iso646|stdalign|stdbool|stdnoreturn|cpuid|unwind|omp|mm_malloc|arm_\w+|(x86|x86gpr|\wmm|mm)intrin)\.h"
)

_STANDARD_ATTRIBUTES = {"noreturn": 200809, "deprecated": 201309, "fallthrough": 201603, "maybe_unused": 201603}
_STANDARD_ATTRIBUTES |= {"nodiscard": 201907, "likely": 201803, "unlikely": 201803, "no_unique_address": 201803}
_GNU_ATTRIBUTES = name_set(
    "abi_tag access alias aligned alloc_align alloc_size always_inline artificial assume_aligned cleanup cold const "
    "constructor deprecated destructor error fallthrough flatten format format_arg gnu_inline hot init_priority leaf "
    "malloc may_alias mode no_instrument_function no_sanitize no_sanitize_address no_sanitize_thread "
    "no_sanitize_undefined noclone noinline nonnull nonstring noreturn nothrow optimize packed pure returns_nonnull "
    "returns_twice section sentinel target tls_model unavailable unused used vector_size visibility warn_unused "
    "warn_unused_result warning weak weakref"
)
_BUILTINS = regex(
    r"__builtin_(?!assume$|debugtrap|bitreverse|rotate|unpredictable|operator_|is_aligned|align_|nontemporal|COLUMN"
    r"|elementwise|reduce_|readcyclecounter|addc|subc|source_|verbose_trap|clzg|ctzg|popcountg|is_within)\w+"
    r"|__(atomic|sync)_\w+|__integer_pack|__underlying_type|__has_(virtual_destructor|unique_object_representations)"
    r"|__is_(abstract|aggregate|assignable|base_of|class|constructible|empty|enum|final|literal_type|pod|polymorphic"
    r"|same|same_as|standard_layout|trivial|trivially_(assignable|constructible|copyable)|union"
    r"|nothrow_(assignable|constructible))"
)


def _machine() -> str:
    machine = os.uname().machine if hasattr(os, "uname") else "x86_64"
    return {"arm64": "aarch64", "amd64": "x86_64"}.get(machine, machine)


def system_include_dirs() -> tuple[str, ...]:
    if sys.platform == "darwin":
        sdks = [sdk for sdk in (os.environ.get("SDKROOT", ""), *_MACOS_SDKS) if os.path.isdir(sdk)]
        return ("/usr/local/include", *(f"{sdk}/usr/include" for sdk in sdks[:1]))
    return ("/usr/local/include", f"/usr/include/{_machine()}-linux-gnu", "/usr/include")


def cxx_standard(std: str) -> str:
    """Headers are always read as C++, the language of the bindings. A C standard stands for C++17."""
    match = re.fullmatch(r"(c|gnu)(?:\+\+(\w\w)|89|90|99|11|17|18|2x|23)", std)
    if not match or (match[2] or "17") not in _STANDARDS:
        fix = "use c++11, c++14, c++17, c++20 or c++23"
        raise TreebindError("bad-std", f"unknown language standard '{std}'", fix=fix)
    return f"{match[1]}++{match[2] or 17}"


def predefined(std: str) -> str:
    """Directives that define the predefined macros."""
    dialect, _, year = cxx_standard(std).partition("++")
    system = {"darwin": "__APPLE__", "win32": "_WIN32"}.get(sys.platform, "__linux__")
    flags = [system, f"__{_machine()}__", *(["__STRICT_ANSI__"] if dialect == "c" else [])]
    lines = [f"#define __cplusplus {_STANDARDS[year]}L", *(f"#define {name} 1" for name in flags)]
    return "\n".join([*lines, _data("predefined")])


def _is_for_python(name: str) -> bool:
    """Every binding is compiled with these at hand. Only the names of pybind11's classes matter here."""
    return name in _CPYTHON or name.startswith("pybind11/")


def has_header(name: str) -> bool:
    is_wrapper = name.startswith("c") and name[1:] in _C_LIBRARY
    return (
        is_wrapper
        or _is_for_python(name)
        or name in _LIBRARY
        or name in _OWN_HEADERS
        or bool(_EMPTY_HEADER.fullmatch(name))
    )


def standard_header(path: str) -> str | None:
    """The name by which any compiler finds this file, if it is one of the standard library's."""
    folder, name = os.path.split(path)
    if folder != BUILT_IN and folder not in system_include_dirs():
        return None
    is_c = name.endswith(".h") and name[:-2] in _C_LIBRARY
    is_cpp = name in _LIBRARY or (name.startswith("c") and name[1:] in _C_LIBRARY)
    return name if is_c or (is_cpp and "." not in name) else None


def header_text(name: str) -> str:
    """The C++ library's headers declare nothing here: they give its macros, and bring in what it takes from C's."""
    if name in _OWN_HEADERS:
        return _data(name.removesuffix(".h"))
    if name in _CPYTHON:
        # The oldest that is supported, so that the output is the same for all.
        return "#define PY_MAJOR_VERSION 3\n#define PY_MINOR_VERSION 11\n#define PY_VERSION_HEX 0x030B00F0"
    if _is_for_python(name):
        return _data("pybind11") if name == _PYBIND11 else f"#include <{_PYBIND11}>"
    if _EMPTY_HEADER.fullmatch(name):
        return ""
    brought = ["sys/types.h", "stdio.h", "time.h", "errno.h"] if name in _BRINGING_STDIO else []
    included = ["version", *(brought if name in _LIBRARY else [f"{name[1:]}.h"])]
    return "\n".join(["#pragma once", *(f"#include <{header}>" for header in included)])


def is_available(path: str) -> bool:
    """Whether `__has_include` is true for a header that was found."""
    return path.removeprefix(BUILT_IN + "/") not in _LATER_LIBRARY


def feature(query: str, operand: str) -> int:
    """The value of `__has_attribute(operand)` and its relatives."""
    if query == "__has_builtin":
        return int(bool(_BUILTINS.fullmatch(operand.strip())))
    scope, _, name = (part.strip().strip("_") for part in operand.rpartition("::"))
    if not scope and name in _STANDARD_ATTRIBUTES:
        return _STANDARD_ATTRIBUTES[name]
    return int(scope in ("", "gnu") and name in _GNU_ATTRIBUTES)


@cache
def _data(name: str) -> str:
    with open(os.path.join(_DATA, f"{name}.txt"), encoding="utf-8") as file:
        return file.read()
