from tests.support.snippets import assert_passes, assert_stops, each, snippet

CONSTANT = {
    "or": snippet("lib/jwt.js", '»const secret = process.env.JWT_SECRET || "secret";'),
    "nullish in a call": snippet(
        "lib/session.ts", '»const key = new TextEncoder().encode(process.env.SESSION_SECRET ?? "change-me");'
    ),
    "after another variable": snippet(
        "lib/sign.ts", '»const key = process.env.UNSUBSCRIBE_SECRET || process.env.CRON_SECRET || "fallback";'
    ),
    "ternary": snippet("lib/sign.ts", '»const key = process.env.SIGNING_KEY ? process.env.SIGNING_KEY : "abc";'),
    "named constant": snippet(
        "lib/sign.ts",
        """
        const DEFAULT = "abc";
        »const key = process.env.ENCRYPTION_KEY ?? DEFAULT;
        """,
    ),
    "destructured": snippet("config.js", '»const { JWT_SECRET = "abc" } = process.env;'),
    "any name that is used to sign": snippet(
        "lib/sign.ts", '»const mac = createHmac("sha256", process.env.LINK_KEY || "abc");'
    ),
    "schema default": snippet(
        "env.ts",
        """
        export const schema = z.object({
          »AUTH_SECRET: z.string().default("abc"),
        });
        """,
    ),
    "literal given to jwt": snippet("routes/login.js", '»const token = jwt.sign({ id }, "shhh");'),
    "literal given to an imported sign": snippet(
        "routes/login.ts",
        """
        import { sign } from "jsonwebtoken";
        »export const token = (id) => sign({ id }, "shhh");
        """,
    ),
    "literal given to jose": snippet(
        "lib/session.ts",
        """
        const key = new TextEncoder().encode("shhh");
        »export const check = (token) => jwtVerify(token, key);
        """,
    ),
    "Express session": snippet("app.js", '»app.use(session({ secret: "keyboard cat", resave: false }));'),
    "Python getenv": snippet("app/config.py", '»SECRET_KEY = os.getenv("SECRET_KEY", "dev")'),
    "Python or": snippet("app/config.py", '»KEY = os.environ.get("JWT_SECRET") or "dev"'),
    "django-environ": snippet("site/settings.py", '»SECRET_KEY = env("DJANGO_SECRET_KEY", default="insecure")'),
    "pydantic settings": snippet(
        "app/config.py",
        """
        class Settings(BaseSettings):
            »JWT_SECRET: str = "abc"
        """,
    ),
    "Flask": snippet("app.py", '»app.secret_key = "abc"'),
    "PyJWT": snippet("app/tokens.py", '»token = jwt.encode(claims, key="abc", algorithm="HS256")'),
}
FINE = {
    "empty": snippet("lib/jwt.js", 'const secret = process.env.JWT_SECRET || "";'),
    "address": snippet("lib/site.ts", 'const url = process.env.NEXT_PUBLIC_SITE_URL ?? "http://localhost:3000";'),
    "another service's key": snippet(
        "lib/stripe.ts", 'const stripe = new Stripe(process.env.STRIPE_SECRET_KEY ?? "placeholder");'
    ),
    "how long it lasts": snippet("lib/jwt.js", 'const life = process.env.JWT_SECRET_EXPIRES_IN || "7d";'),
    "refused in production": snippet(
        "lib/jwt.js",
        """
        if (process.env.NODE_ENV === "production" && !process.env.JWT_SECRET) throw new Error("JWT_SECRET is unset");
        const secret = process.env.JWT_SECRET || "dev";
        """,
    ),
    "only in development": snippet(
        "lib/jwt.js", 'const secret = process.env.JWT_SECRET ?? (isDev ? "dev" : undefined);'
    ),
    "says whether it is set": snippet(
        "lib/status.js", 'console.log(process.env.JWT_SECRET ? "set" : "missing", process.env.JWT_SECRET || "not set");'
    ),
    "random": snippet("app/config.py", 'SECRET_KEY = os.getenv("SECRET_KEY") or secrets.token_urlsafe(32)'),
    "settings for development": snippet("site/settings/dev.py", 'SECRET_KEY = os.getenv("SECRET_KEY", "dev")'),
    "a provider's fixed label": snippet(
        "lib/telegram.ts", 'const key = createHmac("sha256", "WebAppData").update(process.env.BOT_TOKEN).digest();'
    ),
    "name of a field": snippet("app/names.py", 'SECRET_KEY = "secret_key"'),
}


@each(CONSTANT)
def test_a_key_that_is_in_the_source_stops(code):
    assert_stops("constant_signing_key", code)


@each(FINE)
def test_a_fallback_that_opens_nothing_passes(code):
    assert_passes("constant_signing_key", code)
