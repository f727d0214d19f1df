"""Lets any reviewer answer a command's model requests through files, to measure the review without the Claude API.

    python -m benchmarks.relay FOLDER -- gandalf eval cases.jsonl --repos DIR --all --timeout 86400

A request is written to FOLDER/first/NN.request.txt, or to FOLDER/second/ if it is for the second opinion, so that each
pass can have a reviewer of its own. It names the file with its system prompt and tools, and holds what is new in its
conversation. The answer is NN.answer.json beside it: [{"name": "read_file", "input": {"path": …}}, …].

No label reaches the folder. The command's output stays on the terminal, and the count of requests follows it. Tokens
are estimated as a quarter of the request's characters.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.support.model import Reply, ScriptedModel, call, text_of

PATIENCE = 86_400


class Relay:
    def __init__(self, folder):
        self._folder, self._numbers = folder, count(1)
        # By a conversation's opening, the number of its latest request.
        self._latest = {}

    def __call__(self, request):
        folder = self._folder / ("second" if request.is_second_pass else "first")
        folder.mkdir(parents=True, exist_ok=True)
        preamble = f"{request.system}\n\n# Tools\n\n{json.dumps(request.body['tools'], indent=1)}\n"
        system = folder / f"system-{hashlib.sha256(preamble.encode()).hexdigest()[:8]}.txt"
        system.write_text(preamble, "utf-8")

        name, conversation = f"{next(self._numbers):02}", (request.system, request.opening)
        follows = f"This answers {self._latest[conversation]}.answer.json" if request.step else "A new conversation"
        self._latest[conversation] = name
        heading = f"System prompt and tools: {system.name}\n{follows}"
        (folder / f"{name}.request.txt").write_text("\n\n".join([heading, *_new_parts(request)]), "utf-8")
        return _await_answer(folder / f"{name}.answer.json")


def _new_parts(request):
    for number, block in enumerate(request.body["messages"][-1]["content"], 1):
        yield block.get("text") or f"[The result of call {number}]\n{text_of(block['content'])}"


def _await_answer(path):
    """An answer that is half written, or not a list of calls, is waited for like a missing one."""
    told = ""
    while True:
        try:
            calls = json.loads(path.read_bytes())
            return Reply([block for each in calls for block in call(each["name"], **each["input"]).blocks])
        except FileNotFoundError:
            pass
        except (ValueError, TypeError, KeyError) as error:
            if told != (told := f"{path} is not a list of calls: {error!r}"):
                print(told, file=sys.stderr)
        time.sleep(0.2)


def print_counts(requests):
    for name, is_second in (("First pass", False), ("Second opinion", True)):
        own = [each for each in requests if each.is_second_pass == is_second]
        openings = [len(json.dumps(each.body)) // 4 for each in own if not each.step]
        counts = f"{len(openings)} conversations, {len(own)} requests, {sum(openings):,} tokens in first requests"
        print(f"{name}: {counts}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    if any(options.folder.glob("*/*.answer.json")):
        parser.error(f"{options.folder} holds the answers of an earlier run: name a new folder")
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as state:
        model.default = model.second_pass = Relay(options.folder)
        inherited = {name: os.environ[name] for name in os.environ if not name.startswith(("ANTHROPIC_", "GANDALF_"))}
        own = {"GANDALF_MODEL_PATIENCE": str(PATIENCE), "XDG_STATE_HOME": state}
        code = subprocess.run(options.command, env=inherited | model.env | own).returncode
    print_counts(model.requests)
    return code


if __name__ == "__main__":
    sys.exit(main())
