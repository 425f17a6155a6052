"""The habits of C interfaces that concern calls: C's syntax, macros, formats and function pointers."""

import array
import copy
import ctypes
import gc
import json
import os
import sys
import weakref
from pathlib import Path

import pytest

import treebind

from ..helpers.stubs import assert_stubs_match

HEADERS = Path(__file__).parent / "c_calls"


@pytest.fixture(scope="module", params=os.environ.get("TREEBIND_TEST_CALLS", "direct pybind11").split())
def m(request, build_module, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "treebind.toml"
    config.write_text(f'calls = "{request.param}"\ninputs = [{json.dumps(str(HEADERS))}]\n')
    return build_module(f"c_calls_{request.param}", "--config", config, "--source", HEADERS / "callbacks.cpp")


@pytest.fixture(scope="module")
def rows(m):
    found = json.loads((Path(m.__file__).parent.parent / "report.json").read_text())["declarations"]
    return {(row["kind"], row["name"]): row for row in found}


def test_keywords_of_cpp_are_names_in_c(m):
    window = m.window()
    window.class_, window.private, window.template = 4, 1, [2, 3]
    assert (m.window_class(this=window), window.private, list(window.template)) == (4, 1, [2, 3])
    assert (m.growth(old=2, new=5), m.protected, m.is_even(4)) == (3, 1, True)


def test_implicit_conversions_of_c(m):
    assert m.kind_at(1) is m.digit


def test_array_parameters_of_c(m):
    assert (m.last_of([4, 5]), m.last_of_pairs(2, [4, 5, 6, 7]), m.third_of([4, 5, 6])) == (5, 7, 6)
    with pytest.raises(ValueError, match="items"):
        m.last_of_pairs(2, [4, 5, 6])
    with pytest.raises((ValueError, TypeError)):
        m.third_of([4, 5])


def test_atomics_and_complex_numbers_of_c(m):
    assert (m.tally_add(m.tally(), 2), m.turned_real(3)) == (6, -3)


@pytest.mark.parametrize("name", ["corner", "tally_bump"])
def test_what_only_c_can_compile_is_reported(rows, name):
    assert rows["function", name]["reason"] == "only-c"


def test_c_that_cannot_be_mended_is_an_error_with_a_fix(run_cli, tmp_path):
    (tmp_path / "only.h").write_text("int one(void);\ntypedef void (*visit)(int items[static 2]);\n")
    done = run_cli("build", "only.h", "--module", "only", "-o", "out", "--opt", "0", cwd=tmp_path, status=2)
    assert "only.h:2:" in done.stderr
    assert "#ifndef __cplusplus" in done.stderr


def test_unnamed_types_at_the_same_place_in_two_headers_stay_apart(tmp_path):
    for name in ("colour", "size"):
        (tmp_path / f"{name}.h").write_text(f"typedef enum {{ first_{name} }} {name};\n")
    model = treebind.read_headers(tmp_path).model
    names = [model.enum(model.parse_type(name)).enumerators[0].simple_name for name in ("colour", "size")]
    assert names == ["first_colour", "first_size"]


@pytest.mark.skipif("clang" in os.environ.get("CXX", ""), reason="Clang cannot link to a keyword")
def test_a_c_library_with_a_keyword_for_a_function_and_a_macro_that_does_not_compile(build_module, tmp_path):
    (tmp_path / "only.h").write_text(
        'int delete(int this);\nint pick(double x);\n#define MISFIT(x) pick((x) + pick("1"))\n'
        "typedef struct { int low, high; } bounds;\n"
        "static inline bounds ordered(int high) { return (bounds){.low = 1, .high = high}; }\n"
        "static inline bounds misordered(int n) { if (n) { bounds b = {.high = 2, .low = 1}; return b; } }\n"
        "static inline int misordered_high(void) { return misordered(1).high; }\n"
    )
    (tmp_path / "only.c").write_text("int delete(int this) { return -this; }\nint pick(double x) { return x; }\n")
    m = build_module("only_c", tmp_path / "only.h", "--source", tmp_path / "only.c")
    assert (m.delete(this=2), m.pick(3.5), m.ordered(5).high) == (-2, 3, 5)
    assert not {"MISFIT", "misordered", "misordered_high"} & set(dir(m))


def test_names_that_python_or_the_c_library_has_taken(m):
    assert (m.classify("7"), m.link) == (m.char_kind.digit, 2)
    comment, pipe = m.comment(), m.pipe()
    comment.line, pipe.width = 3, 4
    assert m.line_of(comment, pipe) == 7
    assert m.token_kind.comment == 1


def test_macros_take_their_types_from_calls_and_fields(m):
    value = m.tagged()
    assert (m.tagged_init(value, tag=2), m.tagged_is_list(value)) == (16, True)
    m.tagged_set(value, 5)
    assert (value.tag, m.tagged_is_list(value)) == (5, False)
    m.tagged_reset(value)
    assert value.tag == 0


def test_a_struct_inherits_the_fields_that_a_macro_repeats(m):
    timer = m.timer()
    assert (m.watcher_start(timer), timer.active) == (1, 1)
    with pytest.raises(TypeError):
        m.watcher_start(m.lookalike())


def test_arithmetic_macros(m):
    assert (m.PACK(1, 2), m.HALF(3), m.DIVIDE_UP(7, 2), m.SIGN(False)) == (258, 1.5, 4, -1)
    with pytest.raises(ZeroDivisionError):
        m.DIVIDE_UP(1, 0)
    with pytest.raises(TypeError):
        m.PACK(1.5, 2)


def test_a_macros_arithmetic_is_right_or_raises(m):
    assert (m.SQUARE(2**31), m.SQUARE(1.5), m.LARGER(1, 2.5), m.FLAG(31)) == (2**62, 2.25, 2.5, -(2**31))
    assert m.MIXED(5) == 5 * 0x9E3779B97F4A7C15 % 2**64
    wrapping = [(m.SQUARE, 2**40), (m.FLAG, 32), (m.FLAG, -1), (m.PACK, 2**55, 0), (m.MAGNITUDE, -(2**63))]
    for macro, *arguments in wrapping:
        with pytest.raises(OverflowError):
            macro(*arguments)
    with pytest.raises((OverflowError, TypeError)):
        m.LARGER(2**70 + 1, 0)


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("tagged_next_tag", "may be null"),
        ("LOOK_UP", "nothing checks"),
        ("RATIO", "may be zero"),
        ("NAME_OF", "spelling"),
        ("SIZE_OF", "may be a type"),
        ("INCREMENT", "assigns"),
        ("EXPORTED", "expression"),
        ("tagged_link", "no plain number"),
        ("FIRST", "any number"),
        ("twice", "function of the same name"),
    ],
)
def test_other_macros_are_reported(rows, name, why):
    assert rows["macro", name]["status"] != "bound"
    assert why in rows["macro", name]["detail"]


def test_a_macro_inherits_its_contract(m):
    assert m.tagged_is_list(None) is False


def test_user_data_leaves_both_signatures_and_a_replaced_handler_is_released(m):
    heard, first, second = [], m.bell_new(), m.bell_new()
    m.bell_set_handler(first, lambda times: heard.append(("first", times)))

    def handler(times):
        heard.append(("second", times))

    m.bell_set_handler(second, handler)
    watch = weakref.ref(handler)
    del handler
    gc.collect()
    m.bell_ring(second, 2)
    m.bell_ring(first, 1)
    m.bell_set_handler(second, None)
    m.bell_ring(second, 3)
    assert (heard, watch()) == ([("second", 2), ("first", 1)], None)


def test_a_handler_ends_with_its_handle(m):
    bell, handler = m.bell_new(), lambda times: None
    m.bell_set_handler(bell, handler)
    watch = weakref.ref(handler)
    del handler
    m.bell_free(bell)
    assert watch() is None


def test_a_destroy_function_ends_a_callback_and_a_late_call_raises(m):
    bell, handler = m.bell_new(), lambda times: None
    m.bell_connect(bell, handler)
    watch = weakref.ref(handler)
    del handler
    m.bell_ring(bell, 1)
    m.bell_disconnect(bell)
    m.bell_disconnect(bell)
    assert watch() is None
    with pytest.raises(ReferenceError, match="nothing keeps"):
        m.bell_ring(bell, 1)


def test_a_callback_lasts_as_long_as_what_is_made_with_it(m):
    heard = []
    handler = lambda times: heard.append(times)  # noqa: E731, PLW0108
    m.bell_create(handler)
    watch = weakref.ref(handler)
    del handler
    gc.collect()
    m.bell_ring(m.bell_latest(), 5)
    m.bell_free(m.bell_latest())
    assert (heard, watch()) == ([5], None)


def test_a_cycle_through_a_field_is_collected(m):
    curve = m.integrand()
    curve.f = lambda x, curve=curve: x
    watch = weakref.ref(curve)
    del curve
    gc.collect()
    assert watch() is None


def test_a_handle_is_only_lent_to_a_callback(m):
    kept = []
    m.each_bell(kept.append)
    with pytest.raises(ReferenceError, match="lent"):
        m.bell_ring(kept[0], 1)


def test_a_copy_of_a_struct_keeps_its_callback(m):
    curve = m.integrand()
    curve.f = lambda x: 3
    twin = copy.copy(curve)
    curve.f = None
    del curve
    assert m.midpoint(twin, 0, 1) == 3


def test_a_method_has_one_address(m):
    bell, heard = m.bell_new(), []
    m.bell_set_handler(bell, heard.append)
    assert (m.bell_has_handler(bell, heard.append), m.bell_has_handler(bell, [].append)) == (1, 0)


def test_each_callable_has_an_entry_point_without_user_data(m):
    def tenfold(value):
        return value * 10

    m.install(0, lambda value: value + 1)
    m.install(1, tenfold)
    gc.collect()
    assert (m.run_slot(0, 4), m.run_slot(1, 4), m.installed(1)) == (5, 40, tenfold)
    negated = m.installed(-1)
    m.install(0, negated)
    assert (negated(2), m.run_slot(0, 3), m.installed(0)) == (-2, -3, negated)
    assert m.apply(lambda outer: m.apply(lambda inner: inner + outer, 1), 20) == 21
    for unsuitable in (None, 7, m.COPY_TEXT):
        with pytest.raises(TypeError):
            m.apply(unsuitable, 1)


def test_there_are_as_many_entry_points_as_callables(m):
    curves = [m.integrand() for _ in range(5000)]
    for height, curve in enumerate(curves):
        curve.f = lambda x, height=height: height
    assert [m.midpoint(curve, 0, 1) for curve in curves] == list(range(5000))


def test_running_out_of_entry_points_raises(m, run_program):
    program = f"""
import resource, {m.__name__} as m
curves = [(m.integrand(), lambda x: 2) for _ in range(50000)]
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (0, limits[1]))
try:
    for curve, function in curves:
        curve.f = function
except MemoryError as error:
    resource.setrlimit(resource.RLIMIT_AS, limits)
    assert "entry point" in str(error), error
    curve.f = function
    assert m.midpoint(curve, 0, 1) == 2
else:
    raise SystemExit("it did not run out")
"""
    run_program(sys.executable, "-c", program, env={"PYTHONPATH": Path(m.__file__).parent.parent})


def test_a_field_holds_a_callable(m):
    curve = m.integrand()
    assert curve.f is None
    curve.f = square = lambda x: x * x
    assert (m.midpoint(curve, 0, 4), curve.f) == (16, square)
    watch = weakref.ref(square)
    del square, curve
    assert watch() is None


def test_arguments_on_the_stack_and_a_result_in_memory(m):
    def wide(*values):
        *small, span, a, b, c = values
        assert (small, span.x, a, b, c) == ([1, 2, 3, 4, 5, 6, 7], 8, 11, 12, 13)
        return span

    assert m.apply_wide(wide) == 10


def test_a_callbacks_parameters_have_contracts(m):
    seen = []
    assert m.each_row(lambda *lists: seen.append(lists) or 7) == 7
    m.each_tag(lambda *given: seen.append(given))
    m.each_warning(seen.append)
    assert seen == [(["1", None], ["a", "b"]), ("she", ["k", "v"]), "3 of ten at 2.5"]

    def objective(x, gradient):
        seen.append(x)
        gradient[1] = 10 * x[1]
        return sum(x)

    def fill(buffer):
        buffer[:2] = b"\1\2"
        return 1, 2

    assert (m.minimise(objective), m.each_chunk(fill)) == (23, 1202)
    with pytest.raises(ValueError, match="released"):
        seen[-1][0]


def test_an_exception_waits_for_the_outer_call(m):
    with pytest.raises(ZeroDivisionError):
        m.apply(lambda value: 1 // value, 0)
    with pytest.raises(TypeError, match="unsuitable str"):
        m.apply(str, 1)
    assert m.apply(abs, -2) == 2


def test_the_first_exception_is_raised_and_later_callbacks_still_run(m):
    seen = []

    def fails(value):
        seen.append(m.apply(abs, -value))
        raise KeyError(value)

    with pytest.raises(KeyError, match="1") as caught:
        m.apply_twice(fails)
    assert (seen, caught.traceback[-1].name, m.apply(abs, 3)) == ([1, 2], "fails", 3)


def test_an_exception_that_no_call_waits_for_is_reported(m, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda what: reported.append(what.exc_type))
    m.install(0, lambda value: 1 // value)
    hook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(m.slot_address(0))
    assert hook(0) == 0
    assert (m.apply(abs, 1), reported) == (1, [ZeroDivisionError])
    # A thread of the C library's own has no Python frame.
    libc, thread = ctypes.CDLL(None), ctypes.c_void_p()
    libc.pthread_create(ctypes.byref(thread), None, hook, None)
    libc.pthread_join(thread, None)
    assert reported == [ZeroDivisionError] * 2


def test_data_with_a_destructor(m):
    assert (m.label_set("fig", m.COPY_TEXT), m.label_get()) == (3, "copied")
    dropped = []
    for destructor in (None, lambda: dropped.append(True)):
        m.label_set("".join(["plum"] * 2), destructor)
        gc.collect()
        assert m.label_get() == "plumplum"
        m.label_drop()
    assert dropped == [True]


def test_a_format_is_never_one(m, rows):
    assert (m.note_printf(1, "100%s %n"), m.noted()) == (9, "100%s %n")
    assert (m.shout_printf("a"), m.shout_printf("a", "b")) == (1, 2)
    assert rows["function", "note_unpack"]["reason"] == "variadic"


def test_overloads_are_told_apart_by_what_a_function_takes(m):
    assert (m.each_of(lambda a: a), m.each_of(lambda a, b: a + b), m.each_of(abs)) == (1, 3, 1)


def test_a_char_may_be_a_number(m):
    assert (m.overlap(1, 2), m.overlap(1, 1), m.first_letter("ab")) == (0, 1, "a")
    assert [m.label_style(value) or m.noted() for value in (True, "a")] == ["1", "97"]


def test_the_stubs_type_each_callback(m):
    stub = Path(m.__file__).with_suffix(".pyi").read_text()
    assert "on_ring: Callable[[int], None] | None) -> None" in stub
    assert "Callable[[list[str | None], list[str | None]], int]" in stub
    assert_stubs_match(m)


def test_a_callback_returns_bytes_with_their_length(m):
    pieces = iter(["a\1", bytearray(b"\0\2"), None])
    assert m.each_piece(lambda: next(pieces)) == 3


def test_lengths_that_precede_their_arrays(m):
    seen = []
    m.each_system(lambda result, x, gradient: seen.append((len(result), list(x))))
    assert seen == [(1, [1, 2])]


def test_the_user_data_of_an_earlier_callback_is_dropped(m):
    assert m.bell_hook(m.bell_new(), print) is None


def test_user_data_beside_a_struct_of_callbacks(m):
    curve = m.integrand()
    curve.f = lambda x: x + 4
    assert m.at_zero(curve) == 4


@pytest.mark.parametrize("name", ["device_watch", "engine_log_to"])
def test_an_untyped_handle_is_no_user_data(rows, name):
    assert rows["function", name]["status"] != "bound"


def test_text_of_unsigned_characters(m):
    seen = []
    m.each_element(lambda *given: seen.append(given))
    assert seen == [("a", ["k"])]


def test_a_rule_describes_a_callbacks_arrays(m):
    def slope(y, dydt):
        dydt[1] = len(y) + len(dydt) + y[1]

    assert m.apply_slope(slope) == 6


def test_the_fields_of_another_headers_struct_bring_their_types(run_cli, tmp_path):
    (tmp_path / "other.h").write_text("enum mode { fast };\nstruct options { enum mode mode; };\n")
    (tmp_path / "api.h").write_text('#include "other.h"\nint start(struct options given);\n')
    run_cli("generate", "api.h", "--module", "api", "-o", "out", cwd=tmp_path)
    assert "class mode(" in (tmp_path / "out/api/__init__.pyi").read_text()


def test_a_private_tag_gets_its_typedef_from_another_header(run_cli, tmp_path):
    (tmp_path / "other.h").write_text("typedef struct _handlers handlers;\n")
    (tmp_path / "api.h").write_text('#include "other.h"\nstruct _handlers { int (*start)(int); };\n')
    run_cli("generate", "api.h", "--module", "api", "-o", "out", cwd=tmp_path)
    assert "handlers: TypeAlias = _handlers" in (tmp_path / "out/api/__init__.pyi").read_text()


def test_a_plain_struct_of_the_system_has_its_fields(m):
    delay = m.timeval()
    delay.tv_sec, delay.tv_usec = 2, 5
    assert m.microseconds(delay) == 2_000_005


def test_a_struct_that_will_be_called_back_with_lasts_as_long_as_what_calls_it(m):
    reactor, errand, chime, seen = m.reactor(), m.errand(number=1), m.chime(number=2), []
    m.reactor_submit(reactor, errand, lambda each: seen.append(each.number))
    m.chime_init(reactor, chime)
    m.chime_start(chime, lambda each: seen.append(each.number))
    structs = [weakref.ref(errand), weakref.ref(chime)]
    del errand, chime
    gc.collect()
    assert all(each() for each in structs)
    m.reactor_run(reactor)
    assert seen == [1, 2]
    del reactor
    gc.collect()
    assert not any(each() for each in structs)


@pytest.mark.parametrize("is_sliced", [True, False])
def test_each_request_keeps_its_buffer_until_it_is_used_again(m, is_sliced):
    def submit(errand):
        data = array.array("b", bytes(8))
        if is_sliced:
            m.reactor_read(reactor, errand, [m.slice_init(data)], id)
        else:
            m.reactor_random(reactor, errand, data, id)
        return weakref.ref(data)

    reactor, reused = m.reactor(), m.errand()
    buffers = [submit(m.errand()), submit(reused), submit(m.errand()), submit(reused)]
    gc.collect()
    assert [each() is not None for each in buffers] == [True, False, True, True]
    reactor = reused = None
    gc.collect()
    assert not any(each() is not None for each in buffers)


def test_a_request_of_one_object_does_not_replace_that_of_another(m):
    lines, seen = [m.line(), m.line()], []
    for number, line in enumerate(lines):
        m.line_begin(line, m.errand(number=number), lambda each: seen.append(each.number), b"options")
    gc.collect()
    for line in lines:
        m.line_finish(line)
    assert seen == [0, 1]


def test_a_header_may_define_plain_words_as_macros(build_module, tmp_path):
    words = ("Entry", "EntryPoint", "Erased", "Function", "Target", "ShapeOf", "direct", "kShape", "kTies")
    (tmp_path / "words.h").write_text(
        "".join(f"#define {word} 3\n" for word in words)
        + "#define add(a, b) ((a) + (b))\n#define enter(a) (a)\n#define bound_check(a) (a)\n"
        "struct box { int size; };\ninline int check(int a, int b) { return add(a, b); }\n"
        "inline box* same(box* given) { return given; }\n"
    )
    words = build_module("words", tmp_path / "words.h")
    assert words.check(words.same(words.box(size=2)).size, words.Target) == 5


def test_freeing_a_list_ends_its_nodes_and_freeing_a_node_does_not(m):
    first = m.beads_new(4)
    second, last = first.next, first.next.next.next
    m.bead_free(first)
    assert (second.number, last.number) == (3, 1)
    m.beads_free_all(second)
    with pytest.raises(ReferenceError, match="beads_free_all"):
        _ = last.number
