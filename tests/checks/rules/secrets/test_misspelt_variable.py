from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

KNOWN = {
    ".env.example": "STRIPE_WEBHOOK_SECRET=\nNEXT_PUBLIC_SUPABASE_URL=\nMEILISEARCH_HOST=\nS3_BUCKET_1=\nAPI_KEY=\n"
}

MISSPELT = {
    "letter missing": snippet("lib/stripe.ts", "»const secret = process.env.STRIPE_WEBHOK_SECRET;", KNOWN),
    "letters swapped": snippet("lib/db.ts", '»const url = process.env["NEXT_PUBLIC_SUPABASE_ULR"];', KNOWN),
    "letter doubled": snippet("app/search.py", '»HOST = os.environ["MEILLISEARCH_HOST"]', KNOWN),
    "underscore missing": snippet("lib/stripe.ts", "»const secret = process.env.STRIPE_WEBHOOKSECRET;", KNOWN),
    "words swapped": snippet("lib/stripe.ts", "»const secret = process.env.STRIPE_SECRET_WEBHOOK;", KNOWN),
    "prefix garbled": snippet("lib/db.ts", "»const url = process.env.NEXT_SUPABASE_URL;", KNOWN),
    "plural of a declared name": snippet(
        "lib/stripe.ts",
        """
        -const secret = process.env.STRIPE_WEBHOOK_SECRET;
        +»const secret = process.env.STRIPE_WEBHOOKS_SECRET;
        """,
        KNOWN,
    ),
    "wrong case": snippet("lib/stripe.ts", "»const secret = process.env.STRIPE_WEBHOOK_SECREt;", KNOWN),
    "edited in place": snippet(
        "lib/mail.ts",
        """
        -const key = process.env.RESEND_API_KEY;
        +»const key = process.env.RESEDN_API_KEY;
        """,
    ),
    "known only from other code": snippet(
        "lib/b.ts",
        "»export const b = process.env.TINYBRID_TOKEN;",
        {"lib/a.ts": "export const a = process.env.TINYBIRD_TOKEN;\n"},
    ),
    "well known": snippet("lib/mode.ts", '»const live = process.env.NODE_EVN === "production";'),
    "in the env file": snippet(".env.example", "»DATABSE_URL=", {"lib/db.ts": "connect(process.env.DATABASE_URL);\n"}),
}
FINE = {
    "numbered": snippet("lib/files.ts", "const bucket = process.env.S3_BUCKET_2;", KNOWN),
    "plural": snippet("lib/keys.ts", "const keys = process.env.API_KEYS;", KNOWN),
    "another short word": snippet("lib/keys.ts", "const key = process.env.APP_KEY;", KNOWN),
    "another word": snippet(
        "lib/mail.ts",
        "use(process.env.SMTP_HOST, process.env.EMAIL_USER, process.env.AUTH_SECRET, process.env.RESENT_LIMIT);",
        {".env.example": "SMTP_PORT=\nGMAIL_USER=\nOAUTH_SECRET=\n"},
    ),
    "declared as it is read": snippet(
        "lib/db.ts",
        "const secret = process.env.STRIPE_WEBHOK_SECRET;",
        KNOWN,
        changed={".env.local.example": "STRIPE_WEBHOK_SECRET=\n"},
    ),
    "a misspelling mended": snippet(
        "lib/db.ts",
        """
        -const url = process.env.DATABSE_URL;
        +const url = process.env.DATABASE_URL;
        """,
    ),
    "old spelling kept as a fallback": snippet(
        "lib/db.ts", "const secret = process.env.STRIPE_WEBHOOK_SECRET ?? process.env.STRIPE_WEBHOK_SECRET;", KNOWN
    ),
    "server's own copy of a public name": snippet("lib/db.ts", "const url = process.env.SUPABASE_URL;", KNOWN),
}


@each(MISSPELT)
def test_a_misspelt_name_stops(code):
    assert_stops("misspelt_variable", code)


@each(FINE)
def test_another_name_passes(code):
    assert_passes("misspelt_variable", code)


def test_the_correction_writes_the_known_name():
    assert "process.env.STRIPE_WEBHOOK_SECRET;" in corrected("misspelt_variable", MISSPELT["letter missing"])
