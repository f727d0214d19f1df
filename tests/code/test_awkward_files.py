"""No shape of file stalls or crashes the checks on source code."""

import time

import pytest

from tests.support.changes import run_checks

# Words that make every check look at the file.
SCRIPT = """import { exec } from "child_process";
// use client useState useEffect getSession stripe webhook mail switch for skip @ts-ignore <a> {{ a }} Response
const key = process.env.NEXT_PUBLIC_A ?? process.env.SUPABASE_SERVICE_ROLE_KEY;
export async function POST(req) { if (!user) throw new Error("Unauthorized"); a.map(b); await req.json(); }
"""
PYTHON = """# get_session stripe webhook mail for offset SECRET os.environ
async def hook(request):
    await request.json()
"""
DEEP = 2000
# Far above what any of these takes, and far below what a pass over the file for each of its nodes would.
CPU_SECONDS = 10

SHAPES = {
    "a megabyte of text on one line": ("tsx", 'const html = "' + "<a {{ mail ${ " * 75_000 + '";'),
    "a megabyte in one name": ("tsx", "if (!" + "auth" * 250_000 + ") throw 401;"),
    "calls on one line": ("tsx", "a.b(c);" * 10_000),
    "nested brackets": ("tsx", "x = " + "(" * DEEP + "1" + ")" * DEEP),
    "nested functions": ("tsx", "useEffect(async () => {" * DEEP + "setA(1)" + "});" * DEEP),
    "nested tests": ("tsx", "if (!user) { try {" * DEEP + "throw 401" + "} catch {} }" * DEEP),
    "a long chain": ("tsx", "supabase" + ".from('a').select()\n" * DEEP),
    "a long sum": ("tsx", "pool.query('select * from a' " + "+ req.query.a\n" * DEEP + ")"),
    "names that define each other": ("tsx", "const a = b, b = a;\nuseEffect(a); a(); pool.query(a);"),
    "never closed": ("tsx", "switch (a) { case 1: f(`${<a href={" * 500),
    "one fault many times": ("tsx", "async function f() {\n" + "prisma.a.create({});\n" * DEEP + "}"),
    "nested calls in Python": ("py", "x = " + "f(" * DEEP + ")" * DEEP),
    "a long chain in Python": ("py", "for a in b:\n    session" + ".query(a)" * DEEP),
    "a megabyte of template": ("html", "<a {{ {% <!-- {# " * 60_000),
}


@pytest.mark.parametrize(("suffix", "text"), SHAPES.values(), ids=SHAPES.keys())
def test_an_awkward_file_is_checked_quickly(suffix, text):
    path, opening = f"app/api/mail/webhook/route.{suffix}", PYTHON if suffix == "py" else SCRIPT
    started = time.process_time()
    report = run_checks({path: opening + text + "\n"}, {path: opening + "if (!admin) throw 403\n"})
    assert report.complete
    assert time.process_time() - started < CPU_SECONDS
