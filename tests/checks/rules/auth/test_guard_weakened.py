from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

REFUSE = "return new Response(null, { status: 403 });"


def route(*rows):
    return snippet("app/api/x/route.ts", "\n".join(["export async function DELETE() {", *rows, "await wipe();", "}"]))


def retested(old, new):
    return route(f"-if ({old}) {REFUSE}", f"+»if ({new}) {REFUSE}")


def controller(*rows):
    method = ["@UseGuards(JwtGuard, RolesGuard)", *rows, "»@Delete()", "wipe() { return this.notes.wipe(); }"]
    return snippet("src/notes.controller.ts", "\n".join(["export class Notes {", *method, "}"]))


def dependency(ending):
    rows = ["def boss(user):", "    if not user.is_admin:", "-        raise HTTPException(403)", f"+        »{ending}"]
    return snippet("app/deps.py", "\n".join(rows))


WEAKENED = {
    "a role is tested only without a login": retested("user.role !== 'admin'", "!user && user.role !== 'admin'"),
    "a header gets past a role": retested("!user.isAdmin", "!user.isAdmin && !req.headers.get('x-debug')"),
    "the roles go and their guard stays": controller("-@Roles(Role.Admin)"),
    "the error is returned": dependency("return HTTPException(403)"),
    "nothing is raised": dependency("return"),
    "a token is only decoded": route("-const user = jwt.verify(token, key);", "+»const user = jwt.decode(token);"),
    "a signature is skipped": snippet(
        "app/tokens.py",
        """
        def read(token):
        -    return jwt.decode(token, KEY)
        +    »return jwt.decode(token, options={"verify_signature": False})
        """,
    ),
    "a required middleware known by its definition": snippet(
        "routes/a.js",
        """
        const { only } = require("../door");
        -router.delete("/a", protect, only("admin"), wipe);
        +»router.delete("/a", protect, /* only("admin"), */ wipe);
        """,
        {"door.js": "exports.only = (role) => (req, res) => { if (req.user.role !== role) return res.send(403); };\n"},
    ),
    "an admin gives way to any user": route("-await requireAdmin();", "+»await requireUser();"),
    "and for or": retested("!user || !user.isAdmin", "!user && !user.isAdmin"),
    "the role is dropped from the test": retested("!user || user.role !== 'admin'", "!user"),
    "and false": retested("note.userId !== user.id", "note.userId !== user.id && false"),
    "a permission function": snippet(
        "lib/may.ts",
        """
        export function canEdit(user, note) {
        -  return user.active && note.ownerId === user.id;
        +  »return user.active || note.ownerId === user.id;
        }
        """,
    ),
    "the owner's filter": route(
        "-await prisma.note.deleteMany({ where: { id, userId: session.user.id } });",
        "+»await prisma.note.deleteMany({ where: { id } });",
    ),
    "Django's filter": snippet(
        "notes/views.py",
        """
        def show(request, pk):
        -    return get_object_or_404(Note, pk=pk, owner=request.user)
        +    »return get_object_or_404(Note, pk=pk)
        """,
    ),
    "a router's middleware": snippet("routes/a.js", "-router.use(requireAdmin);\n+»router.use(requireAuth);"),
    "tRPC": snippet(
        "server/users.ts",
        """
        export const users = router({
        -  wipe: adminProcedure.mutation(() => wipe()),
        +  »wipe: protectedProcedure.mutation(() => wipe()),
        });
        """,
    ),
    "permission classes": snippet(
        "shop/api.py",
        """
        class Orders(ModelViewSet):
        -    permission_classes = [IsAdminUser]
        +    »permission_classes = [IsAuthenticated]
        """,
    ),
    "a dependency known by its definition": snippet(
        "app/routes.py",
        """
        from .deps import boss, member
        @router.delete("/{id}")
        -def delete(id: int, user=Depends(boss)):
        +»def delete(id: int, user=Depends(member)):
            remove(id)
        """,
        {
            "app/deps.py": "def member(token):\n    if not token: raise HTTPException(401)\n"
            "def boss(user=Depends(member)):\n    if not user.is_admin: raise HTTPException(403)\n"
        },
    ),
}
KEPT = {
    "a package's middleware is written out": snippet(
        "src/middleware.ts",
        """
        -import { withMiddlewareAuth } from "helpers";
        -export const middleware = withMiddlewareAuth({ redirectTo: "/login" });
        +export async function middleware(req) {
        +  const client = connect(req);
        +  const found = await client.load();
        +  return found ? next() : away(req);
        +}
        """,
    ),
    "another role may too": retested("user.role !== 'admin'", "user.role !== 'admin' && user.role !== 'editor'"),
    "a secret may too": retested("!user.isAdmin", "!user.isAdmin && req.headers.get('x-key') !== KEY"),
    "safe against null": retested("user.role !== 'admin'", "user && user.role !== 'admin'"),
    "roles give way to permissions": controller("-@Roles(Role.Admin)", "+@Permissions('wipe')"),
    "a token is verified elsewhere": route(
        "-const user = jwt.verify(token, key);", "+await provider.check(token);", "+const user = jwt.decode(token);"
    ),
    "a return that skips the work": snippet(
        "app/notes.py",
        """
        def wipe(user):
            if not user.is_admin:
        -        raise HTTPException(403)
        +        return
            Note.wipe()
        """,
    ),
    "made stronger": retested("!user", "!user || !user.isAdmin"),
    "written another way": retested("!user || !user.isAdmin", "!(user && user.isAdmin)"),
    "a needless test is dropped": retested("!session || !session.user", "!session"),
    "split in two": route(
        f"-if (!user || !user.isAdmin) {REFUSE}", f"+if (!user) {REFUSE}", f"+if (!user.isAdmin) {REFUSE}"
    ),
    "the caller was only asked for": route("-const token = await verifyToken(req);", "+const id = 1;"),
    "renamed": route("-await requireAdmin();", "+await ensureAdmin();"),
    "the filter gives way to a test": route(
        "-const note = await prisma.note.findFirst({ where: { id, userId: user.id } });",
        "+const note = await prisma.note.findFirst({ where: { id } });",
        f"+if (note.userId !== user.id) {REFUSE}",
    ),
}


@each(WEAKENED)
def test_a_guard_that_lets_more_callers_in_stops(code):
    assert_stops("guard_weakened", code)


@each(KEPT)
def test_a_guard_that_is_as_strong_passes(code):
    assert_passes("guard_weakened", code)


def test_a_filter_that_policies_may_repeat_is_only_suspected():
    query = 'await supabase.from("notes").delete().eq("id", id)'
    assert_suspects("guard_weakened", route(f'-{query}.eq("user_id", user.id);', f"+»{query};"))


def test_a_guarded_function_that_only_gave_data_may_be_replaced():
    notes = "export async function notes(id) { await requireAdmin(); return db.note.findMany({ id }); }"
    code = """
        import { notes, cachedNotes } from "./notes";
        export async function load(userId) {
        -  return Promise.all([notes(userId)]);
        +  return Promise.all([cachedNotes(userId)]);
        }
        """
    assert_passes(
        "guard_weakened",
        snippet("lib/page.ts", code, {"lib/notes.ts": notes + "\nexport const cachedNotes = (id) => id;"}),
    )
