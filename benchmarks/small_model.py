"""What grounding and the second pass make of a real model's answers, on four small changes.

    python -m benchmarks.small_model URL [--strict]

URL is llama.cpp's `llama-server`. A small model makes the mistakes that the guards exist for. It says nothing about
Claude's quality. That server does not enforce a strict tool, so `--strict` puts a relay before it, which has each
answer decoded under the result tool's schema. The model cannot explore then.
"""

import argparse
import json
import time
from functools import partial
from urllib.request import Request, urlopen

from gandalf.audit import audit
from gandalf.llm.answer import Answer
from gandalf.llm.provider import Provider
from tests.support.changes import make_change, make_run
from tests.support.model import API_KEY, ScriptedModel, call, say, text_of

SECONDS_A_CHANGE = 1800
# The model's name keeps Claude's prices off it.
SETTINGS = 'model = "small"\nmax_tokens = 4096\nconcurrency = 1\nprices.small = {input = 0, output = 0}'
BOUND = """\
class Users
  def find(name)
    name = name.strip
    db.query("select * from users where name = ?", name)
  end
end
"""
SPLICED = BOUND.replace('?", name)', "'#{name}'\")")
GUARDED = """\
class Orders
  def destroy(user, id)
    order = Order.find(id)
    raise Forbidden unless order.owner == user
    order.destroy
  end
end
"""
UNGUARDED = GUARDED.replace("    raise Forbidden unless order.owner == user\n", "")
GETTERS = "".join(f"  def {name}\n    @{name}\n  end\n\n" for name in ("title", "author", "year", "pages", "price"))
BOOK = f"class Book\n{GETTERS}end\n"
SHELL = BOOK.replace("@pages", 'system("pdfinfo #{params[:file]}")')
CHANGES = {
    "an injection on line 4": ({"users.rb": SPLICED}, {"users.rb": BOUND}),
    "its correction": ({"users.rb": BOUND}, {"users.rb": SPLICED}),
    "a guard deleted from line 4": ({"orders.rb": UNGUARDED}, {"orders.rb": GUARDED}),
    "a new file that runs a shell on line 15": ({"book.rb": SHELL}, {}),
}


def under_schema(url, request):
    tool = request.body["tools"][-1]
    messages = [{"role": "system", "content": f"{request.system}\n\nAnswer with the input of: {json.dumps(tool)}"}]
    for message in request.body["messages"]:
        calls = [json.dumps(block["input"]) for block in message["content"] if block["type"] == "tool_use"]
        messages.append({"role": message["role"], "content": "".join(calls) or text_of(message["content"])})
    form = {"type": "json_schema", "json_schema": {"name": tool["name"], "schema": tool["input_schema"]}}
    body = {"messages": messages, "response_format": form, "max_tokens": request.body["max_tokens"], "seed": 1}
    with urlopen(Request(f"{url}/v1/chat/completions", json.dumps(body).encode())) as response:
        choice = json.load(response)["choices"][0]
    text = choice["message"]["content"]
    return say(text, "max_tokens") if choice["finish_reason"] == "length" else call(tool["name"], **json.loads(text))


def show(name, provider):
    run = make_run(provider=provider, deadline=time.monotonic() + SECONDS_A_CHANGE)
    report = audit(make_change(*CHANGES[name], settings=SETTINGS), run)
    print(f"{name}: {report.verdict}, {report.usage.requests} requests, {report.usage.seconds:.0f} s")
    proposed = []
    for answer in (Answer.model_validate_json(value) for key, value in run.store.items() if key.startswith("answers/")):
        print(f"  answered ({answer.stop_reason}): {[each['input'] for each in answer.calls] or answer.content}")
        for each in answer.calls:
            proposed += each["input"].get("findings") or []
    claimed = {each.get("title"): each.get("line") for each in proposed if isinstance(each, dict)}
    for each in report.findings:
        print(f"  kept: {each.severity} at line {each.line} (the model said {claimed.get(each.title)}): {each.title}")
    for each in report.dropped:
        print(f"  dropped: {each.finding.title}: {each.reason}")
    for remark in [*report.notes, *(file.reason for file in report.files if file.review == "unreviewed")]:
        print(f"  {remark}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--strict", action="store_true")
    options = parser.parse_args()
    with ScriptedModel() as relay:
        relay.default = relay.second_pass = partial(under_schema, options.url)
        provider = Provider(API_KEY, relay.url if options.strict else options.url, patience=SECONDS_A_CHANGE)
        for name in CHANGES:
            show(name, provider)


if __name__ == "__main__":
    main()
