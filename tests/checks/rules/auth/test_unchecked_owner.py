from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

LOGIN = "const session = await auth(); if (!session?.user) return new Response(null, { status: 401 });"
PROJECT = {
    "lib/db.ts": """
export const root = () => createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
export const own = () => createClient(url, process.env.SUPABASE_ANON_KEY);
export const drop = (client, id) => client.from("notes").delete().eq("id", id);
export const notesOf = (userId) => prisma.note.findMany({ where: { userId } });
export const noteBy = ({ id }) => prisma.note.findUnique({ where: { id } });
"""
}
DELETE = 'await root().from("notes").delete().eq("id", params.id)'


def route(*rows, method="DELETE"):
    head = (
        'import { root, own, drop, noteBy } from "../../../lib/db";',
        f"export async function {method}(req, {{ params }}) {{",
    )
    return snippet("app/api/notes/route.ts", "\n".join([*head, *rows, "}"]), PROJECT)


UNCHECKED = {
    "the database's session is not Flask's": snippet(
        "shop/notes.py",
        """
        from flask import session
        @app.route("/notes/<int:user_id>", methods=["DELETE"])
        @login_required
        def wipe(user_id):
            »db.session.query(Note).filter(Note.user_id == user_id).delete()
        """,
    ),
    "never authenticates": route(f"»{DELETE};"),
    "only tests that there is a caller": route(LOGIN, "console.log(session.user.id);", f"»{DELETE};"),
    "the client is handed to a function": route(LOGIN, "»await drop(root(), params.id);"),
    "read by a function, and then used": snippet(
        "app/api/files/route.ts",
        """
        const folderOf = (id) => supabaseAdmin.from("folders").select().eq("id", id);
        export async function POST(req) {
          »const folder = await folderOf((await req.json()).id);
          await upload(folder);
        }
        """,
    ),
    "the admin API": route("const { id } = await req.json();", "»await root().auth.admin.deleteUser(id);"),
    "a table that has owners": route(LOGIN, "»return noteBy({ id: params.id });", method="GET"),
    "the owner comes from the request": route(LOGIN, "»await sql`delete from notes where user_id = ${params.id}`;"),
    "tRPC": snippet(
        "server/notes.ts",
        """
        export const notes = router({
          add: protectedProcedure.mutation(({ ctx }) => add(ctx.user.id)),
          »drop: protectedProcedure.input(Id).mutation(({ input }) => db.delete(note).where(eq(note.id, input.id))),
        });
        """,
    ),
    "Django": snippet(
        "notes/views.py",
        """
        from django.shortcuts import get_object_or_404
        @login_required
        def mine(request):
            return show(Note.objects.filter(owner=request.user))
        @login_required
        def drop(request, pk):
            »get_object_or_404(Note, pk=pk).delete()
        """,
    ),
    "FastAPI": snippet(
        "app/users.py",
        """
        @router.delete("/{user_id}")
        def drop(user_id: int, db=Depends(get_db), me=Depends(get_current_user)):
            »user = db.get(User, user_id)
            db.delete(user)
        """,
    ),
}
CHECKED = {
    "scoped to the caller": route(LOGIN, f'{DELETE}.eq("user_id", session.user.id);'),
    "the caller is handed to a test": route(LOGIN, "await assertAccess(session, note);", f"{DELETE};"),
    "for admins": route("await requireAdmin();", f"{DELETE};"),
    "by a secret": route("if (req.headers.get('x-key') !== KEY) return new Response('', { status: 401 });", DELETE),
    "by a token of the row's": route(f'{DELETE}.eq("code", params.code);'),
    "policies decide": route("await drop(own(), params.id);"),
    "the id is not the request's": route('await root().from("notes").delete().eq("id", oldest());'),
    "an open read": route('return root().from("notes").select().eq("id", params.id);', method="GET"),
}


@each(UNCHECKED)
def test_a_row_that_anyone_can_name_stops(code):
    assert_stops("unchecked_owner", code)


@each(CHECKED)
def test_a_handler_that_asks_whose_row_it_is_passes(code):
    assert_passes("unchecked_owner", code)


def test_a_table_that_may_be_shared_is_only_suspected():
    assert_suspects("unchecked_owner", route(LOGIN, "»await prisma.tag.delete({ where: { id: params.id } });"))


def test_the_current_user_may_come_from_the_projects_own_module():
    code = """
        from .login import current_user
        @app.route("/notes/<int:id>", methods=["DELETE"])
        @login_required
        def wipe(id):
            db.session.query(Note).filter(Note.user_id == current_user.id, Note.id == id).delete()
        """
    assert_passes("unchecked_owner", snippet("shop/notes.py", code))
