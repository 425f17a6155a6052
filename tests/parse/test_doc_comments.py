"""Which comments describe a declaration, and how they read."""

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/// One.\n/// Two.\nint f();", "One.\nTwo."),
        ("// Plain.\ntemplate <class T>\nint f();", "Plain."),
        ("/**\n * Block.\n *\n *     indented\n */\nint f();", "Block.\n\n    indented"),
        ("int f();  ///< Beside.\n          ///< More.\nint g();", "Beside.\nMore."),
        ("int g();  // Of g.\nint f();", ""),
        ("/// Of g.\nint g(); int f();", ""),
        ("int f(); int g();  // Of g.", ""),
        ("int g();\n// A section.\n\nint f();", ""),
        ("int g();\n/** Doc. */\n\nint f();", "Doc."),
        ("// Copyright (c) 2020 A Company\nint f();", ""),
        ("//----------\n// Title\n//==========\nint f();", "Title"),
        ("/** @file api.h The file. */\nint f();", ""),
        ("// NOLINTNEXTLINE(some-check)\nint f();", ""),
        ("/// Works.\n/// \\note_custom\n/// \\alias\nint f();", "Works."),
        ("inline int f() {\n}  // end", ""),
        ("int f();\n/// At the definition.\nint f() {}", "At the definition."),
        ("/// \\brief Uses \\p a, <b>really</b>.\n/// \\note Slow.\nint f();", "Uses `a`, really.\n\nNote: Slow."),
        ("/// Opens D:\\temp\\new for x@a.b.\nint f();", "Opens D:\\temp\\new for x@a.b."),
        ("/// Try:\n/// @code\n/// f();\n/// @endcode\nint f();", "Try:\n\n    f();"),
    ],
)
def test_text(read, text, expected):
    assert read(text)["f"].doc.text == expected


def test_tags_become_sections_directions_and_rules(read):
    doc = read("""
        /** Adds.
         * @param[in] a first,
         *        continued
         * @param[in,out] b - second
         * @return the sum
         * @throws std::range_error on overflow
         * @treebind rename = "plus"
         */
        int f(int a, int* b);
    """)["f"].doc
    assert doc.text == (
        "Adds.\n\nArgs:\n    a: first,\n        continued\n    b: second\n\nReturns:\n    the sum\n\n"
        "Raises:\n    std::range_error: on overflow"
    )
    assert doc.directions == (("a", "in"), ("b", "inout"))
    assert doc.rules == ('rename = "plus"',)


def test_members_and_macros(read):
    reading = read("""
        /// The enum.
        enum E { A,  ///< First.
          /// Second.
          B, C };
        /// The limit.
        #define LIMIT 3
    """)
    docs = {declaration.name: declaration.doc.text for declaration in reading.all}
    assert docs == {"E": "The enum.", "E::A": "First.", "E::B": "Second.", "E::C": "", "LIMIT": "The limit."}
