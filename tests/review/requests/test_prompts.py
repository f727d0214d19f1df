import json
import re
from datetime import UTC, datetime

import pytest

from gandalf.records.findings import Sighting
from gandalf.review.run import AuditHistory
from gandalf.settings import Guard, Scope
from tests.review.samples import BASE, BEFORE, HEAD, PATH, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore, dismissing, random_text, stripe_key
from tests.support.model import call, findings, say


def sent(model, head=HEAD, base=BASE, **options):
    model.requests.clear()
    assert model.audit(head, base, **options).complete
    return model.requests[0]


def guards_of(request):
    return request.system.partition("# What you may take as given")[2].partition("\n#")[0].strip().splitlines()


def test_each_of_the_eleven_guards_can_be_switched_off_alone(model):
    declared = '[guards]\nhelpers = ["rateLimit"]\nsingle_language = ["app/admin"]\n'
    everything = set(guards_of(sent(model, settings=declared)))
    gone = [everything - set(guards_of(sent(model, settings=f'{declared}off = ["{guard}"]'))) for guard in Guard]
    assert [len(each) for each in gone] == [1] * 11
    assert set().union(*gone) == everything


def test_a_project_declares_helpers_and_adds_guards(model):
    settings = '[guards]\nextra = "Prices are in cents."\nhelpers = ["rateLimit"]\nsingle_language = ["app/admin"]'
    guards = "\n".join(guards_of(sent(model, settings=settings)))
    assert all(text in guards for text in ("- Prices are in cents.", "rateLimit", "app/admin"))


def test_the_build_is_unknown_unless_attested(model):
    unattested, attested = sent(model), sent(model, build_passed=True)
    assert "unknown" in guards_of(unattested)[0] and "Build: unknown" in unattested.opening
    assert "are valid" in guards_of(attested)[0] and "Build: attested" in attested.opening


def test_only_active_scopes_are_described(model):
    everything, few = sent(model).system, sent(model, settings='scopes = ["rls"]').system
    assert [scope for scope in Scope if f"- `{scope}`:" in everything] == list(Scope)
    assert [scope for scope in Scope if f"- `{scope}`:" in few] == ["rls", "general"]


def test_rules_are_added_to_a_custom_prompt_and_never_repeated(model):
    settings = (
        'system_prompt = "Be strict. Use {{ cents }}."\nrules = ["Use {{ cents }}.", "No raw SQL.", "No raw SQL."]'
    )
    model.script(findings(wrong_sign()))
    system = sent(model, settings=settings).system
    assert system.startswith("Be strict.")
    assert (system.count("Use {{ cents }}."), system.count("No raw SQL.")) == (1, 1)
    assert "report_findings" in system and "- A new file is shown whole" in system
    assert "Use {{ cents }}." in model.requests[1].system


def test_findings_are_asked_for_in_the_projects_language(model):
    assert "in French" in sent(model, settings='language = "fr"').system


@pytest.mark.parametrize(
    ("path", "settings", "effort"),
    [
        ("lib/a.rb", "", "low"),
        ("app/api/a/route.ts", "", "medium"),
        ("middleware.ts", "", "high"),
        ("lib/a.rb", 'effort = "high"', "high"),
    ],
)
def test_priority_sets_the_effort(model, path, settings, effort):
    assert sent(model, {path: "run()\n"}, {}, settings=settings).body["output_config"] == {"effort": effort}


def test_every_request_starts_with_the_same_prefix_marked_for_caching(model):
    model.audit(many_files(30))
    model.audit(HEAD, BASE)
    assert len({json.dumps([each.body["tools"], each.body["system"]]) for each in model.requests}) == 1
    assert model.requests[0].body["system"][-1]["cache_control"] == {"type": "ephemeral"}


def test_the_request_is_streamed_and_its_tools_are_strict(model):
    body = sent(model, settings="max_tokens = 5000").body
    assert (body["stream"], body["max_tokens"], body["model"]) == (True, 5000, "claude-sonnet-5-6")
    assert all(tool["strict"] for tool in body["tools"])
    proposal = body["tools"][-1]["input_schema"]["properties"]["findings"]["items"]
    assert "scenario" in proposal["required"] == list(proposal["properties"])


def test_files_are_listed_by_status_and_only_code_is_sent(model):
    head = HEAD | {"shop/new.py": "A = 1\n", "shop/stock.py": None, "README.md": "Hello\n", "yarn.lock": "locked\n"}
    request = sent(model, head)
    rows = ("shop/new.py (new)", f"{PATH} (modified)", "shop/stock.py (deleted)", "new: README.md\nnew: yarn.lock")
    assert all(row in request.opening for row in rows)
    assert paths_in(request) == ["shop/new.py", PATH, "shop/stock.py"]


def test_a_file_that_does_not_parse_is_reviewed_all_the_same(model):
    assert "def broken(((" in sent(model, {PATH: BEFORE + "def broken(((\n"}).opening


def test_callers_are_named_and_the_model_adds_how_they_could_break(model):
    base = BASE | {"shop/cart.py": "from shop.orders import total\n\nDUE = total(1)\n"}
    model.script(findings(cascade=[{"subject": "total", "scenario": "A cart shows too little."}], positives=["Short."]))
    report = model.audit(HEAD, base)
    assert "Used in shop/cart.py" in model.requests[0].opening
    assert [(each.callers, each.scenario) for each in report.cascade] == [
        (["shop/cart.py:3"], "A cart shows too little.")
    ]
    assert report.positives == ["Short."]


def test_an_import_that_leads_nowhere_is_listed_as_unresolved(model):
    opening = sent(model, {"a.ts": 'import { b } from "./absent";\nb();\n'}, {}).opening
    assert "a.ts:1 ./absent" in opening.partition("# Unresolved imports")[2]


def test_a_modules_memory_takes_the_place_of_its_spec(model):
    specs = {"specs/shop.md": "Tax is added. " + "More. " * 1000}
    first = sent(model, specs=specs).opening
    assert "Tax is added." in first and first.count("More.") < 700
    later = sent(model, specs=specs, run={"history": AuditHistory(memories={"shop": "Totals are sound."})}).opening
    assert "Totals are sound." in later and "Tax is added." not in later


def test_dismissals_and_scanner_findings_on_these_files_are_shown(model):
    known = model.audit({"pay.rb": f"pay('{stripe_key()}')\n"}, checks_only=True).findings[0]
    sighting = Sighting.of(known, None, datetime.now(UTC))
    scanned = [sighting.copy_with(tool="scan", title=f"In {path}", file=path) for path in (PATH, "far.py")]
    opening = sent(model, run={"history": AuditHistory(scanner_findings=scanned)}, state=dismissing(known)).opening
    assert f"{known.fingerprint} [Secrets]" in opening
    assert f"In {PATH}" in opening and "far.py" not in opening


def test_a_secret_reaches_neither_the_model_nor_the_store_nor_the_report(model):
    keys, store = [stripe_key(seed) for seed in range(9)], MemoryStore()
    plain = random_text(20)
    base = BASE | {"old.rb": f"pay('{keys[0]}')\n", "near.rb": f"pay('{keys[1]}')\n"}
    head = HEAD | {"old.rb": f"pay('{keys[2]}')\n", ".env": f"SESSION={plain}\n"}
    remembered = AuditHistory(memories={"shop": keys[4]})
    state = dismissing(model.audit({"k.rb": f"pay('{keys[3]}')\n"}, checks_only=True).findings[0], reason=keys[3])
    model.script(
        call("search", text="pay(", prefix=""),
        call("read_file", path=".env"),
        say(f"Is it {keys[8]}?"),
        findings(wrong_sign(fix=f"Use {keys[8]}")),
    )
    report = model.audit(
        head,
        base,
        settings=f'rules = "Never use {keys[5]}"',
        specs={"docs/root.md": keys[6]},
        context=keys[7],
        run={"store": store, "history": remembered},
        state=state,
    )
    kept = b"".join([*(request.raw for request in model.requests), *store.values(), report.model_dump_json().encode()])
    assert [secret for secret in (*keys, plain) if secret.encode() in kept] == []
    assert "near.rb:1: pay('[REDACTED:" in model.requests[1].last
    assert "[REDACTED:kind:digest]" in model.requests[0].system


def test_a_checks_finding_is_shown_with_its_severity(model):
    assert "pay.rb:1 [critical, Secrets]" in sent(model, {"pay.rb": f"pay('{stripe_key()}')\n"}, {}).opening


def test_hints_and_the_details_of_markers_come_only_where_they_apply(model):
    plain, paying = sent(model).opening, {"pay.rb": f"Stripe.pay('{stripe_key()}')\n"}
    assert "look for" not in plain and "serial number" not in plain
    assert all(text in sent(model, paying, {}).opening for text in ("- `stripe`: a webhook", "serial number"))
    assert "`stripe`" not in sent(model, paying, {}, settings='scopes = ["rls"]').opening


@pytest.mark.parametrize(
    ("path", "text", "has_hints"),
    [
        (".github/workflows/ci.yml", "- uses: actions/checkout@v4\n- run: git checkout main\n", False),
        ("Contacts.vue", "<template><DataTable striped-rows /></template>\n", False),
        ("bulk_actions.py", "policy = transactions.first()\n", False),
        ("app/actions/save.ts", "save();\n", True),
        ("lib/sync.ts", "stripeDashboard();\n", True),
    ],
)
def test_a_word_with_another_meaning_brings_no_hint(model, path, text, has_hints):
    assert ("look for" in sent(model, {path: text}, {}).opening) is has_hints


def test_a_go_file_comes_with_the_names_of_its_package(model):
    base = dict.fromkeys(["api/mw.go", "api/mw_test.go", "api/private.go", "api/a.md", "db/db.go"], "package api\n")
    opening = sent(model, {"api/h.go": "package api\n"}, base, settings='hide_from_model = "private.go"').opening
    assert "\napi/: mw.go\n" in opening and "db.go" not in opening
    assert "same package" not in sent(model).opening


def test_a_part_of_a_deleted_file_says_where_it_starts(model):
    sent(model, {"old.py": None}, {"old.py": "".join(f"step_{number}({'a, ' * 20})\n" for number in range(1, 1500))})
    starts = [re.search(r"from what was line (\d+),.*\n- step_(\d+)", each.opening) for each in model.requests]
    assert len(starts) == 2 and all(each[1] == each[2] for each in starts)
