from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

REFUSE = "return new Response(null, { status: 403 });"


def route(*rows):
    return snippet("app/api/x/route.ts", "\n".join(["export async function DELETE() {", *rows, "await wipe();", "}"]))


def retested(old, new):
    return route(f"-if ({old}) {REFUSE}", f"+»if ({new}) {REFUSE}")


WEAKENED = {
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
    "made stronger": retested("!user", "!user || !user.isAdmin"),
    "written another way": retested("!user || !user.isAdmin", "!(user && user.isAdmin)"),
    "a needless test is dropped": retested("!session || !session.user", "!session"),
    "split in two": route(
        f"-if (!user || !user.isAdmin) {REFUSE}", f"+if (!user) {REFUSE}", f"+if (!user.isAdmin) {REFUSE}"
    ),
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
