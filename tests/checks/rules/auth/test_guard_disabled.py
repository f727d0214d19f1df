from tests.support.changes import found
from tests.support.snippets import assert_passes, assert_stops, each, snippet


def route(*rows):
    return snippet("app/api/x/route.ts", "\n".join(["export async function DELETE() {", *rows, "await wipe();", "}"]))


DISABLED = {
    "a test": route("»// if (!user) {", "//   return new Response(null, { status: 401 });", "// }"),
    "the role, beside a live login": route("await requireUser();", "»// await requireAdmin();"),
    "by a constant": route("»if (!user && false) return new Response(null, { status: 401 });"),
    "Flask": snippet("app.py", '@app.route("/notes")\n»# @login_required\ndef notes():\n    return load()'),
    "Express": snippet("routes/a.js", 'router.get(\n"/notes",\n»// requireAuth,\nasync () => load());'),
    "NestJS": snippet(
        "src/a.controller.ts",
        '@Controller("a")\nclass A {\n»// @UseGuards(JwtAuthGuard)\n@Get()\nlist() { return f(); }\n}',
    ),
}
LIVE = {
    "its successor is live": route("// await requireAdmin();", "await ensureAdmin();"),
    "prose": route("// if the user is unauthorized, the gateway answers 401", "// const a = 1;"),
}


@each(DISABLED)
def test_a_guard_that_is_switched_off_in_new_code_stops(code):
    assert_stops("guard_disabled", code)


@each(LIVE)
def test_a_comment_that_hides_no_guard_passes(code):
    assert_passes("guard_disabled", code)


def test_a_guard_that_was_live_is_reported_once():
    code = route("-await requireAdmin();", "+// await requireAdmin();")
    assert [len(found(name, code.head, code.base)) for name in ("guard_removed", "guard_disabled")] == [1, 0]
