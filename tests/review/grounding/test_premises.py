"""What a finding says about code that the first pass never opened is put before the second."""

import pytest

from tests.support.model import call, finding, findings, refutes, say, verdict, verdicts

PATH, FAULT = "src/pay.ts", "export const pay = (order) => sendMoney(order.total);"
HEAD = {PATH: f'import {{ sendMoney }} from "./bank";\n{FAULT}\n'}
FILLER = "".join(f"export function other{number}() {{\n  return {number};\n}}\n" for number in range(400))
BASE = {
    "src/bank/index.ts": 'export { sendMoney } from "./send";\n',
    "src/bank/send.ts": f"{FILLER}export function sendMoney(total) {{\n  assertPositive(total);\n}}\n",
    "src/middleware.ts": "app.use(requireUser);\n",
    "src/long.ts": FILLER.replace("export ", ""),
}


def judged(model, *replies, first=(), options=None, **fields):
    answers = list(replies or [verdicts(verdict("stands"))])
    model.script(*first, findings(finding(PATH, FAULT, **{"severity": "warning", "category": "Quality"} | fields)))
    model.second_pass = lambda request: answers[request.step]
    return model.audit(HEAD, BASE, **options or {})


@pytest.mark.parametrize(
    ("fields", "path", "code"),
    [
        ({"impacted": ["src/middleware.ts"]}, "src/middleware.ts", "1  app.use(requireUser);"),
        ({"explanation": "Nothing in middleware.ts guards it."}, "src/middleware.ts", "1  app.use(requireUser);"),
        ({"explanation": "sendMoney takes a negative sum."}, "src/bank/send.ts", "1202    assertPositive(total);"),
    ],
)
def test_the_code_is_shown_and_the_claim_is_called_unchecked(model, fields, path, code):
    report = judged(model, **fields)
    shown, _, claim = model.requests[-1].opening.partition("are unchecked")
    assert (code in shown, path in claim, "other200" in shown) == (True, True, False)
    assert (len(model.requests), report.notes) == (2, [])


def test_a_function_is_found_in_a_language_whose_imports_are_not_read(model):
    model.script(findings(finding("pay.go", "sendMoney(total)", explanation="sendMoney takes a negative sum.")))
    base = {"bank.go": "package shop\nfunc sendMoney(total int) {\n\tmustBePositive(total)\n}\n"}
    model.audit({"pay.go": "package shop\nfunc Pay(total int) {\n\tsendMoney(total)\n}\n"}, base)
    assert "mustBePositive(total)" in model.requests[-1].opening


def test_what_the_first_pass_read_is_shown_and_not_called_unchecked(model):
    judged(model, first=[call("read_file", path="src/middleware.ts")], impacted=["src/middleware.ts"])
    opening = model.requests[-1].opening
    assert ("requireUser" in opening, "are unchecked" in opening) == (True, False)


def test_it_is_sent_back_to_read_what_could_not_be_shown(model):
    read, stands = call("read_file", path="src/long.ts"), verdicts(verdict("stands"))
    report = judged(model, stands, read, stands, impacted=["src/long.ts"])
    assert "src/long.ts" in model.requests[2].last
    assert (report.passed, report.notes) == (False, [])


def test_it_is_sent_back_to_search_for_what_is_called_absent(model):
    stands, search = verdicts(verdict("stands", sought="requireUser")), call("search", text="requireUser")
    assert judged(model, stands, search, refutes("src/middleware.ts", "app.use(requireUser);")).passed


@pytest.mark.parametrize("look", [call("search", text="rateLimit"), call("list_files", containing="rateLimit")])
def test_a_search_that_it_made_is_not_asked_for(model, look):
    report = judged(model, look, verdicts(verdict("stands", sought="rateLimit")))
    assert (len(model.requests), report.notes) == (3, [])


@pytest.mark.parametrize("again", [verdicts(verdict("stands", sought="rateLimit")), verdicts(), say("", "refusal")])
@pytest.mark.parametrize(("impacted", "why"), [([], "was not searched for"), (["src/long.ts"], "rests on src/long.ts")])
def test_if_it_still_does_not_look_the_finding_stands_and_the_report_says_so(model, again, impacted, why):
    report = judged(model, verdicts(verdict("stands", sought="rateLimit")), again, impacted=impacted)
    assert (report.passed, report.complete, why in report.notes[-1]) == (False, True, True)


def test_what_the_model_cannot_check_stands_with_its_reason(model):
    report = judged(model, verdicts(verdict("unchecked", reason="It depends on the bank's limits.")))
    assert (report.passed, report.notes[-1].partition(") ")[2]) == (
        False,
        "stands unchecked: It depends on the bank's limits.",
    )


def test_a_hidden_file_is_neither_shown_nor_citable(model):
    options = {"settings": 'hide_from_model = ["src/middleware.ts"]'}
    cites = refutes("src/middleware.ts", "app.use(requireUser);")
    report = judged(model, cites, options=options, impacted=["src/middleware.ts"])
    assert not any(b"requireUser" in request.raw for request in model.requests)
    assert (report.passed, "rests on src/middleware.ts" in report.notes[-1]) == (False, True)
