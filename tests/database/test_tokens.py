import time

import pytest

from gandalf.database.script import Script
from gandalf.database.sql.tokens import normalize, tokenize


def read(sql, folder="postgres"):
    script = Script(f"{folder}/1.sql", sql)
    return tokenize(*script.parts()), script


@pytest.mark.parametrize(
    ("sql", "texts"),
    [
        ('SELECT "A ""b""", `C`;', ["select", 'A "b"', ",", "C"]),
        (r"'it''s' 'a\' N'b'", ["it's", "a\\", "b"]),
        (r"E'it\'s\n' e'a''b'", ["it's\n", "a'b"]),
        ("$$ a; 'b $$ $x$ $$ $x$ a$b $1", [" a; 'b ", " $$ ", "a$b", "$", "1"]),
        ("1.5e-3 0xFF a::é", ["1.5e-3", "0xFF", "a", ":", ":", "é"]),
        ("a -- b\rc /* d /* e */ f */ g {# h #} # i", ["a", "c", "g", "#", "i"]),
    ],
)
def test_postgresql_is_cut_into_tokens(sql, texts):
    assert [token.text for token in read(sql)[0]] == texts


def test_mysql_has_its_own_comments_and_escapes():
    tokens, _ = read("a # b\n 'c\\'d' /* e /* f */ g", folder="mysql")
    assert [token.text for token in tokens] == ["a", "c'd", "g"]


def test_brackets_are_folded_and_layout_does_not_count():
    tokens, _ = read("CHECK( a[1]  IN('X',(2)) )")
    assert (len(tokens), normalize(tokens)) == (2, "check (a [1] in ('X' , (2)))")


@pytest.mark.parametrize("sql", ["a 'b", 'a "b', r"a E'b\'", "a $x$ b $$", "a /* /* b */", "a {# b", "(" * 101])
def test_what_cannot_be_read_is_noted(sql):
    tokens, script = read(sql)
    assert (tokens, list(script.left_out)) == ((), ["statements that cannot be read"])


@pytest.mark.parametrize("piece", ["{#", "$a", "'' ", "/**/", "-", " ", "e"])
def test_a_long_run_of_openings_is_read_in_one_pass(piece):
    started = time.process_time()
    read(piece * 45_000)
    assert time.process_time() - started < 2
