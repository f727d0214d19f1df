"""The search by text that spares a check most files lets through what its rule would report."""

import pytest

from tests.support.changes import found

SAVE = "async function $save(row) { await put(row); }\n"
REFUSAL = '({ error: "Unauthorized" }); }'


@pytest.mark.parametrize(
    ("check", "path", "text"),
    [
        ("async_callback", "a.ts", SAVE + "rows.forEach($save);"),
        ("async_callback", "a.ts", SAVE + "rows.forEach($save, this);"),
        ("async_callback", "a.ts", "rows.\n  forEach (async (row) => { await put(row); });"),
        ("async_callback", "a.ts", "rows.map<A>(async (row) => { await put(row); });"),
        ("async_callback", "a.ts", "rows.forEach?.((async (row) => { await put(row); }));"),
        ("command_injection", "a.js", "function f(req) { eval (req.query.a); }"),
        ("command_injection", "a.py", "def f(request):\n    run(request.args['a'], shell=True)"),
        ("error_with_status_200", "a.js", "function f(req, res) { res\n  .json" + REFUSAL),
        ("error_with_status_200", "a.js", "function f(req, reply) { reply.send" + REFUSAL),
        ("error_with_status_200", "a.js", "function f(c) { return c.json" + REFUSAL),
        ("constant_signing_key", "a.py", 'class Settings(BaseSettings):\n    signing_key: str = "abc"'),
        ("service_key_in_browser", "a.tsx", "function A() { useRef(process.env.STRIPE_SECRET_KEY); }"),
        ("email_dead_link", "emails/welcome.html", '<A HREF="#">Confirm</A>'),
    ],
)
def test_an_unusual_spelling_is_reported(check, path, text):
    assert len(found(check, {path: text + "\n"})) == 1
