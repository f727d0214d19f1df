from tests.support.snippets import assert_passes, assert_stops, each, snippet

PUBLIC = {
    "service role": snippet(
        "lib/db.ts", "»export const db = createClient(url, process.env.NEXT_PUBLIC_SUPABASE_SERVICE_ROLE_KEY!);"
    ),
    "Stripe": snippet("lib/stripe.js", '»const stripe = new Stripe(process.env["NEXT_PUBLIC_STRIPE_SECRET_KEY"]);'),
    "secret in the middle": snippet("lib/stripe.js", "»const secret = process.env.NEXT_PUBLIC_SECRET_STRIPE_KEY;"),
    "model provider": snippet(
        "src/ai.ts", "»const client = new OpenAI({ apiKey: import.meta.env.VITE_OPENAI_API_KEY });"
    ),
    "destructured": snippet("src/config.js", "»const { REACT_APP_JWT_SECRET } = process.env;"),
    "access token": snippet("lib/cms.ts", "»const token = process.env.NEXT_PUBLIC_GITHUB_ACCESS_TOKEN;"),
    "renamed": snippet(
        "lib/weather.ts",
        """
        -const key = process.env.WEATHER_API_KEY;
        +»const key = process.env.NEXT_PUBLIC_WEATHER_API_KEY;
        """,
    ),
    "renamed in a route": snippet(
        "app/api/pay/route.ts",
        """
        -const key = process.env.PAYMENTS_KEY;
        +»const key = process.env.NEXT_PUBLIC_PAYMENTS_KEY;
        """,
    ),
    "secret of a service that also has public keys": snippet(
        "lib/realtime.ts", "»const secret = process.env.NEXT_PUBLIC_PUSHER_SECRET;"
    ),
    "admin key of a search service": snippet(
        "lib/search.ts", "»const key = process.env.NEXT_PUBLIC_ALGOLIA_ADMIN_KEY;"
    ),
    "env file": snippet(
        ".env.example",
        """
        NEXT_PUBLIC_SITE_URL=
        »NEXT_PUBLIC_DATABASE_URL=
        """,
    ),
    "env schema": snippet(
        "src/env.mjs",
        """
        export const env = createEnv({
          client: {
            »NEXT_PUBLIC_RESEND_API_KEY: z.string(),
          },
        });
        """,
    ),
}
PUBLISHABLE = {
    "publishable keys": snippet(
        "lib/keys.ts",
        """
        use(process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY, process.env.NEXT_PUBLIC_STRIPE_PUBLISHABLE_KEY);
        use(process.env.NEXT_PUBLIC_POSTHOG_KEY, process.env.NEXT_PUBLIC_MAPBOX_ACCESS_TOKEN);
        use(process.env.NEXT_PUBLIC_RECAPTCHA_SITE_KEY, process.env.NEXT_PUBLIC_FIREBASE_API_KEY);
        use(process.env.NEXT_PUBLIC_FIREBASE_DATABASE_URL, process.env.NEXT_PUBLIC_VAPID_PUBLIC_KEY);
        """,
    ),
    "flags and ids": snippet(
        "lib/flags.ts",
        """
        use(process.env.NEXT_PUBLIC_DISABLE_PASSWORD, process.env.NEXT_PUBLIC_PASSWORD_MIN_LENGTH);
        use(process.env.NEXT_PUBLIC_GITHUB_CLIENT_ID, process.env.NEXT_PUBLIC_SECRET_SANTA_URL);
        """,
    ),
    "renamed address": snippet(
        "lib/site.ts",
        """
        -const url = process.env.SITE_URL;
        +const url = process.env.NEXT_PUBLIC_SITE_URL;
        """,
    ),
    "renamed anonymous key": snippet(
        "lib/db.ts",
        """
        -const key = process.env.SUPABASE_ANON_KEY;
        +const key = process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY;
        """,
    ),
    "secret replaced by the publishable key": snippet(
        "lib/db.ts",
        """
        -const key = process.env.SUPABASE_SERVICE_ROLE_KEY;
        +const key = process.env.NEXT_PUBLIC_SUPABASE_KEY;
        """,
    ),
    "comment": snippet("lib/db.ts", "// Never name it process.env.NEXT_PUBLIC_STRIPE_SECRET_KEY."),
}


@each(PUBLIC)
def test_a_secret_with_a_public_prefix_stops(code):
    assert_stops("public_secret", code)


@each(PUBLISHABLE)
def test_a_key_that_is_meant_for_browsers_passes(code):
    assert_passes("public_secret", code)
