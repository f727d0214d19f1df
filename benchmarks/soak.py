"""Many audits over several projects, through the real workflow, with faults injected at random.

    .venv/bin/python -m benchmarks.soak [--audits 200] [--projects 10] [--seed 1]

It exits 1 if an audit is lost, made twice or out of order, a lane is stuck, or a stored answer is paid for again.
The seed decides the faults; which audit meets each is up to the threads.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gandalf.service.queue.lane import all_lanes
from tests.support import faults as fault
from tests.support.model import ScriptedModel
from tests.support.stack import GATE, running_stack

ABORT = "an aborted execution"
WRITES = (fault.joining, fault.claiming, fault.recording, fault.finishing)
FAULTS = {
    **{f"a crash {moment}": [injection] for moment, injection in fault.CRASHES.items()},
    "a retry while the function lives": [(fault.invoking_audit, fault.disown)],
    "a transaction conflict": [(write, fault.conflict) for write in WRITES],
    "a lost reply": [(write, fault.lose_reply) for write in (*WRITES, fault.starting)],
    "a refused start": [(fault.starting, fault.refuse)],
    ABORT: [],
}
FAULTS_AN_AUDIT = 0.6
STUCK_AFTER = 300


class Soak:
    def __init__(self, stack, faults, model, seed):
        self.stack, self.faults, self.model, self.seed = stack, faults, model, seed
        # Each audit's change, and the time at which an answer about it was first stored.
        self.injected, self.names, self.stored_at = [], {}, {}
        stack.cloud.observers.append(self._note_answer)

    def feed(self, project, count):
        """Bursts and pauses, so that submissions fall on both sides of a hand-off. Nobody polls."""
        chance, ids = random.Random(f"{self.seed}{project}"), []
        for number in range(count):
            if chance.random() < FAULTS_AN_AUDIT:
                self._inject(chance, project)
            ids.append(self.stack.submit(fault.code(f"{project}_{number}"), project=project))
            self.names[ids[-1]] = f"const {project}_{number} ="
            if chance.random() < 0.2:
                self.drain(lambda: len(self.faults.verdicts[project]) == len(ids))
        return ids

    def drain(self, done):
        """The stack's own sweep runs once a minute. This only spares the wait for it."""
        give_up = time.monotonic() + STUCK_AFTER
        while not done() and time.monotonic() < give_up:
            time.sleep(2)
            if not done():
                self.faults.sweep()

    def _note_answer(self, call):
        if fault.storing("answers/")(call):
            self.stored_at.setdefault(json.loads(self.stack.service.bucket.get(call.path))["paid_by"], time.monotonic())

    def _inject(self, chance, project):
        name = chance.choice(list(FAULTS))
        if name == ABORT:
            self.injected += [name] * self.faults.abort(project)
            return
        moment, effect = chance.choice(FAULTS[name])
        self.faults.at(moment, lambda proceed: self.injected.append(name) or effect(proceed))

    def history(self, project):
        ids, query = [], {"project": project, "limit": 100}
        while True:
            page = self.stack.call("GET", "/api/admin/audit/reports", **query).json()
            ids += [each["id"] for each in page["reports"]]
            if not page["cursor"]:
                return ids[::-1]
            query["cursor"] = page["cursor"]

    def violations(self, sent):
        orders = [(ids, self.faults.verdicts[project], self.history(project)) for project, ids in sent.items()]
        return {
            "lost": sum(len(set(ids) - set(seen)) for ids, *both in orders for seen in both),
            "made twice": sum(len(seen) - len(set(seen)) for _, *both in orders for seen in both),
            "lanes out of order": sum(not ids == verdicts == history for ids, verdicts, history in orders),
            "lanes stuck": sum(bool(lane.pending or lane.holder) for lane in all_lanes(self.stack.service)),
            "stored answers paid for again": sum(
                self.names[audit_id] in request.opening and request.arrived > stored_at
                for request in self.model.requests
                for audit_id, stored_at in self.stored_at.items()
            ),
        }


def run(options, data):
    with ScriptedModel() as model, running_stack(data) as stack, fault.injecting(stack) as faults:
        stack.use_model(model)
        stack.audit(fault.code("warming"), project="warming", trial="true")
        faults.verdicts.clear()
        model.requests.clear()
        soak = Soak(stack, faults, model, options.seed)
        projects = [f"project{number}" for number in range(options.projects)]
        shares = [len(range(number, options.audits, options.projects)) for number in range(options.projects)]
        with ThreadPoolExecutor(options.projects) as pool:
            sent = dict(zip(projects, pool.map(soak.feed, projects, shares), strict=True))
        soak.drain(lambda: sum(map(len, faults.verdicts.values())) >= options.audits)

        outcomes = [stack.call("GET", f"{GATE}/{each}").json() for ids in sent.values() for each in ids]
        print("Verdicts:", dict(Counter(each.get("verdict") for each in outcomes)))
        incomplete = [each for each in outcomes if each.get("verdict") == "INCOMPLETE"]
        print("Incomplete because:", dict(Counter(each["files"][0]["reason"] for each in incomplete)))
        print(f"Model requests: {len(model.requests)}. Stored answers: {len(soak.stored_at)}.")
        print("Failed attempts:", dict(Counter(faults.errors)))
        print(
            f"Faults met: {len(soak.injected)}",
            *(f"  {n:3} {name}" for name, n in Counter(soak.injected).items()),
            sep="\n",
        )
        violations = soak.violations(sent)
        print("Violations:", *(f"  {count:3} {name}" for name, count in violations.items()), sep="\n")
        return any(violations.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--projects", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as data:
        sys.exit(run(parser.parse_args(), Path(data)))


if __name__ == "__main__":
    main()
