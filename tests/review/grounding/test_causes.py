import pytest

from tests.support.model import finding, findings, refutes

FAULT = "return db.query('select * from users where id = ' + req.query.id);"
OLD_FAULT = "return db.query('select * from shops where id = ' + req.query.shop);"
CONFIG = '{\n  "name": "shop",\n  "rawLookup": false,\n  "theme": "light"\n}\n'
FLIP = {"config.json": CONFIG.replace("false", "true")}
GUARDED = f"""const config = require('../config.json');

function find(req) {{
  if (config.rawLookup) {{
    {FAULT}
  }}
}}

function shop(req) {{
  {OLD_FAULT}
}}
"""
PLAIN = f"function find(req) {{\n  {FAULT}\n}}\n"


def audited(model, files, head=FLIP, base=None, proposal=None, sent=True):
    """The model holds to its quote. The first of `files` is the one that it quotes."""
    path = next(iter(files))
    model.default = findings(finding(path, FAULT) | (proposal or {}))
    base = (base or {"config.json": CONFIG}) | files
    if sent:
        return model.audit(head, base)
    shown = {name: text for name, text in (base | head).items() if name != path}
    return model.audit(head, base, files=shown)


def places(report):
    return [(each.file, each.line, each.impacted) for each in report.stopping]


@pytest.mark.parametrize(
    "files",
    [
        {"src/users.js": GUARDED},
        {
            "src/users.js": GUARDED.replace("if (config.rawLookup)", "if (on)").replace(
                "\n\n", "\nconst on = config.rawLookup;\n", 1
            )
        },
        {"src/users.js": PLAIN + "if (config.rawLookup) app.get('/u', find);\n"},
        {"src/users.js": PLAIN, "app.js": "if (config.rawLookup) {\n  app.use(require('./src/users'));\n}\n"},
        {"src/lookup.js": PLAIN},
    ],
    ids=["around it", "through a variable", "where it is mounted", "in another file", "by its name"],
)
def test_a_defect_that_a_flag_turns_on_stands_at_the_flag(model, files):
    assert places(audited(model, files)) == [("config.json", 3, [next(iter(files))])]


@pytest.mark.parametrize(
    "proposal",
    [
        {"evidence": f"if (config.rawLookup) {{\n{FAULT}"},
        {"explanation": "With raw lookup on, the id is not bound."},
        {"explanation": "config.json now turns this on."},
        {"impacted": ["config.json"]},
    ],
)
def test_the_file_need_not_be_in_the_bundle(model, proposal):
    report = audited(model, {"src/users.js": GUARDED}, proposal=proposal, sent=False)
    assert places(report) == [("config.json", 3, ["src/users.js"])]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("flags.yaml", "other:\n  enabled: true\nraw_lookup:\n  enabled: false\n", 4),
        ("flags.json", '{\n"rawLookup": {\n"enabled": false\n}}\n', 3),
        ("flags.toml", "[rawLookup]\nenabled = false\n", 2),
        ("flags.ts", "export const RAW_LOOKUP = false;\n", 1),
        ("flags.json", '{"theme": "light", "rawLookup": {"enabled": false}}\n', 1),
    ],
)
def test_a_flag_may_be_written_in_other_ways(model, path, text, line):
    report = audited(model, {"src/users.js": GUARDED}, {path: text.replace("false", "true")}, {path: text})
    assert places(report) == [(path, line, ["src/users.js"])]


def test_the_first_call_of_a_faulty_function_is_its_cause(model):
    head = {"app.js": "const { find } = require('./src/users');\napp.get('/u', (req) => find(req));\n"}
    assert places(audited(model, {"src/users.js": PLAIN + "module.exports = { find };\n"}, head)) == [
        ("app.js", 2, ["src/users.js"])
    ]


def test_it_stands_if_the_model_leaves_it_out_when_asked_again(model):
    model.script(findings(finding("src/users.js", FAULT)), findings())
    assert audited(model, {"src/users.js": GUARDED}).verdict == "BLOCKING"


def test_the_faulty_code_does_not_refute_it(model):
    model.second_pass = refutes("src/users.js", FAULT)
    assert audited(model, {"src/users.js": GUARDED}).verdict == "BLOCKING"


@pytest.mark.parametrize("sent", [True, False])
@pytest.mark.parametrize(
    ("head", "proposal"),
    [
        (FLIP, {"evidence": OLD_FAULT}),
        ({"config.json": CONFIG.replace("light", "dark")}, {}),
        (FLIP, {"file": "src/invented.js", "explanation": "rawLookup turns it on."}),
    ],
    ids=["another function", "another setting", "an invented file"],
)
def test_what_the_change_does_not_cause_is_dropped(model, head, proposal, sent):
    report = audited(model, {"src/users.js": GUARDED}, head, proposal=proposal, sent=sent)
    assert (report.verdict, len(report.dropped)) == ("APPROVED", 1)
