from itertools import count

from gandalf.service.aws.items import Put
from gandalf.service.memory.modules import ModuleMemory, StoredModule
from tests.support.changes import make_diff
from tests.support.model import finding, findings
from tests.support.office import read_events

SPEC = "A cart holds whole cents."
_NUMBERS = count()


def review(office, *found, spec=SPEC, path="cart/total.ts", positives=("Sums are exact",), **fields):
    office.model.script(findings(*found, positives=list(positives)))
    text = "".join(f"export const value{n} = 1;\n\n\n\n" for n in range(12)) + f"// {next(_NUMBERS)}\n"
    return office.audit({path: text}, specs={"docs/cart.md": spec}, **fields)


def memory(office, name="cart"):
    return next(each for each in office.get("/memory")["modules"] if each["name"] == name)


def test_a_second_audit_carries_the_memory_and_not_the_spec(office):
    review(office)
    assert SPEC in office.prompt

    review(office)
    assert "Sums are exact" in office.prompt
    assert SPEC not in office.prompt


def test_a_changed_spec_starts_the_memory_afresh(office):
    review(office)
    review(office, spec="A cart holds euros.", positives=["Rounding is right"])

    assert "A cart holds euros." in office.prompt
    assert "Sums are exact" not in office.prompt
    kept = memory(office)
    assert (kept["approvals"], kept["fresh"], "Sums are exact" in kept["text"]) == (1, True, False)


def test_a_deploy_that_only_edits_the_spec_makes_the_memory_stale(office):
    review(office)
    assert office.audit({"docs/cart.md": "Euros.\n"}, {"docs/cart.md": SPEC})["verdict"] == "SKIP"
    assert not memory(office)["fresh"]


def test_declared_modules_have_their_own_paths_spec_and_docs(office):
    settings = '[modules.billing]\npaths = ["cart/", "pay/"]\nspec = "docs/cart.md"\n[modules.idle]\npaths = ["x/"]'
    review(office, path="pay/charge.ts", settings=settings)
    assert SPEC in office.prompt
    assert {each["name"]: each["approvals"] for each in office.get("/memory")["modules"]} == {"billing": 1, "idle": 0}


def test_the_same_change_again_adds_no_second_block(office):
    for commit in ("a1", "a1", "rebased"):
        office.audit({"cart/total.ts": "export const total = 1;\n"}, commits=[commit])
    assert (memory(office)["approvals"], memory(office)["text"].count("C:E:W:I")) == (1, 1)


def test_an_audit_that_is_retried_after_a_crash_counts_once(office):
    crashed = []

    def crash_before_the_verdict(call, proceed):
        verdict = call.operation == "TransactWriteItems" and b"pending" in call.request.body
        if verdict and b"APPROVED" in call.request.body and not crashed:
            crashed.append(call)
            raise MemoryError
        return proceed()

    office.stack.cloud.layers.insert(0, crash_before_the_verdict)
    try:
        report = review(office)
    finally:
        office.stack.cloud.layers.remove(crash_before_the_verdict)

    assert (len(crashed), report["verdict"], memory(office)["approvals"]) == (1, "APPROVED", 1)
    assert office.get("/statistics")["all_time"]["audits"] == len(office.get("/reports")["reports"]) == 1


def test_only_an_approved_review_teaches(office):
    review(office, finding("cart/total.ts", "export const value0 = 1;"))
    office.audit({"cart/tax.ts": "export const tax = 1;\n"}, checks_only=True)
    assert (memory(office)["text"], memory(office)["approvals"]) == ("", 0)


def test_a_block_has_its_facts_and_ten_titles_and_new_blocks_push_the_old_out(office):
    notes = [
        finding("cart/total.ts", f"export const value{n} = 1;", severity="info", title=f"Note {n:02}")
        for n in range(12)
    ]
    review(office, *notes)
    block = memory(office)["text"]
    assert block.startswith(f"{office.clock():%Y-%m-%d} | cart/total.ts | C:E:W:I 0:0:0:12\nGood: Sums are exact\n")
    assert ("Note 09" in block, "Note 10" in block) == (True, False)

    for letter in "xz":
        review(office, positives=[f"{n} {letter * 200}" for n in range(5)])

    text = memory(office)["text"]
    assert (len(text), len(text.split("\n")[1])) == (1500, len("Good: ") + 900)
    assert text.index("zzz") < text.index("xxx")
    assert "Sums are exact" not in text


def test_an_admin_clears_a_memory_and_the_spec_is_read_again(office):
    review(office)
    review(office, path="search/rank.ts")

    assert office.send("DELETE", "/memory", module="cart") == {"cleared": 1}

    assert (memory(office)["text"], memory(office, "search")["approvals"]) == ("", 1)
    review(office)
    assert SPEC in office.prompt
    assert office.call("DELETE", "/memory", module="nothing").status == 404
    assert office.send("DELETE", "/memory") == {"cleared": 2}


def test_a_cleared_memory_learns_only_from_a_new_review(office):
    def run_again(**fields):
        office.stack.wait(office.send("POST", "/rerun", {"project": office.project} | fields)["id"])
        return memory(office)["text"]

    change = {"cart/total.ts": "export const total = 1;\n"}
    office.model.script(findings(positives=["Checks may be skipped"]), findings(positives=["Sums are exact"]))
    first = office.audit(change)
    office.send("DELETE", "/memory")

    assert office.audit(change, environment="staging")["reused"]
    assert run_again() == ""
    assert office.audit(change, settings="auto_push = false")["usage"]["stored_answers"] == 1
    assert (memory(office)["text"], len(office.model.requests)) == ("", 1)

    office.audit({"cart/tax.ts": "export const tax = 1;\n"})
    learnt = run_again(report_id=first["id"])
    assert ("Sums are exact" in learnt, "skipped" in learnt) == (True, False)


def test_a_review_that_was_under_way_does_not_refill_a_cleared_memory(office):
    review(office)
    office.model.script(lambda _: office.send("DELETE", "/memory") and findings(positives=["As remembered"]))
    assert office.audit({"cart/tax.ts": "export const tax = 1;\n"})["verdict"] == "APPROVED"
    assert memory(office)["text"] == ""


def test_what_the_manual_audits_of_format_1_taught_is_not_read_and_dots_name_no_module(office):
    pasted = {"project": office.project, "title": "A try", "content": "let a = 1;", "checks_only": True}
    digest = read_events(office.call("POST", "/chat", pasted))[-1][2]["change"][:16]
    for name, changes in {"cart": ["deployed", digest], "search": ["deployed"], ".": [], "..": []}.items():
        module = ModuleMemory(name=name, text="Learnt", changes=changes)
        office.stack.service.table.write(Put(StoredModule(project=office.project, module=module)))

    office.stack.audit(make_diff({"../pay/a.ts": "export const a = 1;\n"}), project=office.project)

    kept = {each["name"]: (each["text"], each["fresh"]) for each in office.get("/memory")["modules"]}
    assert (kept.keys(), kept["cart"], kept["search"]) == (
        {"cart", "pay", "search"},
        ("Learnt", False),
        ("Learnt", True),
    )
