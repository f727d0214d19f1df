import pytest

from tests.support.changes import found
from tests.support.snippets import assert_stops, corrected, each, snippet, stopping

REMOVED = {
    "the refusal becomes a line in the log": snippet(
        "app/api/x/route.ts",
        """
        export async function DELETE() {
          if (!user) return new Response(null, { status: 401 });
        -  if (!user.isAdmin) return new Response(null, { status: 403 });
        +  »if (!user.isAdmin) console.warn("not an admin");
          await remove(note);
        }
        """,
    ),
    "owner test deleted and session test kept": snippet(
        "app/api/x/route.ts",
        """
        export async function DELETE() {
          if (!user) return new Response(null, { status: 401 });
        -  if (note.userId !== user.id) return new Response(null, { status: 403 });
          »await remove(note);
        }
        """,
    ),
    "one middleware of two": snippet(
        "routes/users.js",
        """
        -router.delete("/users/:id", authenticate, isAdmin, remove);
        +»router.delete("/users/:id", authenticate, remove);
        """,
    ),
    "the router has a weaker one": snippet(
        "routes/users.js",
        """
        router.use(requireAuth);
        -router.delete("/users/:id", requireAdmin, remove);
        +»router.delete("/users/:id", remove);
        """,
    ),
    "another router has it": snippet(
        "routes/users.js",
        """
        admin.use(requireAuth);
        -router.delete("/users/:id", requireAuth, remove);
        +»router.delete("/users/:id", remove);
        """,
    ),
    "401 deleted": snippet(
        "app/api/orders/route.ts",
        """
        export async function GET() {
          const user = await currentUser();
        -  if (!user) {
        -    return NextResponse.json({ error: "Unauthorized" }, { status: 401 });
        -  }
          »return NextResponse.json(await orders());
        }
        """,
    ),
    "commented out": snippet(
        "pages/api/cron.js",
        """
        export default async function handler(req, res) {
        -  if (req.headers.authorization !== process.env.CRON_SECRET) return res.status(401).end();
        +  »// if (req.headers.authorization !== process.env.CRON_SECRET) return res.status(401).end();
          await run();
        }
        """,
    ),
    "only the refusal commented out": snippet(
        "app/admin/layout.tsx",
        """
        export default async function Layout({ children }) {
          const user = await load();
          »if (!user) {
        -    redirect("/login");
        +    // redirect("/login");
          }
          return children;
        }
        """,
    ),
    "disabled by false": snippet(
        "app/api/orders/route.ts",
        """
        export async function GET() {
        -  if (!(await signedIn())) return new Response(null, { status: 401 });
        +  »if (false && !(await signedIn())) return new Response(null, { status: 401 });
          return list();
        }
        """,
    ),
    "role test deleted and session test kept": snippet(
        "app/api/users/route.ts",
        """
        export async function DELETE(request) {
          const session = await auth();
          if (!session) return new Response(null, { status: 401 });
        -  if (session.user.role !== "admin") return new Response(null, { status: 403 });
          »await removeUser(request);
        }
        """,
    ),
    "admin page answers not found": snippet(
        "app/admin/page.tsx",
        """
        export default async function Page() {
          const user = await load();
        -  if (!user?.isAdmin) notFound();
          »return <Dashboard />;
        }
        """,
    ),
    "server action returns an error": snippet(
        "app/actions.ts",
        """
        export async function publish(id) {
          const session = await auth();
        -  if (!session?.user) return { error: "You must be logged in" };
          »await post(id);
        }
        """,
    ),
    "test that let callers in": snippet(
        "pages/api/sites.js",
        """
        export default async function handler(req, res) {
        -  if (await canView(req.auth)) {
        -    return ok(res);
        -  }
        -  return unauthorized(res);
        +  »return ok(res);
        }
        """,
    ),
    "refusal with an else": snippet(
        "pages/api/sites.js",
        """
        export default async function handler(req, res) {
        -  if (!req.user) res.status(401).end();
        -  else await run();
        +  »await run();
        }
        """,
    ),
    "call deleted": snippet(
        "app/actions.ts",
        """
        export async function wipe() {
        -  await requireAdmin();
          »await removeAll();
        }
        """,
    ),
    "call whose result was kept": snippet(
        "app/actions.ts",
        """
        export async function wipe() {
        -  const admin = await requireAdmin();
        -  await removeAll(admin.id);
        +  »await removeAll();
        }
        """,
    ),
    "wrapper": snippet(
        "pages/api/users.ts",
        """
        async function handler(req, res) { res.json(await users()); }
        -export default withAuth(handler);
        +»export default handler;
        """,
    ),
    "Express middleware": snippet(
        "routes/users.js",
        """
        router.get("/users", requireAuth, list);
        -router.delete("/users/:id", requireAuth, remove);
        +»router.delete("/users/:id", remove);
        """,
    ),
    "Express middleware named auth": snippet(
        "routes/users.js",
        """
        -router.route("/:id").get(auth("getUsers"), show).delete(auth("manageUsers"), remove);
        +»router.route("/:id").get(auth("getUsers"), show).delete(remove);
        """,
    ),
    "Express router-wide middleware": snippet(
        "routes/admin.js",
        """
        const router = express.Router();
        -router.use(requireAdmin);
        »router.get("/stats", stats);
        """,
    ),
    "Passport": snippet(
        "routes/me.js",
        """
        -router.get("/me", passport.authenticate("jwt"), me);
        +»router.get("/me", me);
        """,
    ),
    "Fastify": snippet(
        "src/routes/sync.ts",
        """
        export default async function routes(fastify) {
          fastify.post("/sync", {
        -    preHandler: [verifyApiKey],
            »handler: async () => sync(),
          });
        }
        """,
    ),
    "tRPC": snippet(
        "server/routers/post.ts",
        """
        export const posts = router({
          list: protectedProcedure.query(() => list()),
        -  remove: protectedProcedure.input(Id).mutation(({ input }) => remove(input)),
        +  »remove: publicProcedure.input(Id).mutation(({ input }) => remove(input)),
        });
        """,
    ),
    "NestJS": snippet(
        "src/users.controller.ts",
        """
        export class Users {
        -  @UseGuards(JwtAuthGuard)
          »@Delete(":id")
          remove(id: string) { return this.users.remove(id); }
        }
        """,
    ),
    "Django decorator": snippet(
        "shop/views.py",
        """
        -@login_required
        »def orders(request):
            return render(request, "orders.html")
        """,
    ),
    "Django mixin": snippet(
        "shop/views.py",
        """
        -class Orders(LoginRequiredMixin, ListView):
        +»class Orders(ListView):
            model = Order
        """,
    ),
    "Django REST framework": snippet(
        "shop/api.py",
        """
        class Orders(ModelViewSet):
        -    permission_classes = [IsAuthenticated]
        +    »permission_classes = [AllowAny]
        """,
    ),
    "FastAPI dependency": snippet(
        "app/routes.py",
        """
        -@router.delete("/items/{id}", dependencies=[Depends(get_current_active_superuser)])
        +»@router.delete("/items/{id}")
        def delete_item(id: int):
            remove(id)
        """,
    ),
    "FastAPI dependency, with another refusal kept": snippet(
        "app/routes.py",
        """
        -@router.delete("/{user_id}", dependencies=[Depends(get_current_active_superuser)])
        +»@router.delete("/{user_id}")
        def delete_user(current_user: CurrentUser, user_id: int):
            if load(user_id) == current_user:
                raise HTTPException(status_code=403, detail="Not yourself")
            remove(user_id)
        """,
    ),
    "Django REST framework lets anyone read": snippet(
        "shop/api.py",
        """
        class Orders(ModelViewSet):
        -    permission_classes = [IsAdminUser]
        +    »permission_classes = [IsAuthenticatedOrReadOnly]
        """,
    ),
    "FastAPI ownership": snippet(
        "app/routes.py",
        """
        @router.get("/items/{id}")
        def read_item(id: int, current_user: CurrentUser):
            item = load(id)
        -    if item.owner_id != current_user.id:
        -        raise HTTPException(status_code=403, detail="Not enough permissions")
            »return item
        """,
    ),
    "Flask": snippet(
        "app.py",
        """
        def secret():
        -    if not session.get("user"):
        -        abort(401)
            »return page()
        """,
    ),
}


@each(REMOVED)
def test_a_guard_that_is_taken_away_stops(code):
    assert_stops("guard_removed", code)


def test_the_evidence_is_the_code_that_was_removed():
    code = REMOVED["call deleted"]
    [finding] = found("guard_removed", code.head, code.base)
    assert finding.evidence == "await requireAdmin();"


@pytest.mark.parametrize("name", ["401 deleted", "commented out", "call deleted", "Django decorator"])
def test_the_correction_puts_the_guard_back(name):
    code = REMOVED[name]
    assert corrected("guard_removed", code) == code.base[code.path]


@pytest.mark.parametrize("name", ["401 deleted", "commented out", "Django decorator"])
def test_a_bare_diff_shows_a_guard_that_is_only_deleted(name):
    code = REMOVED[name]
    assert len(stopping("guard_removed", code.head, code.base, bare=True)) == 1


def test_a_guard_under_another_name_is_known_by_its_definition():
    text = """
        const crewProcedure = adminProcedure;
        export const users = router({
        -  wipe: adminProcedure.mutation(() => wipe()),
        +  wipe: crewProcedure.mutation(() => wipe()),
        });
        """
    code = snippet("server/users.ts", text)
    assert stopping("guard_removed", code.head, code.base) == []
