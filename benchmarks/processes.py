"""Timing whole processes, against one loopback model that answers at once."""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.model import ScriptedModel

TIMEOUT = 300
# A process inherits its parent's peak memory, so the parent that measures it is a small one.
_LAUNCHER = """
import json, resource, subprocess, sys, threading, time
started = time.monotonic()
process = subprocess.Popen(sys.argv[3:])
timer = threading.Timer(float(sys.argv[2]), process.kill)  # a wait with a timeout polls, and adds up to 50 ms
timer.start()
code = process.wait()
timer.cancel()
wall, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
open(sys.argv[1], "w").write(json.dumps([code, wall, used.ru_utime + used.ru_stime, megabytes]))
"""
_PEER_ANSWER = "review:\n  key_issues_to_review: []\n  security_concerns: |\n    No\n"


class RunError(Exception):
    """A run that crashed, stalled or did something else than intended has no figure."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    @classmethod
    def median(cls, costs):
        return cls(*map(statistics.median, zip(*(vars(cost).values() for cost in costs), strict=True)))


def measure(command, folder, variables, scratch):
    """Gives the cost and the output. The process sees none of the caller's credentials."""
    figures = scratch / "figures.json"
    figures.unlink(missing_ok=True)
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, figures, str(TIMEOUT), *command],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(scratch)} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    code, *cost = json.loads(figures.read_text()) if figures.exists() else [None]
    if code not in (0, 1, 3):  # whoever asked reads the report
        raise RunError(f"{folder.name} ended with {code}: {done.stderr[-300:]}" if code else f"{folder.name} stalled")
    return Cost(*cost), done.stdout


def shared_model():
    """The tests' model, which also gives a review in text to a client that does not stream."""
    model = ScriptedModel()

    class Handler(model.RequestHandlerClass):
        def _send(self, status, body, headers=None):
            answer = {"content": [{"type": "text", "text": _PEER_ANSWER}]} if body.get("content") == [] else {}
            super()._send(status, body | answer, headers)

    model.RequestHandlerClass = Handler
    return model


def pr_agent(program, diff, model, scratch):
    [tokenizers] = Path(program).absolute().parents[1].glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    variables = {
        "ANTHROPIC_API_KEY": model.env["ANTHROPIC_API_KEY"],
        "ANTHROPIC_API_BASE": model.url,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
        "CONFIG__MODEL": "anthropic/claude-sonnet-5",
        "CONFIG__FALLBACK_MODELS": "[]",
    }
    model.requests.clear()
    cost, output = measure([Path(program).absolute(), "--diff-file", diff, "review"], scratch, variables, scratch)
    if not (model.requests and "No security concerns" in output):
        raise RunError(f"PR-Agent gave no review: {model.rejected or output[-2000:]}")
    return cost
