from tests.support.snippets import assert_passes, each, snippet

FINE = {
    "fills the stream that is returned": snippet(
        "app/api/x/route.ts",
        """
        export async function POST() {
          const { readable, writable } = new TransformStream();
          async function pump() { await source.pipeTo(writable); }
          pump();
          return new Response(readable);
        }
        """,
    ),
    "awaited with type arguments": snippet(
        "app/api/x/route.ts",
        """
        async function save<T>(row: T) { await put(row); }
        export async function POST() {
          await save<Row>({});
          const { id } = await save<Row>({});
          await prisma.order.findMany<Args>({}).finally(done);
          const { data } = await supabase.from("orders").select("id").eq("id", id).maybeSingle<Row>();
          const total = (await supabase.from("orders").select("total").single<Row>()).data;
          if (!await prisma.order.findFirst({}).items<Row>()) return;
        }
        """,
    ),
    "void, caught and returned": snippet(
        "app/api/x/route.ts",
        """
        async function save() { await put(); }
        export async function POST() {
          void save();
          save().catch(report);
          waitUntil(save());
          return save();
        }
        """,
    ),
    "awaited later": snippet(
        "lib/orders.ts",
        """
        export async function load() {
          const users = prisma.user.findMany();
          const orders = prisma.order.findMany();
          return await Promise.all([users, orders]);
        }
        """,
    ),
    "query built in steps": snippet(
        "lib/orders.ts",
        """
        export async function load(id) {
          let query = supabase.from("orders").select();
          if (id) query = query.eq("id", id);
          query.limit(10);
          return await query;
        }
        """,
    ),
    "subqueries": snippet(
        "lib/orders.ts",
        """
        export async function load() {
          const tagged = db.select().from(tags).where(mine);
          const latest = db.select().from(orders).as("latest");
          return await db.select({ id: latest.id }).from(latest).where(sql`exists (${tagged})`);
        }
        """,
    ),
    "promise kept for reuse": snippet(
        "lib/client.ts",
        """
        async function connect() { await open(); }
        export function client() {
          let pending = connect();
          if (!pending) pending = connect();
          return pending.then(use);
        }
        """,
    ),
    "said to be on purpose": snippet(
        "app/api/x/route.ts",
        """
        export async function POST() {
          // Fire and forget: the answer must not wait for the mail.
          transporter.sendMail({});
        }
        """,
    ),
    "only records": snippet(
        "app/api/x/route.ts",
        """
        async function createActivity() { await put(); }
        async function log() { await put(); }
        export async function POST() {
          createActivity();
          log();
        }
        """,
    ),
    "catches its own errors": snippet(
        "app/api/x/route.ts",
        """
        async function sync() { try { await put(); } catch (error) { report(error); } }
        export async function POST() {
          sync();
        }
        """,
    ),
    "in an effect": snippet(
        "components/list.tsx",
        """
        export function List() {
          useEffect(() => {
            async function load() { await get(); }
            load();
          }, []);
        }
        """,
    ),
    "refreshes a view": snippet(
        "composables/use-groups.ts",
        """
        async function refreshGroups() { await get(); }
        export async function remove(id) {
          await erase(id);
          refreshGroups();
        }
        """,
    ),
    "needless await deleted": snippet(
        "app/actions.ts",
        """
        export async function save(res) {
        -  await revalidatePath("/");
        -  await res.status(200).json({});
        -  const client = await createClient();
        +  revalidatePath("/");
        +  res.status(200).json({});
        +  const client = createClient();
          return client.from("a");
        }
        """,
    ),
    "function made synchronous": snippet(
        "lib/slug.ts",
        """
        -async function check(name) { return name; }
        +function check(name) { return name; }
        export async function save(name) {
        -  await check(name);
        +  check(name);
        }
        """,
    ),
    "callback style": snippet(
        "lib/mail.js", "async function invite(to) { transporter.sendMail({ to }, (error) => report(error)); }"
    ),
    "synchronous SQLite": snippet("lib/orders.ts", "export function add(row) { db.insert(orders).values(row).run(); }"),
    "task": snippet(
        "app/tasks.py",
        """
        async def notify(): ...
        async def sign_up():
            asyncio.create_task(notify())
            await asyncio.gather(notify(), notify())
        """,
    ),
    "synchronous session": snippet(
        "app/users.py",
        """
        async def add(session: Session, user):
            session.commit()
        """,
    ),
}


@each(FINE)
def test_a_promise_that_is_handled_or_left_on_purpose_passes(code):
    assert_passes("missing_await", code)
