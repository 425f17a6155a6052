import enum
import importlib
import inspect
import io
import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from ..helpers.stubs import assert_stubs_match, assert_stubs_pass_mypy


@pytest.fixture
def m(api):
    return api.values


def test_stubs_describe_the_module(api):
    assert_stubs_match(api)


def test_stubs_pass_mypy(api):
    if api.__name__.endswith("direct"):
        assert_stubs_pass_mypy(api)
    else:
        assert inspect.getdoc(api.values.documented).count("Survives") == 1


def test_keywords_gain_an_underscore(m):
    assert m.yield_(from_=3, lambda_=4) == 12
    assert m.Level.None_.value == -1
    assert m.Level.mro_.value == 2


def test_a_parameter_may_have_its_functions_name(m):
    assert m.scale(scale=4) == 8


def test_an_unnamed_parameter_takes_no_keyword(m):
    assert m.unnamed(1, second=2) == 2
    with pytest.raises(TypeError):
        m.unnamed(arg0=1, second=2)


def test_a_name_that_a_type_and_a_function_share_is_reported(m, outcomes):
    assert m.status_code(m.status()) == 9
    assert [row.get("reason") for row in outcomes("values::status")] == [None, "name-collision"]


def test_namespaces(api, m, outcomes):
    assert (m.revision(), m.deeper.depth(), m.moved()) == (2, 2, 3)
    assert importlib.import_module(f"{api.__name__}.values.deeper") is m.deeper
    assert m.Size.__module__ == f"{api.__name__}.values"
    assert not hasattr(m, "detail")
    assert outcomes("values::detail::hidden")[0]["reason"] == "hidden-namespace"


@pytest.mark.parametrize(
    ("name", "lowest", "highest"), [("small", -128, 127), ("tiny", 0, 255), ("huge", 0, 2**64 - 1)]
)
def test_integers_never_wrap(m, name, lowest, highest):
    function = getattr(m, name)
    assert (function(lowest), function(highest)) == (lowest, highest)
    for wrong in (lowest - 1, highest + 1, 1.5, np.float32(1.5), "1", None):
        with pytest.raises(TypeError):
            function(wrong)


def test_a_bool_is_not_any_object(m):
    assert (m.negate(True), m.negate(0)) == (False, True)
    for wrong in (None, 2, 0.5, "yes"):
        with pytest.raises(TypeError):
            m.negate(wrong)


@pytest.mark.parametrize(("args", "kwargs"), [((), {}), ((1, 2, 3), {}), ((1,), {"from_": 1}), ((1,), {"other": 1})])
def test_calls_that_do_not_fit_raise(m, args, kwargs):
    with pytest.raises(TypeError, match="yield_"):
        m.yield_(*args, **kwargs)


def test_direct_calls_have_signatures(api, m):
    if api.__name__.endswith("direct"):
        assert str(inspect.signature(m.yield_)) == "(from_, lambda_=2)"
        assert pickle.loads(pickle.dumps(m.yield_)) is m.yield_
    else:
        assert type(m.yield_.__self__).__name__.startswith("pybind11")


def test_text_from_headers_stays_text(api, m):
    assert 'Survives )" and """ and {{ name }} and ??/ and' in m.documented.__doc__
    assert "µm" in m.documented.__doc__
    assert api.GREETING == 'say "hi"\\'
    assert m.quote() == "'a\"b\\"


def test_deprecated_functions_warn(m):
    with pytest.warns(DeprecationWarning, match="use documented"):
        assert m.outdated() == 2
    with pytest.warns(DeprecationWarning, match="gone"):
        relic = m.Relic()
    with pytest.warns(DeprecationWarning, match="hidden"):
        assert relic.field == 1


def test_strings(m):
    assert (m.c_length("é"), m.c_length(b"abc")) == (2, 3)
    assert (m.maybe(True), m.maybe(False)) == ("here", None)
    assert (m.tail("abc"), m.wide("é€")) == ("bc", "é€")
    with pytest.raises(ValueError, match="null"):
        m.c_length("a\0b")
    with pytest.raises(TypeError):
        m.c_length(None)


def test_unscoped_enums_are_ints(m):
    assert issubclass(m.Colour, enum.IntEnum)
    assert m.Blue is m.Colour.Blue is m.colour_of(7)
    assert (m.code_of(), m.code_of(m.Green), m.code_of(1)) == (7, 1, 1)
    assert type(m.colour_of(3)) is int
    assert m.kSpare == 5
    with pytest.raises(TypeError):
        m.code_of(m.Read)


def test_bit_masks_are_flags(m):
    assert issubclass(m.Access, enum.IntFlag)
    assert m.all_access() == m.Read | m.Run
    assert m.style_code(m.Style.Bold | m.Style.Italic) == 3


def test_scoped_enums_take_only_members(m):
    assert (m.level_code(), m.level_code(m.Level.None_)) == (1, -1)
    assert m.same(m.Wide.Top).value == 2**64 - 1
    assert pickle.loads(pickle.dumps(m.Level.Low)) is m.Level.Low
    with pytest.raises(TypeError):
        m.level_code(1)


def test_constants(api, m):
    assert (api.LANE_COUNT, api.RATIO) == (4, 0.25)
    assert (m.kLimit, m.kUnit, m.kStart, m.kName) == (16, "mm", m.Level.Low, "name")
    m.kSize.width = 9
    assert m.kSize.width == 3


def test_variables_are_shared_with_cpp(m):
    m.counter = 8
    assert (m.counter, m.read_counter()) == (8, 8)


def test_the_best_overload_wins(m):
    arguments = [True, 1, 2**40, 0.1, "a", m.Red, m.Base(), m.Derived(), [1], [0.5]]
    kinds = ["bool", "int", "long long", "double", "string", "colour", "base", "derived", "ints", "doubles"]
    assert [m.kind(argument) for argument in arguments] == kinds
    assert [m.alternative(value) for value in (True, 1, 0.5)] == ["bool", "int", "double"]


def test_overloads_that_cpp_could_not_choose_between(m):
    assert (m.tied(1), m.tied(1, 2)) == (1, 3)


def test_an_instance_method_keeps_a_shared_name(m, outcomes):
    assert m.Lock().both() == 1
    assert [row["status"] for row in outcomes("values::Lock::both")] == ["bound", "skipped"]


def test_defaults_are_evaluated_on_each_call_that_needs_them(m):
    first = m.fresh(step=1)
    assert (m.fresh(0), m.fresh(step=1)) == (0, first + 1)
    assert (m.area(), m.area(m.Size()), m.all_bits()) == (30, 12, 2**32 - 1)


def test_a_private_default_is_left_to_cpp(m):
    assert (m.Lock().open(), m.Lock().open(1), m.Lock().open(1, 1)) == (42, 3, 2)
    with pytest.raises(TypeError, match="pass code too"):
        m.Lock().open(extra=1)


def test_a_parameter_that_cannot_be_passed_keeps_its_default(m, outcomes):
    assert m.with_context(1, extra=5) == 6
    assert "context" in outcomes("values::with_context")[0]["guesses"][0]


def test_library_types(m):
    assert m.grouped({2, 1}) == {"all": [1, 2]}
    assert m.paired((1, "a")) == (1, "a")
    assert (m.half(), m.half(8)) == (None, 4)
    assert m.doubled(timedelta(seconds=1)) == timedelta(seconds=2)
    assert m.parent("a/b") == Path("a")
    assert m.conjugate(1 + 2j) == 1 - 2j


def test_callables_cross_both_ways(m):
    assert m.apply(lambda value: value + 1, 2) == m.adder(1)(2) == m.apply(m.adder(2), 1) == 3
    assert m.apply(m.scale, 2) == 4
    assert m.resized(lambda size: setattr(size, "width", 9)) == 9
    with pytest.raises(ZeroDivisionError):
        m.apply(lambda value: value // 0, 1)
    with pytest.raises(TypeError, match="str"):
        m.apply(str, 1)


def test_streams_are_file_objects(m):
    text, binary, source = io.StringIO(), io.BytesIO(), io.BytesIO(b"12 34")
    assert (m.print(text, 1), m.print(binary, 2)) == (None, None)
    assert (text.getvalue(), binary.getvalue()) == ("é1\n", "é2\n".encode())
    assert (m.scan(source), m.scan(source), m.scan(io.StringIO("5"))) == (12, 34, 5)
    text.close()
    with pytest.raises(ValueError, match="closed"):
        m.print(text, 1)


def test_a_vector_of_bytes_takes_bytes(m):
    assert [m.octets(data) for data in (b"\0\xff", bytearray(b"\0\xff"), [0, 255])] == [257] * 3


def test_arguments_arrive_whichever_registers_they_take(m):
    r = m.registers
    assert r.narrow(-128, 255, -2, r.Low.Minus, True) == "-128 255 -2 -3 1 "
    assert (
        r.mixed(0.5, -1, 2, r.Cell(), -4.25, 2**64 - 1, 6.5)
        == f"0.500000 -1 2.000000 7 -4.250000 {2**64 - 1} 6.500000 "
    )
    assert [*map(float, r.five_reals(1, 2, 3, 4, 5).split())] == [1, 2, 3, 4, 5]
    assert r.text_last(1, 2, 3, "é" * 40) == "1 2 3 " + "é" * 40
    assert r.text_beyond(1, 2, 3, 4, "five") == "1 2 3 4 five"
    assert (r.six(1, 2, 3, 4, 5, 6), r.seven(1, 2, 3, 4, 5, 6, 7)) == (123456, 1234567)
    with pytest.raises(TypeError):
        r.narrow(1, 256, 1, r.Low.Minus, True)


def test_a_result_is_read_from_its_own_part_of_a_register(m):
    r = m.registers
    small, large = r.Cell(1), r.Cell(2)
    assert (r.low_byte(0x1200, 0xFF), r.is_less(2**20, 1), r.is_less(1, 2**20)) == (-1, False, True)
    assert (r.mean(1, 2), r.low_of(-1, -2)) == (1.5, r.Low.Minus)
    assert r.larger(small, large) is large
    assert r.larger(small, small) is None
