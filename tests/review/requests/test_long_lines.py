import random
import re
import time

import pytest

from gandalf.change.diff import Line, LineKind
from gandalf.review.requests.long_lines import shorten_edits
from tests.support.model import finding, findings

ROUTES = [f'"/items/{n}": {{"get": {{"summary": "Item {n}", "auth": true}}}}, ' for n in range(3000)]
OLD = "".join(ROUTES)
GAP = re.compile(r" \[… (\d+) unchanged characters …\] ")


def shortened(old, new):
    return [line.text for line in shorten_edits([Line(LineKind.REMOVED, 1, 1, old), Line(LineKind.ADDED, 2, 1, new)])]


def test_both_sides_of_an_edit_share_a_request_and_a_finding_is_placed_on_it(model):
    fault = '"Item 1500", "auth": false'
    model.script(findings(finding("api.rb", fault)))
    report = model.audit({"api.rb": OLD.replace('"Item 1500", "auth": true', fault)}, {"api.rb": OLD})
    [request] = [each for each in model.requests if not each.is_second_pass]
    assert all(text in request.opening for text in (fault, '"Item 1500", "auth": true'))
    assert len(request.opening) < 5_000
    assert [(each.location, each.evidence) for each in report.findings] == [("api.rb:1", fault)]


@pytest.mark.parametrize("seed", range(10))
def test_what_is_left_out_is_the_same_on_both_sides(seed):
    chance, edited = random.Random(seed), list(ROUTES)
    for _ in range(20):
        at = chance.randrange(len(edited))
        edited[at : at + chance.randrange(3)] = chance.choice([[], ["eval(input)"], chance.sample(ROUTES, 2)])
    new, left_out = "".join(edited), []
    for text, shown in zip((OLD, new), shortened(OLD, new), strict=True):
        at, gaps = 0, []
        for index, part in enumerate(GAP.split(shown)):
            size = int(part) if index % 2 else len(part)
            assert index % 2 or text[at : at + size] == part
            gaps += [text[at : at + size]] * (index % 2)
            at += size
        assert at == len(text)
        left_out.append(gaps)
    assert left_out[0] == left_out[1] != []


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["a", ",", "a,b;", "0, 1, "])
def test_a_line_that_repeats_itself_is_compared_quickly(unit):
    old, started = unit * (300_000 // len(unit)), time.process_time()
    assert "eval(x)" in shortened(old, old[:150_000] + "eval(x)" + old[150_000:])[1]
    assert time.process_time() - started < 5
