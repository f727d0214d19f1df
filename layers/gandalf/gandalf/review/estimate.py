"""What a review would cost, from the requests that it would begin with. Nothing is sent."""

import json
import math

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.code.project import Project, quick_collections
from gandalf.llm.answer import TokenCounts
from gandalf.llm.client import Model
from gandalf.llm.conversation import MAX_READING
from gandalf.llm.cost import cost_of, is_priced
from gandalf.report.assessment import Store
from gandalf.report.report import Estimate
from gandalf.review.passes.first_pass import FirstPass
from gandalf.review.reading import shown_to_model
from gandalf.review.requests.batches import Batch, make_batches
from gandalf.review.requests.reviewer import Reviewer
from gandalf.review.run import AuditRun

# For code. The budget counts two, since it must never be passed.
_BYTES_A_TOKEN = 3
# Some thinking, and a finding or two.
_SHORT_ANSWER = 2000
# Building a request parses its files. The others are taken to have as much around their code as these.
_MAX_BUILT = 12


def estimate_review(change: Change, store: Store) -> Estimate:
    settings, run = change.settings, AuditRun(store, None, deadline=0)
    due = [path for path, each in change.classes.items() if each.review is Review.MODEL]
    with quick_collections(change), Model(settings, run) as model:
        shown = shown_to_model(Project(change))
        first_pass = FirstPass(Reviewer(shown, model), [], run.history)
        batches = make_batches(shown.change.files[path] for path in due)
        sample = batches[:: math.ceil(len(batches) / _MAX_BUILT) or 1]
        sent = sum(len(json.dumps(first_pass.open(each, alone=len(batches) == 1).prompt())) for each in sample)
    around = (sent - sum(map(_code_size, sample))) // (len(sample) or 1)
    sizes = [(_code_size(each) + around) // _BYTES_A_TOKEN for each in batches]

    def cost(read: int, written: int) -> float:
        bills = (TokenCounts(cache_creation_input_tokens=size + read, output_tokens=written) for size in sizes)
        return round(sum(cost_of(each, settings) for each in bills), 4)

    return Estimate(
        model=settings.model,
        files=len(due),
        requests=len(sizes),
        input_tokens=sum(sizes),
        low_usd=cost(0, _SHORT_ANSWER),
        high_usd=cost(MAX_READING // _BYTES_A_TOKEN, settings.max_tokens),
        priced=is_priced(settings),
        max_cost_usd=settings.max_cost_usd,
    )


def _code_size(batch: Batch) -> int:
    """In a request's JSON, where each line has its sign."""
    return len(json.dumps([line.text for chunk in batch for hunk in chunk.hunks for line in hunk]))
