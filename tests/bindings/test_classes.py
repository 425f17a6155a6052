import copy

import pytest


@pytest.fixture
def m(api):
    return api.classes


def test_storage_starts_as_zeros(m):
    for _ in range(10):
        raw = m.Raw()
        assert (raw.number, raw.label, raw.grid, raw.text, raw.nested.inner) == (0, "", [[0, 0], [0, 0]], None, 0)
        raw.number = 99


def test_fields_of_every_shape(m):
    raw = m.Raw()
    raw.label, raw.grid, raw.bits, raw.nested.inner, raw.whole = "abc", [[1, 2], [3, 4]], 7, 5, 6
    raw.text = "te" + str(1)
    assert (raw.label, raw.grid[1][0], raw.bits, raw.nested.inner, raw.whole, raw.text) == ("abc", 3, 7, 5, 6, "te1")
    for name, value, error in [("label", "abcd", ValueError), ("bits", 8, OverflowError), ("grid", [[1]], TypeError)]:
        with pytest.raises(error):
            setattr(raw, name, value)
    assert (raw.label, raw.bits) == ("abc", 7)


@pytest.mark.parametrize(
    "write",
    [
        lambda shelf: shelf.numbers.append(3),
        lambda shelf: shelf.numbers.__setitem__(0, 3),
        lambda shelf: shelf.items().clear(),
        lambda shelf: shelf.groups.pop("a"),
        lambda shelf: shelf.groups["a"].append(2),
    ],
)
def test_a_write_to_a_copied_container_raises(m, write):
    with pytest.raises(TypeError, match="read-only"):
        write(m.Shelf())


def test_writes_to_container_fields_reach_the_object(m):
    shelf = m.Shelf()
    shelf.numbers += [3]
    shelf.parts[1].size = shelf.pair[0].size = 5
    assert (shelf.numbers, shelf.parts[1].size, shelf.pair[0].size) == ([1, 2, 3], 5, 5)
    assert type(copy.deepcopy(shelf.numbers)) is list


def test_constant_and_static_members(m, outcomes):
    m.Shelf.shared = 4
    assert (m.Shelf.read_shared(), m.Shelf.kNoStorage, m.Shelf().fixed) == (4, 8, 3)
    for owner, name in [(m.Shelf, "kNoStorage"), (m.Shelf(), "fixed")]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 1)
    assert outcomes("classes::Shelf::guard")[0]["reason"] == "unsupported-type"


def test_copyability_is_derived(m):
    part = m.Part()
    for twin in (copy.copy(part), copy.deepcopy(part), m.Part(part)):
        twin.size = 2
    assert part.size == 1
    for uncopyable in (m.make_owner(), m.make_pinned(), m.Uncopyable()):
        with pytest.raises(TypeError):
            copy.copy(uncopyable)


def test_classes_that_cannot_be_copied_still_travel(m):
    owner = m.make_owner()
    owner.grow()
    assert (owner.parts[0].size, m.make_pinned().value, m.sink(m.MoveOnly())) == (1, 6, 4)


@pytest.mark.parametrize("name", ["NoDefault", "Needy", "Singleton", "Heir"])
def test_constructors_that_cpp_lacks(m, name):
    with pytest.raises(TypeError):
        getattr(m, name)()


def test_unusual_storage(m):
    packed = m.Packed()
    packed.sizes = [1, 2]
    assert (packed.sizes, copy.copy(m.OnTheStack()).value) == ([1, 2], 3)


def test_converting_constructors_convert(m):
    assert (m.length(2.5), m.length(2)) == (2.5, 2)
    for function, argument in [(m.length, "explicit"), (m.stretch, 1.0)]:
        with pytest.raises(TypeError):
            function(argument)


def test_bases_at_an_offset(m):
    assert [m.right_of(each) for each in (m.Both(), m.Virtualised())] == [2, 2]
    bottom = m.Bottom()
    assert m.as_top(bottom) is bottom
    assert (bottom.top, type(m.make_east())) == (7, m.East)
    assert issubclass(m.StillEmpty, m.Empty)


def test_members_of_unbound_bases_and_using_declarations(m):
    both = m.Both()
    assert (both.twice_mixed(), both.pick(1), both.pick("a")) == (6, 1, 2)
    assert isinstance(m.Heir(1), m.NoDefault)
    assert (m.Hidden().left, issubclass(m.Hidden, m.Left), hasattr(m.Hidden, "pick")) == (1, False, False)


def test_operators(m):
    money = same = m.Money(150)
    money += m.Money(50)
    assert money is same
    assert (money == m.Money(200), money != "200", money > 100, money > 100) == (True,) * 4
    assert ((2 * -money).cents, money(2), m.cents_in(money)) == (-400, 400, 200)
    assert (bool(m.Money(0)), float(money), str(money), hash(money)) == (False, 2.0, "200c", 200)
    with pytest.raises(TypeError):
        hash(m.Unhashable())


def test_sequences(m):
    row = m.Row()
    row[0].size = 5
    row[-1] = row[0]
    assert (len(row), [part.size for part in row]) == (2, [5, 5])
    with pytest.raises(IndexError):
        row[2]


def test_growing_a_sequence_while_iterating_is_safe(m):
    row, sizes = m.Row(), []
    for part in row:
        sizes.append(part.size)
        if len(row) < 20:
            row.grow()
    assert sizes == [1, 2] + [1] * 18


def test_subscripts_by_key(m):
    table = m.Table()
    table["a"] = 3
    assert (table["a"], list(table), m.Endless()[7]) == (3, [("a", 3)], 7)
    with pytest.raises(TypeError):
        iter(m.Endless())


def test_named_instances_of_templates(m, outcomes):
    assert (m.IntBox(1).get(), m.TextBox("a").item, m.boxed(2).state()) == (1, "a", m.IntBox.State.Shut)
    assert m.SameBox is m.IntBox
    assert (m.boxed(1) == m.IntBox(1), m.TextBox("a") == m.TextBox("b")) == (True, False)
    assert outcomes("classes::Unnamed")[0]["reason"] == "template"


def test_an_object_that_was_never_constructed_raises(m):
    with pytest.raises((TypeError, ValueError)):
        len(m.Row.__new__(m.Row))


@pytest.mark.slow
def test_a_member_that_one_instance_cannot_have_is_left_out_of_that_one(build_module, tmp_path):
    (tmp_path / "pair.h").write_text(
        "#include <string>\n"
        "template <class T> struct Two { T a{}, b{}; int order() const { return a - b; } };\n"
        "using Numbers = Two<int>;\nusing Words = Two<std::string>;\n"
    )
    m = build_module("invalid_instance", tmp_path / "pair.h")
    assert (m.Numbers().order(), m.Words().a, hasattr(m.Words, "order")) == (0, "", False)


def test_a_struct_that_only_a_pointer_alias_names(m):
    item = m.Pointed_t()
    item.depth = 3
    assert m.depth_of(item) == 3


def test_members_that_cannot_be_assigned_or_copied(m):
    awkward = m.Awkward()
    assert (awkward.fixed.id, m.Greedy(awkward.greedy).copies, awkward.greedy.copies) == (4, 1, 1)
    with pytest.raises(AttributeError):
        awkward.fixed = None
    with pytest.raises(TypeError):
        m.Awkward(awkward)


def test_values_of_an_unnamed_enum_are_ints(m):
    awkward = m.Awkward()
    assert awkward.state == 1 and m.is_on(awkward.state)
    awkward.state = m.Awkward.kOff
    assert not m.is_on(awkward.state)


def test_a_field_leaves_python_its_own_attributes(m):
    assert (m.Awkward().__class__, m.Awkward().__class___) == (m.Awkward, 2)


def test_free_begin_and_end_iterate(m):
    assert list(m.Bag()) == [1, 2]


def test_an_alias_brings_a_class_out_of_a_hidden_namespace(m):
    assert type(m.judge()) is m.Outcome and m.judge().score() == 5
