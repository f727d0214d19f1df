"""A small project whose faults are known from its files, and a model of many moods to review it."""

import re

from tests.support.model import error, finding, findings, mends, verdicts
from tests.support.shop import REVIEWS, open_table, secured_table

MODULES = ("cart", "search")
TABLE, BLOB, SETTINGS = "table", "assets/intro.lottie", ".gandalf.toml"
MOODS = ("honest", "honest", "mild", "forgets", "fails", "flatters")
RANK = {"info": 0, "warning": 1, "error": 2, "critical": 3}


def path_of(fault):
    return REVIEWS if fault == TABLE else f"lib/{fault}.ts"


def fault_of(found):
    return next(each for each in (*MODULES, TABLE) if path_of(each) == found["file"])


def flaw(module):
    return f'const rows = await db.query("select * from {module} where name = " + name);'


def guard(module):
    return f"assertPlainWord(name, {module!r});"


def module_text(module, shape, padding):
    rows = {"clean": [], "flawed": ["logAccess(name);", flaw(module)]}
    rows["guarded"] = [guard(module), *rows["flawed"]]
    body = "".join(f"  {row}\n" for row in ("const name = readName(request);", *rows[shape], "return respond(name);"))
    more = "".join(f"export const limit{number} = {number};\n" for number in range(padding))
    return "\n" * (padding % 2) + f"export async function {module}(request) {{\n{body}}}\n{more}"


TABLE_TEXTS = {"absent": None, "open": open_table(), "secured": secured_table()}
SETTINGS_TEXTS = ("", "", 'checks.table_without_rls = "off"\n', "enabled = false\n", 'fail_on = "critical"\n')
START = {path_of(each): module_text(each, "clean", 0) for each in MODULES} | {"README.md": "# Shop\n", SETTINGS: ""}


def has_code(tree, fault):
    text = tree.get(path_of(fault)) or ""
    return text == open_table() if fault == TABLE else flaw(fault) in text


def is_guarded(tree, fault):
    return guard(fault) in (tree.get(path_of(fault)) or "")


class Reviewer:
    """`honest` finds each flaw, and `mild` rates it lower. `flatters` finds nothing, and cites old code as a mend."""

    def __init__(self, model):
        self.mood, self.read, self.cited = "honest", set(), set()
        model.default, model.second_pass = self._review, self._judge

    def _review(self, request):
        if self.mood == "fails":
            return error(400)
        added = set(re.findall(r"^\d*\+ +(.+)", request.opening, re.MULTILINE))
        self.read |= added
        severity = {"honest": "critical", "mild": "warning"}.get(self.mood)
        seen = [each for each in MODULES if severity and flaw(each) in added and guard(each) not in added]
        return findings(*(finding(path_of(each), flaw(each), severity=severity, title=each) for each in seen))

    def _judge(self, request):
        if self.mood == "fails":
            return error(400)
        module = next((each for each in MODULES if flaw(each) in request.opening.rpartition("# The ")[2]), None)
        if not module or "open findings" not in request.opening or self.mood == "forgets":
            return verdicts()
        if self.mood != "flatters":
            self.cited.add(module)
        evidence = "logAccess(name);" if self.mood == "flatters" else guard(module)
        return mends(path_of(module), evidence, reason="Mended.")
