"""The compiler's and linker's command lines. They run in the build folder."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence

from msgspec import Struct

from treebind.base.cuda_toolkit import cuda_home
from treebind.base.diagnostics import TreebindError
from treebind.base.paths import is_below, short_path
from treebind.build.sources import RuntimeUnit, Sources
from treebind.build.toolchain import Toolchain, environment_words, find_nvcc, launcher_for

RUNTIME_LIBRARY = "libtreebind.a"
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C")
_LINKED_AS_THEY_ARE = (".o", ".a")
_NVCC_LEAVE = ["--expt-relaxed-constexpr", "--extended-lambda"]
"""These only allow more, and much code counts on them. `treebind-config.cmake` has them too."""
_RELOCATABLE = frozenset({"-rdc=true", "--relocatable-device-code=true"})
_TOO_OLD = ("98", "03", "11", "14")
_SPARED_PASSES = ("-fno-ipa-icf", "-fno-reorder-blocks-and-partition", "-fno-schedule-insns2")
"""They take a tenth of GCC's time on bindings, and only merge, move or reorder code."""
_SPARED_IN_RUNTIME = (
    *("-fno-inline-functions", "-fno-partial-inlining", "--param=max-inline-insns-single=20", "-fno-ipa-sra"),
    *("-fno-ipa-cp", "-fno-gcse", "-fno-tree-pre", "-fno-code-hoisting", "-fno-tree-vrp", "-fno-tree-vectorize"),
)
"""They take a quarter of GCC's time on the runtime, which marks what its calls need inlined."""
_LATE_COLLECTION = "--param=ggc-min-heapsize=524288"
"""GCC then collects no garbage below 512 MB, which most sources never reach."""
_SHARED_MACRO = re.compile(r"-[DU](_GLIBCXX|_LIBCPP|PYBIND11_|Py_|TREEBIND_|NDEBUG\b)")
"""Macros that change layouts which the runtime and a module share. `treebind-config.cmake` has them too."""


class Compilation(Struct, frozen=True):
    source: str
    object: str
    command: tuple[str, ...]

    @property
    def depfile(self) -> str:
        return f"{self.object}.d"


class Commands:
    def __init__(self, sources: Sources, toolchain: Toolchain, opt: int) -> None:
        self.sources, self.settings, self.toolchain, self.opt = sources, sources.settings, toolchain, opt
        self.generated, self.uses_cuda = sources.generated, sources.uses_cuda
        dialect, year = self.settings.parse.std.split("++")
        self.std = f"{dialect}++{'17' if year in _TOO_OLD else year}"
        self._is_relocatable = sources.links_device_code or not _RELOCATABLE.isdisjoint(environment_words("CUDAFLAGS"))
        self.compilations = self._compilations()

    def support_flags(self, opt: int | None = None) -> list[str]:
        """What compiles the runtime's headers. A precompiled header depends on these flags and on no others."""
        opt = self.opt if opt is None else opt
        flags = [f"-std={self.std}", *_code_flags(opt), "-fvisibility-inlines-hidden"]
        # Defining NDEBUG would do this too, but would also change what the user's headers declare.
        flags += ["-DPYBIND11_NO_ASSERT_GIL_HELD_INCREF_DECREF"] * (opt > 0)
        flags += _SPARED_PASSES if opt > 1 and self.toolchain.is_gcc else ()
        flags += [_LATE_COLLECTION] * self.toolchain.is_gcc
        flags += [f"-I{folder}" for folder in self.toolchain.python_include_dirs]
        flags += [*environment_words("CPPFLAGS"), *environment_words("CXXFLAGS")]
        return [*flags, *filter(_SHARED_MACRO.match, self._macro_flags())]

    def runtime_flags(self, unit: RuntimeUnit) -> list[str]:
        """One optimised runtime serves every level but 0, whose users would rather not wait for it."""
        toolkit = self.settings.parse.fallback_dirs if unit.uses_cuda else ()
        spared = _SPARED_IN_RUNTIME if self.opt and self.toolchain.is_gcc else ()
        return [
            *self.support_flags(2 if self.opt else 0),
            *spared,
            "-Icpp",
            *(f"-idirafter{folder}" for folder in toolkit),
        ]

    def for_runtime(self, unit: RuntimeUnit) -> Compilation:
        command = [*self._cpp_compiler(), *self.runtime_flags(unit)]
        return _compilation(command, unit.source, f"objects/treebind-{os.path.basename(unit.source)}.o")

    def _compilations(self) -> list[Compilation]:
        sources = [source for source in self.settings.sources if not source.endswith(_LINKED_AS_THEY_ARE)]
        # The generated code includes these.
        included = {
            self.sources.included_source,
            *(path for path in self.settings.parse.inputs if path.endswith(".cu")),
        }
        sources = [source for source in sources if source not in included]
        compilations = []
        for source in [*self.generated, *sources]:
            tag = "" if source in self.generated else "-" + hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
            target = f"objects/{os.path.basename(source)}{tag}.o"
            compilations.append(_compilation([*self._compiler(source), *self._header_flags(source)], source, target))
        return compilations

    def link(self, objects: Sequence[str], target: str) -> list[str]:
        settings = self.settings
        if sys.platform == "darwin":
            kind = ["-bundle", "-undefined", "dynamic_lookup"]
        else:
            # A library may only lead to the one that has the symbols, so none is dropped as unneeded.
            kind = ["-shared", "-Wl,--no-as-needed", "-Wl,--no-demangle", "-Wl,--exclude-libs,ALL"]
        command = [*self.toolchain.compiler, *environment_words("CXXFLAGS"), *kind, "-pthread", "-o", target, *objects]
        command += [source for source in settings.sources if source.endswith(_LINKED_AS_THEY_ARE)]
        command += [RUNTIME_LIBRARY]
        for folder in settings.library_dirs:
            command += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
        command += [*environment_words("LDFLAGS"), *(f"-l{name}" for name in settings.libraries), *settings.link_flags]
        command += settings.parse.target_flags
        return command + self._cuda_link_flags()

    def device_link(self, target: str) -> list[str] | None:
        """None unless device code is relocatable."""
        objects = [step.object for step in self.compilations if step.source.endswith(".cu")]
        return [*self._nvcc(), "-dlink", *objects, "-o", target] if objects and self._is_relocatable else None

    def _nvcc(self) -> list[str]:
        host = os.environ.get("CUDAHOSTCXX") or self.toolchain.compiler[0]
        return [*find_nvcc(), "-ccbin", host, "-Xcompiler=-fPIC,-fvisibility=hidden"]

    def _cpp_compiler(self) -> list[str]:
        toolchain = self.toolchain
        # Without these, GCC hides a precompiled header's files from the depfile and from a compiler cache.
        precompiled = ["-fpch-deps", *["-fpch-preprocess"] * bool(toolchain.launcher)] * toolchain.is_gcc
        return [*toolchain.launcher, *toolchain.compiler, *precompiled]

    def _compiler(self, source: str) -> list[str]:
        toolchain = self.toolchain
        if source.endswith(_CPP_SUFFIXES):
            lax = ["-fpermissive"] * (self.sources.is_lax and toolchain.is_gcc)
            quiet = ["-Wno-deprecated-declarations", *lax] * (source in self.generated)
            return [*self._cpp_compiler(), *self.support_flags(), *quiet]
        if source.endswith(".c"):
            compiler = environment_words("CC") or [toolchain.compiler[0], "-x", "c"]
            flags = ["-fexceptions", *environment_words("CPPFLAGS"), *environment_words("CFLAGS")]
            return [*launcher_for("C"), *compiler, *_code_flags(self.opt), *flags]
        if source.endswith(".cu"):
            flags = [f"-std={self.std.replace('gnu', 'c')}", f"-O{self.opt}", *["-rdc=true"] * self._is_relocatable]
            flags += _NVCC_LEAVE
            return [*self._nvcc(), *flags, *(f"-I{folder}" for folder in toolchain.python_include_dirs)]
        fix = "a source ends in .c, .cpp, .cc, .cxx or .cu; a header is an input"
        raise TreebindError("bad-source", f"cannot compile {short_path(source)}", fix=fix)

    def _header_flags(self, source: str) -> list[str]:
        settings, parse = self.settings, self.settings.parse
        flags = ["-Icpp", *(f"-I{folder}" for folder in parse.include_dirs)]
        headers = (*parse.inputs, *settings.extra_cpp)
        outside = [path for path in headers if not any(is_below(path, folder) for folder in parse.include_dirs)]
        own_folders = dict.fromkeys(
            os.path.dirname(path) for path in (*outside, settings.config_file, self.sources.included_source) if path
        )
        if source.endswith(".cu"):
            flags += [f"-I{folder}" for folder in own_folders]
            flags += [f"-Xcompiler={flag}" for flag in parse.target_flags]
        else:
            # Not -I, by which a library's own `time.h` would hide the system's.
            flags += [f"-iquote{folder}" for folder in own_folders]
            flags += [f"-idirafter{folder}" for folder in parse.fallback_dirs]
            flags += parse.target_flags
        flags += [word for name in parse.forced_includes for word in ("-include", name)]
        return [*flags, *self._macro_flags()]

    def _macro_flags(self) -> list[str]:
        parse = self.settings.parse
        return [*(f"-D{text}" for text in parse.defines), *(f"-U{name}" for name in parse.undefines)]

    def _cuda_link_flags(self) -> list[str]:
        home = cuda_home() if self.uses_cuda else None
        if home is None:
            return []
        folders = [folder for folder in (f"{home}/lib64", f"{home}/lib") if os.path.isdir(folder)]
        flags = [f"-L{folder}" for folder in folders]
        if sum(step.source.endswith(".cu") for step in self.compilations) > 1:
            # A header may define a kernel that is not inline, if its author expected only one source to include it.
            flags += ["-Wl,--allow-multiple-definition"] * any(name.endswith(".cu") for name in self.generated)
        # Kernels that launch kernels call into this.
        flags += ["-lcudadevrt"] * (
            self._is_relocatable and any(os.path.isfile(f"{folder}/libcudadevrt.a") for folder in folders)
        )
        if any("cudart" in name for name in (*self.settings.libraries, *self.settings.link_flags)):
            return flags + [f"-Wl,-rpath,{folder}" for folder in folders]
        return [*flags, "-lcudart_static", "-ldl", "-lrt"]


def _code_flags(opt: int) -> list[str]:
    return [f"-O{opt}", "-fPIC", "-fvisibility=hidden", "-pthread"]


def _compilation(command: Sequence[str], source: str, target: str) -> Compilation:
    return Compilation(source, target, (*command, "-MD", "-MF", f"{target}.d", "-c", source, "-o", target))
