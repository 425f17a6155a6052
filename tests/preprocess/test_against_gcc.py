"""Seeded random programs, and real headers, must give the tokens that g++ gives."""

import random

import pytest

from .preprocessing import codes, gcc, lex, needs_gcc, placed, run, tokens

pytestmark = needs_gcc
OPERATORS = ["+", "-", "*", "/", "%", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||", "and"]
OPERANDS = [
    *("0", "1", "2", "7", "63", "64", "1u", "3UL", "010", "0x1F", "0b11", "1'000", "'a'", r"'\n'", r"'\x41'", "L'a'"),
    *("9223372036854775807", "0xFFFFFFFFFFFFFFFF", "true", "false", "UNKNOWN", "SUM", "TWICE(3)", "HAS_SUM"),
    *("defined SUM", "defined(UNKNOWN)"),
]


def random_macros(rng, prefix):
    """Macros that use each other freely, and then text that uses them."""
    arities = {f"{prefix}{letter}": rng.choice([None, None, 0, 1, 1, 2, "..."]) for letter in "ABCDE"}

    def soup(parameters, depth, variadic=False):
        items = []
        for _ in range(rng.randrange(4 - min(depth, 2))):
            name, roll = rng.choice(list(arities)), rng.random()
            word = rng.choice([*parameters, name, "x", prefix])
            if roll < 0.35 and depth < 3:
                count = rng.randrange(1, 4) if arities[name] == "..." else arities[name] or 0
                items.append(f"{name}({','.join(soup(parameters, depth + 1) for _ in range(count))})")
            elif roll < 0.45 and parameters:
                items.append(f"{word} ## {rng.choice([*parameters, 'A', 'B', '1'])}")
            elif roll < 0.5 and parameters:
                items.append(f"#{rng.choice(parameters)}")
            elif roll < 0.6 and variadic:
                items.append(f"__VA_OPT__({soup(parameters, depth + 1)})")
            else:
                items.append(rng.choice([word, word, word, "-", "+", "1", '"s"', "(x)", "()"]))
        return " ".join(items)

    lines = []
    for name, arity in arities.items():
        if arity == "...":
            lines.append(f"#define {name}(a, ...) {soup(['a', '__VA_ARGS__'], 0, variadic=True)}")
        else:
            parameters = ["a", "b"][: arity or 0]
            lines.append(
                f"#define {name}{'' if arity is None else '(' + ','.join(parameters) + ')'} {soup(parameters, 0)}"
            )
    return [*lines, f"{soup([], 0)} {soup([], 0)} {soup([], 0)} ;", "NEXT"]


def random_expression(rng, depth=0):
    roll = rng.random()
    if depth > 3 or roll < 0.2:
        return rng.choice(OPERANDS)
    a, b, c = (random_expression(rng, depth + 1) for _ in range(3))
    if roll < 0.35:
        return f"{rng.choice('-+!~')} {a}"
    return (
        f"{a} ? {b} : {c}"
        if roll < 0.45
        else rng.choice(["{} {} {}", "({} {} {})"]).format(a, rng.choice(OPERATORS), b)
    )


def compare_sections(folder, sections, preamble=()):
    """One run of g++ judges them all. Those that it rejects are left out, and most must remain."""
    text = "\n".join([*preamble, *(line for section in sections for line in section)])
    unit = run(folder, text, std="c++20")
    output, bad_lines = gcc(folder / "api.h", "-std=c++20")
    ours, theirs = (" ".join(found).split("NEXT") for found in (tokens(unit), lex(output)))
    assert len(ours) == len(theirs) == len(sections) + 1
    line, compared = len(preamble) + 1, 0
    for section, got, want in zip(sections, ours, theirs, strict=False):
        if bad_lines.isdisjoint(range(line, line + len(section))):
            assert got == want, "\n".join(section)
            compared += 1
        line += len(section)
    assert compared > len(sections) / 2


@pytest.mark.parametrize("seed", range(4))
def test_random_macros(tmp_path, seed):
    rng = random.Random(seed)
    compare_sections(tmp_path, [random_macros(rng, f"M{index}") for index in range(400)])


@pytest.mark.parametrize("seed", range(2))
def test_random_conditions(tmp_path, seed):
    rng = random.Random(seed)
    sections = []
    for _ in range(400):
        expression = random_expression(rng)
        tests = (expression, f"({expression}) < 0", f"({expression}) & 2", f"(0 * ({expression}) - 1) > 0")
        sections.append([*(line for test in tests for line in (f"#if {test}", "y", "#else", "n", "#endif")), "NEXT"])
    compare_sections(
        tmp_path, sections, ["#define SUM 1 + 2", "#define TWICE(x) x * 2", "#define HAS_SUM defined(SUM)"]
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_include_graphs(tmp_path, seed):
    rng = random.Random(seed)
    files = {}
    for index in range(6):
        for folder in rng.sample(["one", "two", "three"], 2):
            lines = [f"{folder}{index} STATE"]
            for other in rng.sample(range(index + 1, 6), min(2, 5 - index)):
                lines += [
                    f"#if __has_include(<h{other}.h>)",
                    rng.choice(["#include <h{}.h>", '#include "h{}.h"']).format(other),
                ]
                lines += ["#endif", "#undef STATE", f"#define STATE {rng.randrange(99)}"]
            guard = f"G_{folder}{index}"
            forms = ["{}", "#pragma once\n{}", f"#ifndef {guard}\n#define {guard}\n{{}}\n#endif"]
            files[f"{folder}/h{index}.h"] = rng.choice(forms).format("\n".join(lines)) + "\n"
    folders = ["one", "two", "three"]
    unit = run(tmp_path, {"api.h": "#include <h0.h>\n#include <h1.h>\nSTATE", **files}, include_dirs=folders)
    output, bad_lines = gcc(tmp_path / "api.h", *(f"-I{tmp_path / name}" for name in folders))
    assert not bad_lines
    assert tokens(unit) == lex(output)


def test_limits_and_standards_have_the_compilers_values(tmp_path):
    names = ["__cplusplus", "CHAR_BIT", "CHAR_MIN", "SIZE_MAX", "PTRDIFF_MIN", "UINT64_C(1)", "INTPTR_MAX", "PATH_MAX"]
    names += [f"{kind}_{end}" for kind in ("SHRT", "INT", "LONG", "LLONG", "INT8", "INT64") for end in ("MIN", "MAX")]
    names += ["UINT_MAX", "ULLONG_MAX", "UINT16_MAX", "DBL_MANT_DIG", "FLT_MAX_EXP", "__SIZEOF_POINTER__"]
    includes = "#include <climits>\n#include <cstdint>\n#include <cfloat>\n"
    unit = run(tmp_path, includes, std="c++20")
    checks = "".join(f"#if {name} != {unit.expand_at_end(name)}\n#error\n#endif\n" for name in names)
    (tmp_path / "check.h").write_text(includes + checks)
    assert all(unit.expand_at_end(name) != name for name in names)
    assert gcc(tmp_path / "check.h", "-std=c++20")[1] == set()


def test_the_compiler_route_gives_the_same_unit(tmp_path):
    files = {
        "api é.h": '#include <vector>\n#include "part.h"\n#define N (M + 1)\n/// doc\nnamespace n {\n'
        "__global__ void open(int a[N],\n  void* p = NULL);\n\n\n\n\n\n\n\n\n\nKERNEL void k();\n}\n",
        "part.h": "#define __global__\n#define KERNEL __global__\n#define open open_v2\n#define M 2\nint part;",
    }
    ours, theirs = (run(tmp_path, files, preprocessor=route) for route in ("builtin", "compiler"))
    assert placed(ours) == placed(theirs)
    assert ours.macro_constants() == theirs.macro_constants() != []
    assert theirs.expand(theirs.chunks[-1]).renames[6, "open_v2"] == "open"
    assert theirs.comments(theirs.inputs[0]) == ours.comments(ours.inputs[0])
    assert str(tmp_path / "part.h") in theirs.files
    assert codes(ours) == codes(theirs) == []
