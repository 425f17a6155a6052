"""Names, through scopes and through other headers."""

import pytest

from treebind.model.spelling import spell
from treebind.model.types import Builtin, Named


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("struct T; namespace a { struct T; namespace b { T f(); } }", "a::T"),
        ("struct T; namespace a { T f(); struct T; }", "T"),
        ("struct T; namespace a { using T = T; T f(); }", "T"),
        ("struct T; namespace a { struct T; ::T f(); }", "T"),
        ("namespace a { struct T; } namespace b { using namespace a; } b::T f();", "a::T"),
        ("namespace a { using namespace a; inline namespace v { struct T; } } namespace s = a; s::T f();", "a::v::T"),
        ("struct B { using T = int; }; struct D : B {}; struct E : D { T f(); };", "int"),
        ("template <class X> struct B { using T = X*; }; struct D : B<D> { T f(); };", "D*"),
        ("struct T; struct S { int T; struct T* f(); };", "T*"),
        ("using namespace std; vector<string> f();", "std::vector<std::string>"),
        ("namespace a { using std::string; } a::string f();", "std::string"),
        ("std::map<int, char>::mapped_type f();", "char"),
        ("std::vector<int>::size_type f();", "size_t"),
        (
            "template <class... X> struct P { using T = std::tuple<X*...>; }; P<int, char>::T f();",
            "std::tuple<int*, char*>",
        ),
        ("template <template <class> class C> struct W { using T = C<int>; }; W<std::list>::T f();", "std::list<int>"),
        ("constexpr int n = 2; std::array<int, n + 1> f();", "std::array<int, 3>"),
        ("absent::Thing<int> f();", "absent::Thing<int>"),
    ],
)
def test_result(read, text, expected):
    (function,) = (declaration for declaration in read(text).all if declaration.simple_name == "f")
    assert spell(function.result) == expected


OTHER = """
    #define DECLARE(name) struct name { int made; };
    #define HANDLE(name) typedef short name##_t;
    namespace base { struct Shared {}; const int kLimit = 7; }
    namespace lib {
    using namespace base;
    struct Same {};
    namespace detail { struct Same {}; }
    enum Mode { Off, On };
    class Late;
    DECLARE(Made)
    HANDLE(pasted)
    template <class T, int N = 2> struct Vec { T items[N]; Vec twice() const; };
    int find_me(int); int find_me(char);
    }
    namespace std { template <> struct hash<lib::Same> {}; }
"""


@pytest.fixture
def library(read):
    text = """
        #include "other.h"
        #include "late.h"
        struct Same {};
        namespace lib {
        void f(Same, detail::Same, Shared, Made, pasted_t, Late, Vec<float>, Mode = On, int = kLimit);
        template <class T, int N> T scale(Vec<T, N> values);
        }
    """
    return read(text, other=OTHER, late="namespace lib { class Late { int hidden; }; }")


def test_names_resolve_through_includes(library):
    parameters = library["lib::f"].parameters
    expected = "lib::Same lib::detail::Same base::Shared lib::Made short lib::Late lib::Vec<float> lib::Mode int"
    assert [spell(parameter.type) for parameter in parameters] == expected.split()
    assert [parameter.default.value for parameter in parameters[-2:]] == [1, 7]
    assert library.names == ["Same", "lib::f", "lib::scale"]


def test_other_headers_answer_on_demand(library):
    model = library.model
    assert [(m.name, m.access) for m in model.record(Named("lib::Late")).members] == [("lib::Late::hidden", "private")]
    assert model.record(Named("lib::Made")).complete
    assert [each.value for each in model.enum(Named("lib::Mode", kind="enum")).enumerators] == [0, 1]
    assert len(model.find("lib::find_me")) == 2
    assert [found.name for found in model.find("lib::Made::made")] == ["lib::Made::made"]
    assert (model.find("lib::nothing"), model.record(Named("lib::Nothing"))) == ((), None)
    assert (model.is_hashable(Named("lib::Same")), model.is_hashable(Named("Same"))) == (True, False)


def test_instances(library):
    model = library.model
    record = model.record(model.parse_type("lib::Vec<float>"))
    items, twice = record.members
    assert (spell(items.type), spell(twice.result), record.template) == ("float[2]", "lib::Vec<float, 2>", None)
    assert record == model.record(model.parse_type("lib::Vec<float, 1 + 1>"))
    scale = model.instantiate(library["lib::scale"], "<double, 4>")
    assert (scale.result, spell(scale.parameters[0].type)) == (Builtin("double"), "lib::Vec<double, 4>")
    assert model.instantiate(library["lib::scale"], "<double>") is None


def test_a_specialisation_that_cannot_be_decided_gives_no_instance(read):
    model = read("""
        template <class T, class = void> struct S { int plain; };
        template <class T> struct S<T, std::enable_if_t<std::is_trivial_v<T>>> { int special; };
    """).model
    assert model.record(model.parse_type("S<std::byte>")) is None
    assert model.record(model.parse_type("S<int>")).members[0].simple_name == "special"


def test_blocks_continue_across_includes(read):
    text = """
        #include "open.h"
        enum Colour {
        #include "colours.h"
        };
        #include "close.h"
        namespace wrapped {
        #include "umbrella.h"
        }
        wrapped::Inner f();
    """
    others = {"open": "namespace lib {", "close": "}", "colours": "Red, Green,", "inner": "struct Inner {};"}
    reading = read(text, umbrella='#include "inner.h"', **others)
    assert reading.names == ["lib::Colour", "lib::Colour::Red", "lib::Colour::Green", "f"]
    assert reading["lib::Colour::Green"].location.file.endswith("colours.h")
    assert (reading["f"].result, reading.warnings) == (Named("wrapped::Inner"), [])


def test_hidden_names(read):
    model = read("struct info {}; int info(struct info*); struct plain {}; int x;\n#define x (*get())").model
    assert [model.elaboration(Named(name)) for name in ("info", "plain")] == ["struct ", ""]
    assert [model.is_object_macro(name) for name in ("x", "plain")] == [True, False]
