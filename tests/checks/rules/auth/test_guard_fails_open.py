from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

REFUSE = "return new Response(null, { status: 401 });"


def route(*rows):
    head = ["export async function POST(req) {", "const secret = process.env.CRON_SECRET;"]
    return snippet("app/api/cron/route.ts", "\n".join([*head, *rows, "await run();", "}"]))


def view(*rows):
    return snippet("app/hooks.py", "\n".join(["def receive(request):", *(f"    {row}" for row in rows)]))


OPEN = {
    "compared only if set": route(f"»if (secret && header !== `Bearer ${{secret}}`) {REFUSE}"),
    "verified only if set": route("»if (secret) {", f"if (!verifySignature(body, sig, secret)) {REFUSE}", "}"),
    "an else that only warns": route(
        "»if (secret) {", f"if (sig !== secret) {REFUSE}", "} else console.warn('unset');"
    ),
    "unset counts as a match": route("»const ok = !secret || header === secret;", f"if (!ok) {REFUSE}"),
    "a missing header equals it": route(f"»if (req.headers['x-key'] !== secret) {REFUSE}"),
    "a helper says yes": snippet(
        "lib/hooks.ts",
        """
        export function isAuthorized(token) {
          const key = process.env.ADMIN_API_KEY ?? "";
          »if (!key) return true;
          return timingSafeEqual(Buffer.from(token), Buffer.from(key));
        }
        """,
    ),
    "Python": view(
        'key = os.getenv("ADMIN_KEY", "")', '»if key and request.headers["X-Key"] != key:', "    abort(401)"
    ),
    "Python's settings": view(
        "»if not settings.WEBHOOK_SECRET:", "    return True", "return compare_digest(sent, settings.WEBHOOK_SECRET)"
    ),
    "a field of a class": view(
        "»if not self.secret:", "    return True", "return sent == hmac.new(self.secret.encode(), body).hexdigest()"
    ),
    "an optional header is None too": snippet(
        "app/deps.py",
        """
        def verify(key: Annotated[str | None, Header()] = None):
            »if key != os.getenv("API_KEY"):
                raise HTTPException(401)
        """,
    ),
    "None equals None": view('»if request.headers.get("X-Key") != os.getenv("ADMIN_KEY"):', "    abort(401)"),
}
CLOSED = {
    "refuses when unset": route(f"if (!secret || header !== `Bearer ${{secret}}`) {REFUSE}"),
    "refused before": route("if (!secret) throw new Error('unset');", f"if (secret && header !== secret) {REFUSE}"),
    "refused in production": route(
        "if (!secret && process.env.NODE_ENV === 'production') throw new Error('unset');",
        f"if (secret && header !== secret) {REFUSE}",
    ),
    "one of two ways in": route("const isCron = secret && header === secret;", f"if (!isCron && !user) {REFUSE}"),
    "another check otherwise": route(f"if (secret) {{ if (a !== secret) {REFUSE} }} else if (!user) {REFUSE}"),
    "a missing header is null": route(f"if (req.headers.get('x-key') !== secret) {REFUSE}"),
    "the header must be there": route("const key = req.query.key;", f"if (!key || key !== secret) {REFUSE}"),
    "a record's optional password": route(f"if (link.password && link.password !== sent) {REFUSE}"),
    "a key for another service": route("if (secret) headers.Authorization = `Bearer ${secret}`;"),
    "a further way to log in": view(
        "if settings.ADMIN_PASSWORD:",
        "    if sent == settings.ADMIN_PASSWORD:",
        "        login(request)",
        "        return redirect('/')",
    ),
}


@each(OPEN)
def test_a_guard_that_an_unset_variable_opens_stops(code):
    assert_stops("guard_fails_open", code)


@each(CLOSED)
def test_a_guard_that_stays_closed_passes(code):
    assert_passes("guard_fails_open", code)


def test_a_word_that_must_be_guessed_is_only_suspected():
    assert_suspects("guard_fails_open", route(f"»if (header !== `Bearer ${{secret}}`) {REFUSE}"))


def test_an_optional_captcha_is_only_suspected():
    rows = "»if not settings.CAPTCHA_SECRET:", "    return True", "return verify(sent, settings.CAPTCHA_SECRET)"
    assert_suspects("guard_fails_open", view(*rows))
