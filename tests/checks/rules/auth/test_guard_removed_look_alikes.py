from tests.support.snippets import assert_passes, each, snippet

KEPT = {
    "replaced by a helper whose name says nothing": snippet(
        "app/api/x/route.ts",
        """
        +import { parse } from "../../../lib/parse";
        export async function GET(request) {
        -  if (!user) return new Response(null, { status: 401 });
        +  await parse(request);
          return list();
        }
        """,
        unchanged={"lib/parse.ts": "export function parse(r) { if (!r.who) throw new Failure(401); }\n"},
    ),
    "an old link led to the login page": snippet(
        "middleware.ts",
        """
        export function middleware(request) {
        -  if (token) return NextResponse.redirect(new URL("/login", request.url));
          return next(request);
        }
        """,
    ),
    "endpoint retired": snippet(
        "app/api/x/route.ts",
        """
        export async function POST() {
        -  if (!user) return new Response(null, { status: 401 });
        -  await work();
        +  return new Response(null, { status: 410 });
        }
        """,
    ),
    "the router has it": snippet(
        "routes/me.js",
        """
        router.use(requireAuth);
        -router.get("/me", requireAuth, me);
        +router.get("/me", me);
        """,
    ),
    "the router depends on it": snippet(
        "app/routes.py",
        """
        router = APIRouter(dependencies=[Depends(require_admin)])
        -@router.delete("/{id}", dependencies=[Depends(require_admin)])
        +@router.delete("/{id}")
        def delete(id):
            remove(id)
        """,
    ),
    "the class has it": snippet(
        "src/users.controller.ts",
        """
        @UseGuards(JwtAuthGuard)
        export class Users {
        -  @UseGuards(JwtAuthGuard)
        +  @HttpCode(204)
          remove(id: string) { return this.users.remove(id); }
        }
        """,
    ),
    "a refusal is no longer reworded": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          try { return await list(); } catch (cause) {
        -    if (cause instanceof AuthError) return new Response(null, { status: 401 });
        +    report(cause);
            throw cause;
          }
        }
        """,
    ),
    "named like a guard": snippet(
        "app/api/x/route.ts",
        """
        export async function POST() {
        -  await checkTokenLimit(prompt);
          return complete(prompt);
        }
        """,
    ),
    "reworded": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  if (!user) return new Response("Unauthorized", { status: 401 });
        +  if (!user?.id) return Response.json({ error: "Sign in" }, { status: 401 });
          return list();
        }
        """,
    ),
    "same test with another answer": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  if (!user) return new Response("Unauthorized", { status: 401 });
        +  if (!user) return refuse();
          return list();
        }
        """,
    ),
    "replaced by a helper": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  if (!user) return new Response(null, { status: 401 });
        +  await requireUser();
          return list();
        }
        """,
    ),
    "replaced by a wrapper": snippet(
        "app/api/x/route.ts",
        """
        -export const GET = async () => {
        -  if (!user) return new Response(null, { status: 401 });
        +export const GET = withWorkspace(async () => {
          return list();
        -};
        +});
        """,
    ),
    "moved to middleware": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  if (!user) return new Response(null, { status: 401 });
          return list();
        }
        """,
        changed={"middleware.ts": "export default protectEverything;\n"},
    ),
    "handler deleted with it": snippet(
        "app/api/x/route.ts",
        """
        export const GET = () => list();
        -export async function POST() {
        -  if (!user) return new Response(null, { status: 401 });
        -}
        """,
    ),
    "route deleted with it": snippet(
        "routes/users.js",
        """
        router.get("/users", requireAuth, list);
        -router.delete("/users/:id", requireAuth, remove);
        """,
    ),
    "the same test twice": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          if (!user) return new Response(null, { status: 401 });
          await load();
        -  if (!user) return new Response(null, { status: 401 });
        }
        """,
    ),
    "already behind a wrapper": snippet(
        "app/api/x/route.ts",
        """
        export const GET = withAuth(async ({ user }) => {
        -  if (!user) return new Response(null, { status: 401 });
          return list();
        });
        """,
    ),
    "handler rewritten": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  if (!user) return new Response(null, { status: 401 });
        +  const client = connect(cookies());
        +  const { data, error } = await client.from("orders").select();
        +  if (error) throw error;
        +  show(data);
        }
        """,
    ),
    "in the browser": snippet(
        "components/gate.tsx",
        """
        "use client";
        export function Gate() {
        -  if (!user) redirect("/login");
          return <Shop />;
        }
        """,
    ),
    "handling another service's 401": snippet(
        "lib/api.ts",
        """
        export async function call() {
          const response = await fetch(url);
        -  if (response.status === 401) throw new Error("Unauthorized");
          return response.json();
        }
        """,
    ),
    "limit of a plan": snippet(
        "app/api/x/route.ts",
        """
        export async function POST() {
        -  if (count > plan.limit) return new Response("Upgrade your plan", { status: 403 });
          return create();
        }
        """,
    ),
}


@each(KEPT)
def test_a_guard_that_is_moved_or_replaced_passes(code):
    assert_passes("guard_removed", code)
