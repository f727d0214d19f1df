import pytest

from tests.support.changes import found
from tests.support.snippets import assert_stops, assert_suspects, corrected, each, snippet, stopping

MAIL = {"lib/mail.ts": "export async function sendInvite(to) { await post(to); }\n"}

UNAWAITED = {
    "mail": snippet(
        "lib/invite.ts",
        """
        export async function invite(to) {
          »transporter.sendMail({ to });
        }
        """,
    ),
    "imported function": snippet(
        "app/api/invite/route.ts",
        """
        import { sendInvite } from "../../../lib/mail";
        export async function POST() {
          »sendInvite("a");
          return new Response("sent");
        }
        """,
        MAIL,
    ),
    "imported function in a library": snippet(
        "lib/team.ts",
        """
        import { sendInvite } from "./mail";
        export async function join(to) {
          await save(to);
          »sendInvite(to);
        }
        """,
        MAIL,
    ),
    "function that returns a promise": snippet(
        "app/api/x/route.ts",
        """
        function save(row): Promise<void> { return store.put(row); }
        export async function POST() {
          »save({});
        }
        """,
    ),
    "function that returns a query": snippet(
        "app/api/x/route.ts",
        """
        const remove = (id) => prisma.order.delete({ where: { id } });
        export async function DELETE() {
          »remove(1);
        }
        """,
    ),
    "guard": snippet(
        "lib/documents.ts",
        """
        async function assertOwner(id) { if (!(await owns(id))) throw new Error("no"); }
        export async function remove(id) {
          »assertOwner(id);
          return erase(id);
        }
        """,
    ),
    "Supabase query": snippet(
        "lib/orders.ts",
        """
        export async function cancel(id) {
          »supabase.from("orders").update({ state: "cancelled" }).eq("id", id);
        }
        """,
    ),
    "Supabase function": snippet(
        "lib/credits.ts",
        """
        export async function spend(id) {
          »supabase.rpc("spend_credit", { id });
        }
        """,
    ),
    "Prisma query": snippet(
        "lib/orders.ts",
        """
        export function cancel(id) {
          »prisma.order.delete({ where: { id } });
        }
        """,
    ),
    "Drizzle query": snippet(
        "lib/orders.ts",
        """
        export async function add(row) {
          »db.insert(orders).values(row);
        }
        """,
    ),
    "await deleted": snippet(
        "lib/orders.ts",
        """
        export async function close(order) {
        -  await ledger.commit(order);
        +  »ledger.commit(order);
        }
        """,
    ),
    "await deleted before a field is read": snippet(
        "lib/orders.ts",
        """
        export async function total(id) {
        -  const order = await repository.load(id);
        +  »const order = repository.load(id);
          return order.total;
        }
        """,
    ),
    "await deleted from a value that is passed on": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
        -  const orders = await prisma.order.findMany();
        +  »const orders = prisma.order.findMany();
          return Response.json({ orders });
        }
        """,
    ),
    "await deleted inside try": snippet(
        "lib/orders.ts",
        """
        async function charge(order) { await post(order); }
        export async function pay(order) {
          try {
        -    return await charge(order);
        +    »return charge(order);
          } catch {
            return null;
          }
        }
        """,
    ),
    "tested": snippet(
        "lib/login.ts",
        """
        export async function login(password, hash) {
          »if (!bcrypt.compare(password, hash)) throw new Error("wrong");
        }
        """,
    ),
    "tested through a variable": snippet(
        "lib/admin.ts",
        """
        const isAdmin = async (id) => (await roles(id)).includes("admin");
        export async function wipe(id) {
          »const allowed = isAdmin(id);
          if (allowed) await erase();
        }
        """,
    ),
    "tested after another condition": snippet(
        "lib/admin.ts",
        """
        async function canEdit(id) { return await owns(id); }
        export async function edit(user, id) {
          »if (user && canEdit(id)) await erase();
        }
        """,
    ),
    "destructured": snippet(
        "app/api/x/route.ts",
        """
        export async function POST(request) {
          »const { name } = request.json();
        }
        """,
    ),
    "method of the class": snippet(
        "src/orders.service.ts",
        """
        class Orders {
          async find(id) { return await this.rows.get(id); }
          async total(id) {
            »return this.find(id).total;
          }
        }
        """,
    ),
    "array method on a promise": snippet(
        "lib/orders.ts",
        """
        export async function names() {
          »const users = prisma.user.findMany();
          return users.map((user) => user.name);
        }
        """,
    ),
    "NextAuth": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          »const session = getServerSession(options);
          if (!session) return refuse();
        }
        """,
    ),
    "written to the database": snippet(
        "lib/users.ts",
        """
        export async function signUp(password) {
          »const hash = bcrypt.hash(password, 10);
          await prisma.user.create({ data: { hash } });
        }
        """,
    ),
    "fetch": snippet(
        "lib/api.ts",
        """
        export async function load() {
          »const response = fetch(url);
          if (!response.ok) throw new Error("failed");
        }
        """,
    ),
}
SUSPECT = {
    "catches its own errors": snippet(
        "app/api/x/route.ts",
        """
        async function sync() { try { await put(); } catch (error) { report(error); } }
        export async function POST() {
          »sync();
        }
        """,
    ),
}


@each(UNAWAITED)
def test_a_promise_that_nothing_waits_for_stops(code):
    assert_stops("missing_await", code)


@each(SUSPECT)
def test_a_promise_that_may_be_left_on_purpose_is_only_info(code):
    assert_suspects("missing_await", code)


def test_the_correction_awaits_before_a_field_is_read():
    assert "(await this.find(id)).total" in corrected("missing_await", UNAWAITED["method of the class"])


def test_a_caller_outside_the_change_is_found_when_its_function_becomes_async():
    rule = "export function isAdmin(id) { return admins.has(id); }\n"
    caller = 'import { isAdmin } from "./roles";\nexport const wipe = (id) => { if (isAdmin(id)) erase(); };\n'
    head = {"roles.ts": rule.replace("function", "async function")}
    [finding] = stopping("missing_await", head, {"roles.ts": rule, "wipe.ts": caller})
    assert (finding.file, finding.line) == ("wipe.ts", 2)


def test_a_function_that_is_not_async_gets_no_correction():
    code = UNAWAITED["Prisma query"]
    assert corrected("missing_await", code) == code.head[code.path]


@pytest.mark.parametrize(
    "call",
    [
        *("mailer.sendMail(a)", "client.$transaction(a)", "client.$executeRaw(a)", "stripe.customers.list()"),
        *("fetch(a)", "Promise.all(a)", "client.auth.getUser()", "bcrypt.hash(a)", "request.json()"),
        *("getServerSession()", "ratelimit.limit(a)", "prisma.user.count()", "db.user.count()", "tx.user.count()"),
        *("trx.user.count()", "database.user.count()", "client.from(a).select()", "client.table(a).select()"),
        *("supabase.rpc(a)", "allowed(a)", "allowed<A>(a)", "allowed?.(a)", "rights.allowed(a)"),
    ],
)
def test_a_promise_is_known_in_a_file_with_nothing_async(call):
    base = {"can.ts": "export async function allowed() {}\n"}
    code = f'import {{ allowed }} from "./can";\nimport * as rights from "./can";\nif ({call}) go();\n'
    assert [each.line for each in found("missing_await", {"a.ts": code}, base)] == [3]


DELIVER = {"app/__init__.py": "", "app/mail.py": "async def deliver(u):\n    pass\n"}
IS_ADMIN = {"a.ts": "export async function isAdmin(u) {}\n"}


@each(
    {
        "dotted import": snippet("app/views.py", "import app.mail\ndef signup(u):\n    »app.mail.deliver(u)", DELIVER),
        "cast": snippet("b.ts", 'import { isAdmin } from "./a";\n»if ((isAdmin as any)(u)) go();', IS_ADMIN),
        "comment": snippet("b.ts", 'import { isAdmin } from "./a";\n»if (isAdmin /* x */ (u)) go();', IS_ADMIN),
        "trailing dots": snippet("b.ts", 'function f(u) {\n  »supabase.\n  from("t").\n  insert(u);\n}'),
        "no import": snippet("b.js", "»if (fetch(url).ok) go();"),
        "export after a BOM": snippet(
            "b.js", 'import { f } from "./a";\n»if (f()) go();', {"a.js": "\ufeffexports.f = async () => {};\n"}
        ),
    }
)
def test_a_call_is_found_however_it_is_written(code):
    assert [each.line for each in stopping("missing_await", code.head, code.base)] == code.lines
