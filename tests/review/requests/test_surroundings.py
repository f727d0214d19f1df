"""What a file's diff is shown with."""

import random
import re

import pytest

from gandalf.code.project import Project
from gandalf.review.requests.batch_prompt import show_chunk
from gandalf.review.requests.batches import DiffChunk, make_batches
from tests.support.changes import make_change


def shown(path, before, after, **options):
    change = make_change({path: after}, {path: before}, **options)
    return show_chunk(Project(change), DiffChunk(change.files[path], change.files[path].hunks))


def numbered(text):
    """Each line of the head as the model would count it: its number, its sign and its text."""
    number = 0
    for digits, sign, row in re.findall(r"^(\d*)([+ ]) (.*)", text, re.MULTILINE):
        number = int(digits or number + 1)
        yield number, sign, row


def steps(count, indent="  ", name="step"):
    return "".join(f"{indent}{name}{number}(a, b)\n" for number in range(count))


@pytest.mark.parametrize(
    ("path", "header", "end"),
    [
        ("a.ts", "export const {} = async (a, b) => {{", "}\n"),
        ("a.py", "@login_required\ndef {}(a, b):", ""),
        ("a.go", "func (s *Shop) {}(\n\ta int,\n) error {{", "}\n"),
        ("a.rb", "def {}(a, b)", "end\n"),
    ],
)
def test_the_whole_function_is_shown_once_and_not_its_neighbours(path, header, end):
    functions = {name: f"{header.format(name)}\n{steps(20, name=name)}{end}" for name in ("one", "two", "three")}
    before = "\n".join(functions.values())
    text = shown(path, before, before.replace("two10(a, b)", "two10(b, a)"))
    assert [row for _, _, row in numbered(text)] == functions["two"].replace("two10(a, b)", "two10(b, a)").splitlines()


def test_a_huge_function_keeps_its_header_and_the_declarations_that_the_change_uses():
    before = f"const LIMIT = 5;\nconst OTHER = 6;\nfunction pay(a, b) {{\n  const due = a + b;\n{steps(500)}}}\n"
    text = shown("a.js", before, before.replace("step250(a, b)", "step250(due, LIMIT)"))
    assert "\n1  const LIMIT = 5;\n@@\n3  function pay(a, b) {\n    const due = a + b;\n@@\n" in text
    assert len(text.splitlines()) < 20


def test_a_method_of_a_huge_class_comes_with_its_decorators_and_the_classes():
    method = f"  @Get()\n  @UseGuards(Admin)\n  list(a, b) {{\n{steps(12, '    ', 'own')}  }}\n"
    before = f"@Controller('orders')\nexport class Orders {{\n  other(a, b) {{\n{steps(300, '    ')}  }}\n{method}}}\n"
    text = shown("a.ts", before, before.replace("own9(a, b)", "own9(b)"))
    assert all(row in text for row in ("@Controller", "class Orders", "@Get()", "@UseGuards", "own0"))
    assert "other(" not in text


def test_lines_removed_from_a_functions_end_show_that_function():
    before = f"def one(a, b):\n{steps(10)}  check(a)\n\n\ndef two(a, b):\n{steps(10, name='next')}"
    text = shown("a.py", before, before.replace("  check(a)\n", ""))
    assert "def one" in text and "step0" in text and "next5" not in text


def test_data_gets_the_keys_above_the_change():
    before = "jobs:\n  test:\n" + "".join(f"    key{number}: 1\n" for number in range(30))
    text = shown("ci.yml", before, before.replace("key20: 1", "key20: 2"))
    assert "1  jobs:\n    test:\n@@\n" in text and "key5" not in text


def test_a_bare_diff_is_shown_as_it_is():
    before = f"def one(a, b):\n{steps(20)}"
    assert len(list(numbered(shown("a.py", before, before.replace("step10(a", "step10(c"), bare=True)))) == 7


@pytest.mark.parametrize("path", ["a.ts", "a.go"])
@pytest.mark.parametrize("seed", range(10))
def test_every_changed_line_is_shown_and_every_line_counts_to_its_own_number(path, seed):
    chance = random.Random(seed)
    before = "".join(f"function f{n}() {{\n{steps(chance.randrange(40), name=f'f{n}_')}}}\n\n" for n in range(12))
    edits = (
        chance.choices([[row], [], [row, "  more()"], [f"{row} // é"]], [30, 1, 1, 1])[0] for row in before.split("\n")
    )
    after = "\n".join(row for rows in edits for row in rows)
    text, diff = shown(path, before, after), make_change({path: after}, {path: before}).files[path]
    lines = list(numbered(text))
    assert all(after.split("\n")[number - 1] == row for number, _, row in lines)
    assert [number for number, _, _ in lines] == sorted({number for number, _, _ in lines})
    assert [number for number, sign, _ in lines if sign == "+"] == [line.new for line in diff.added]
    assert re.findall(r"^\d*- (.*)", text, re.MULTILINE) == [line.text for line in diff.removed]


def test_a_part_that_changes_nothing_is_not_sent():
    change = make_change({"a.txt": f"one\n{'b' * 79_990}\ntwo\n"}, {"a.txt": f"one\n{'a' * 79_990}\ntwo\n"})
    parts = [[line.kind for hunk in part.hunks for line in hunk] for (part,) in make_batches(change.files.values())]
    assert sorted(parts) == [["+"], ["-"]]
