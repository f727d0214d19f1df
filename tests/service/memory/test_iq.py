from statistics import mean

import pytest

from gandalf.service.memory.iq import IQInputs, score
from gandalf.service.memory.modules import ModuleMemory
from tests.support.model import finding, findings


def axes(iq):
    return {axis["name"]: axis["points"] for axis in iq["axes"]}


def test_each_axis_matches_a_worked_example(office):
    def approve(module, number, lines=1):
        text = "".join(f"export const value{n} = {number};\n" for n in range(lines))
        return office.audit({f"{module}/index.ts": text}, specs={f"docs/{module}.md": "Its spec."})

    reports = [approve("cart", 0, lines=400), approve("cart", 1), approve("cart", 2), approve("search", 3)]
    reports.append(approve("mail", 4))
    office.audit({"docs/mail.md": "A new spec.\n"}, {"docs/mail.md": "Its spec.\n"})
    code = [f"export const fee{n} = 1;" for n in range(5)]
    office.model.script(findings(*(finding("pay/fee.ts", row, title=row) for row in code)))
    reports.append(office.audit({"pay/fee.ts": "\n\n\n\n\n".join(code)}))
    office.decide(reports[-1]["findings"][0], "false_positive")
    office.decide(reports[-1]["findings"][1], "accepted_risk")
    tokens = [each["usage"]["input_tokens"] + each["usage"]["cache_read_tokens"] for each in reports]
    efficiency = round(40 * (1 - mean(tokens[-5:]) / mean(tokens[:5])))

    iq = office.get("/iq")

    assert efficiency > 0
    assert axes(iq) == {
        "coverage": 30,  # 40 * 3/4: pay has no memory
        "freshness": 20,  # 30 * 2/3: mail's spec has changed
        "confidence": 7,  # 40 * (0.3 + 0.1 + 0.1) / 3
        "precision": 40,  # 50 * (1 - 1/5): an accepted risk is no mistake
        "efficiency": efficiency,
    }
    assert (iq["score"], iq) == (97 + efficiency, office.get("/statistics")["iq"])

    office.clock.advance(days=90)
    assert axes(office.get("/iq"))["precision"] == 0


def test_a_new_project_is_a_beginner(office):
    iq = office.get("/iq")
    assert (iq["score"], iq["level"], [axis["maximum"] for axis in iq["axes"]]) == (0, "beginner", [40, 30, 40, 50, 40])


@pytest.mark.parametrize(
    ("approvals", "false_positives", "last", "expected"),
    [
        (None, 11, 100, (39, "beginner")),
        (None, 10, 100, (40, "apprentice")),
        (0, 50, 100, (70, "intermediate")),
        (0, 20, 100, (100, "advanced")),
        (5, 10, 100, (130, "brilliant")),
        (25, 0, 250, (160, "genius")),
        (10, 0, 25, (190, "genius")),
    ],
)
def test_levels_start_where_they_should_and_no_axis_leaves_its_range(approvals, false_positives, last, expected):
    modules = [] if approvals is None else [ModuleMemory(name="cart", text="Good", approvals=approvals)]
    known = {"findings": 50, "false_positives": false_positives, "first_tokens": [100], "last_tokens": [last]}
    iq = score(IQInputs(modules=modules, **known))
    assert (iq.score, iq.level) == expected


def test_a_false_positive_counts_once_for_all_its_places(office):
    imports = {f"lib/{name}.ts": 'import "./rates";\n' for name in "abc"} | {"lib/d.ts": 'import "./fees";\n'}
    first, _ = office.audit(imports, checks_only=True)["findings"]
    office.decide(first, "false_positive")
    assert (len(first["other_places"]), axes(office.get("/iq"))["precision"]) == (2, 25)
