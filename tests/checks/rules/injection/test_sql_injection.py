from tests.support.snippets import assert_passes, assert_stops, each, snippet, stopping

PASTED = {
    "template": snippet(
        "routes/users.js",
        "»app.get(\"/users\", (req, res) => pool.query(`select * from users where name = '${req.query.name}'`));",
    ),
    "through variables": snippet(
        "app/api/users/route.ts",
        """
        export async function POST(request) {
          const { name } = await request.json();
          const sql = "DELETE FROM users WHERE name = '" + name.trim() + "'";
          »await prisma.$executeRawUnsafe(sql);
        }
        """,
    ),
    "appended": snippet(
        "routes/users.js",
        """
        app.get("/users", (req, res) => {
          let sql = "select * from users";
          sql += ` order by ${req.query.sort}`;
          »return db.all(sql);
        });
        """,
    ),
    "Flask": snippet(
        "app.py",
        """
        def users():
            »cursor.execute("SELECT * FROM users WHERE name = '%s'" % request.args["name"])
        """,
    ),
    "FastAPI": snippet(
        "app.py",
        """
        @app.get("/users")
        def users(name: str):
            »return session.execute(text(f"SELECT * FROM users WHERE name = '{name}'"))
        """,
    ),
}
BOUND = {
    "bound": snippet(
        "routes/users.js",
        'app.get("/users", (req) => pool.query(`select * from ${TABLE} where name = $1`, [req.query.name]));',
    ),
    "tagged": snippet(
        "routes/users.js",
        'app.get("/users", (req) => db.execute(sql`select * from users where name = ${req.query.name}`));',
    ),
    "made a number": snippet(
        "routes/users.js",
        'app.get("/users", (req) => pool.query(`select * from users limit ${Number(req.query.size)}`));',
    ),
    "looked up in a table": snippet(
        "routes/users.js",
        'app.get("/users", (req) => pool.query(`select * from users order by ${COLUMNS[req.query.sort]}`));',
    ),
    "tested against a list": snippet(
        "routes/users.js",
        """
        app.get("/users", (req) => {
          const { sort } = req.query;
          if (!COLUMNS.includes(sort)) throw new Error("no");
          return pool.query(`select * from users order by ${sort}`);
        });
        """,
    ),
    "field tested against a list": snippet(
        "routes/users.js",
        """
        app.get("/users", (req) => {
          if (!COLUMNS.includes(req.query.sort)) throw new Error("no");
          return pool.query(`select * from users order by ${req.query.sort}`);
        });
        """,
    ),
    "integer parameter": snippet(
        "app.py",
        """
        @app.get("/users")
        def users(size: int):
            return session.execute(text(f"SELECT * FROM users LIMIT {size}"))
        """,
    ),
}


@each(PASTED)
def test_a_request_pasted_into_sql_stops(code):
    assert_stops("sql_injection", code)


@each(BOUND)
def test_a_value_that_is_bound_or_checked_passes(code):
    assert_passes("sql_injection", code)


def test_a_caught_error_does_not_hide_the_requests_text_of_the_same_name():
    code = """
        export async function POST(req) {
          const { error } = await req.json();
          try { await notify() } catch (error) { log(error) }
          »await db.query(`insert into t values (${error})`);
        }
        """
    assert_stops("sql_injection", snippet("app/api/x/route.ts", code))


def test_a_name_that_with_binds_again_holds_the_new_value():
    code = """
        def view(request):
            name = request.GET["a"]
            with sanitize(name) as name:
                cursor.execute(f"select * from t where a={name}")
        """
    assert_passes("sql_injection", snippet("app/views.py", code))


def test_the_requests_text_is_followed_through_a_walrus_and_a_comprehension():
    code = """
        def view(request):
            if ids := request.GET["a"]:
                cursor.execute(f"select * from t where a={ids}")
                return [cursor.execute(f"select * from t where b={i}") for i in ids]
        """
    [finding] = stopping("sql_injection", snippet("app/views.py", code).head, {})
    assert [each.line for each in finding.places] == [3, 4]
