from tests.support.projects import Commit
from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

REFUSE = "return new Response(null, { status: 401 });"
# Its name says nothing of what it does.
GATE = {"lib/door.ts": "export async function knock() { if (!(await auth())?.user) throw new Failure(401); }\n"}
KNOCKS = (
    'import { knock } from "../../../../lib/door";\nexport async function POST() { await knock(); await save(); }\n'
)
ORDERS = GATE | {f"app/api/orders/{name}/route.ts": KNOCKS for name in ("pay", "cancel")}
ADMIN = {"app/api/admin/users/route.ts": "export async function GET() { await requireAdmin(); return list(); }\n"}
OPEN_POST = "»export async function POST() { await save(); }"
EXPRESS = """
router.post("/notes", requireAuth, async (req, res) => res.json(await add(req.user)));
router.put("/notes/:id", requireAuth, async (req, res) => res.json(await edit(req.user)));
"""
FASTAPI = """
@router.post("/")
def create(user=Depends(get_current_user)): add(user)
@router.put("/{id}")
def edit(id: int, user=Depends(get_current_user)): change(user)
"""
DJANGO = """
from django.contrib.auth.decorators import login_required
@login_required
def add(request): Note().save()
@login_required
def edit(request): Note.objects.update(seen=True)
"""
NEST = """
@Controller("notes")
export class Notes {
  @Post() @UseGuards(JwtAuthGuard) add() { return this.notes.add(); }
  @Put() @UseGuards(JwtAuthGuard) edit() { return this.notes.edit(); }
"""
EDGE = f"Deno.serve(async (req) => {{ const user = await getUser(req); if (!user) {REFUSE} await update(user); }});\n"


def middleware(test, matcher="/:path*"):
    function = f"export function middleware(req) {{ const {{ pathname }} = req.nextUrl; if ({test}) {REFUSE} }}\n"
    return {"middleware.ts": function + f'export const config = {{ matcher: ["{matcher}"] }};\n'}


def refund(others):
    return snippet("app/api/orders/refund/route.ts", OPEN_POST, ORDERS | others)


MISSING = {
    "a guard known by its definition": refund({}),
    "the matcher leaves out the API": refund(middleware("!token", "/((?!api|_next).*)")),
    "the middleware guards other paths": refund(middleware("!token && ['/shop'].some((p) => pathname.startsWith(p))")),
    "the middleware only turns bots away": refund(middleware("isBot(req)")),
    "a router that is included with a prefix": snippet(
        "app/notes.py",
        "router = APIRouter()" + FASTAPI + '+»@router.delete("/{id}")\n+def delete(id: int): remove(id)',
        {"app/main.py": "from . import notes, config\napp.include_router(notes.router, prefix=config.prefix)\n"},
    ),
    "an admin's read": snippet("app/api/admin/orders/route.ts", "»export const GET = async () => list();", ADMIN),
    "an admin's first route": snippet("app/api/admin/orders/route.ts", OPEN_POST),
    "only logged in among admins": snippet(
        "app/api/admin/orders/route.ts",
        f"»export async function GET() {{ const session = await auth(); if (!session) {REFUSE} return list(); }}",
        ADMIN,
    ),
    "another method of the file": snippet(
        "app/api/notes/route.ts",
        """
        export const GET = withAuth(async () => list());
        +»export async function DELETE() { await wipe(); }
        """,
    ),
    "Express": snippet("routes/notes.js", EXPRESS + '+»router.delete("/notes/:id", async () => wipe());'),
    "Express with a controller": snippet(
        "routes/notes.js",
        'import { wipe } from "../notes.js";' + EXPRESS + '+»router.delete("/notes/:id", wipe);',
        {"notes.js": "export async function wipe(req, res) { res.json(await removeAll()); }\n"},
    ),
    "FastAPI": snippet("app/notes.py", FASTAPI + '+»@router.delete("/{id}")\n+def delete(id: int): remove(id)'),
    "NestJS": snippet("src/notes.controller.ts", NEST + "+  »@Delete() wipe() { return this.notes.wipe(); }\n}"),
    "tRPC": snippet(
        "server/notes.ts",
        """
        export const notes = router({
          add: protectedProcedure.mutation(({ ctx }) => add(ctx.user)),
          edit: protectedProcedure.input(Note).mutation(({ ctx }) => edit(ctx.user)),
        +  »wipe: publicProcedure.mutation(() => wipe()),
        });
        """,
    ),
    "server actions": snippet(
        "app/actions.ts",
        """
        "use server";
        export async function add() { await requireUser(); await insertNote(); }
        export async function edit() { await requireUser(); await updateNote(); }
        +»export async function wipe() { await deleteNotes(); }
        """,
    ),
    "Django": snippet("notes/views.py", DJANGO + "+»def wipe(request): Note.objects.all().delete()"),
    "Edge Functions": snippet(
        "supabase/functions/wipe/index.ts",
        "»Deno.serve(async () => { await deleteAll(); });",
        {f"supabase/functions/{name}/index.ts": EDGE for name in "abcdef"},
    ),
    "above Flask's route": snippet("app.py", '»@login_required\n@app.route("/notes")\ndef notes(): return load()'),
}
COVERED = {
    "by middleware": refund(middleware("!token && !pathname.startsWith('/login')")),
    "by middleware that is out of sight": refund(
        {"middleware.ts": 'export { default } from "next-auth/middleware";\n'}
    ),
    "by a function that it hands on": snippet(
        "app/api/orders/refund/route.ts",
        'import { knock } from "../../../../lib/door";\nexport async function POST() { await run({ knock }); }',
        ORDERS,
    ),
    "a webhook": snippet("app/api/orders/webhook/route.ts", OPEN_POST, ORDERS),
    "the admins' login": snippet("app/api/admin/login/route.ts", OPEN_POST, ADMIN),
    "a read beside writes": snippet("app/api/orders/list/route.ts", "export const GET = () => list();", ORDERS),
    "a token among its fields": snippet(
        "app/api/orders/release/route.ts",
        "export async function POST(r) { await free((await r.json()).token); }",
        ORDERS,
    ),
    "by its router": snippet(
        "routes/notes.js", EXPRESS + 'router.use(requireAuth);\n+router.delete("/notes/:id", async () => wipe());'
    ),
    "where its router is included": snippet(
        "app/notes.py",
        "router = APIRouter()" + FASTAPI + '+@router.delete("/{id}")\n+def delete(id: int): remove(id)',
        {"app/main.py": "from .notes import router\napp.include_router(router, dependencies=[Depends(authorize)])\n"},
    ),
    "where its view is given a path": snippet(
        "notes/views.py",
        DJANGO + "+def wipe(request): Note.objects.all().delete()",
        {"notes/urls.py": 'from . import views\nurlpatterns = [path("wipe", login_required(views.wipe))]\n'},
    ),
    "its router is served in development": snippet(
        "app/notes.py",
        "router = APIRouter()" + FASTAPI + '+@router.delete("/{id}")\n+def delete(id: int): remove(id)',
        {"app/main.py": "from .notes import router\nif DEBUG:\n    app.include_router(router)\n"},
    ),
    "a code in its address": snippet("notes/views.py", DJANGO + "+def seen(request, code): Note(code).save()"),
    "by a global guard": snippet(
        "src/notes.controller.ts",
        NEST + "+  @Delete() wipe() { return this.notes.wipe(); }\n}",
        {"src/main.ts": "app.useGlobalGuards(new JwtAuthGuard());\n"},
    ),
    "marked as public": snippet("src/notes.controller.ts", NEST + "+  @Public() @Delete() wipe() { return f(); }\n}"),
    "an old handler is edited": snippet(
        "routes/notes.js",
        EXPRESS + '-router.delete("/notes", async () => wipe());\n+router.delete("/notes", async () => wipe(1));',
    ),
}


@each(MISSING)
def test_a_handler_without_its_siblings_guard_stops(code):
    assert_stops("missing_guard", code)


@each(COVERED)
def test_a_handler_that_is_covered_or_public_passes(code):
    assert_passes("missing_guard", code)


def test_a_handler_that_is_said_to_be_public_is_only_suspected():
    assert_suspects("missing_guard", snippet("app/api/orders/quote/route.ts", f"// No auth.\n{OPEN_POST}", ORDERS))


def test_a_dependency_is_followed_through_an_imported_alias():
    deps = (
        "def boss(user):\n    if not user.is_admin: raise HTTPException(403)\nBoss = Annotated[User, Depends(boss)]\n"
    )
    text = f'from .deps import Boss{FASTAPI}+@router.delete("/{{id}}")\n+def wipe(id: int, _: Boss): remove(id)'
    assert_passes("missing_guard", snippet("app/notes.py", text, {"app/deps.py": deps}))


def vetted(*rows):
    vet = f"async function vet() {{ const user = await auth(); if (!user) {REFUSE} }}"
    return snippet("app/api/a/route.ts", "\n".join([vet, "export async function POST() {", *rows, "await save(); }"]))


def test_a_refusal_that_a_guard_returns_must_be_passed_on():
    assert_stops("missing_guard", vetted("»await vet();"))
    assert_passes("missing_guard", vetted("const refusal = await vet();", "if (refusal) return refusal;"))


def test_one_missing_guard_is_one_stop_that_names_its_route_and_a_sibling():
    def handler(method, guard, owner):
        query = f"db.note.delete({{ where: {{ id: params.id, {owner} }} }})"
        return f"export async function {method}(_, {{ params }}) {{ {guard} await {query}; }}\n"

    path, old = "app/api/notes/[id]/route.ts", handler("PUT", "const user = await requireUser();", "userId: user.id")
    commit = Commit({path: old}, {path: old + handler("DELETE", "", "")})
    [missing] = commit.found("missing_guard")
    assert (missing.severity, missing.title) == (
        "error",
        "DELETE /api/notes/[id] lacks the guard that its siblings have",
    )
    assert f"PUT /api/notes/[id] is in {path}" in missing.fix
    assert commit.only_remarks("unchecked_owner")
