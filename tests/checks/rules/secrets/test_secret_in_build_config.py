from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

INLINED = {
    "env block": snippet(
        "next.config.js",
        """
        module.exports = {
          env: {
            SITE_URL: process.env.SITE_URL,
            »STRIPE_SECRET_KEY: process.env.STRIPE_SECRET_KEY,
          },
        };
        """,
    ),
    "under another name": snippet(
        "apps/web/next.config.mjs",
        """
        export default withPlugins({
          env: {
            »db: process.env.DATABASE_URL,
          },
        });
        """,
    ),
    "block in a variable": snippet(
        "next.config.ts",
        """
        const env = {
          »MAILER_API_KEY: process.env.MAILER_API_KEY ?? "",
        };
        export default { env };
        """,
    ),
    "in lower case": snippet(
        "next.config.js",
        """
        module.exports = { env: {
          »jwtSecret: settings.jwt,
        } };
        """,
    ),
    "assigned": snippet(
        "next.config.js",
        """
        config.env = {
          »SENDGRID_API_KEY: process.env.SENDGRID_API_KEY,
        };
        """,
    ),
    "whole environment": snippet("next.config.js", "»module.exports = { env: { ...process.env } };"),
    "whole env file": snippet(
        "next.config.js",
        """
        const { parsed } = require("dotenv").config();
        »module.exports = { env: parsed };
        """,
    ),
    "Vite": snippet(
        "vite.config.ts",
        """
        export default defineConfig({
          »define: { "process.env.GEMINI_API_KEY": JSON.stringify(env.GEMINI_API_KEY) },
        });
        """,
    ),
}
NOT_INLINED = {
    "public values": snippet(
        "next.config.js",
        "module.exports = { env: { version: pkg.version, SUPABASE_ANON_KEY: process.env.SUPABASE_ANON_KEY } };",
    ),
    "only whether it is set": snippet(
        "next.config.js", "module.exports = { env: { hasBilling: String(!!process.env.STRIPE_SECRET_KEY) } };"
    ),
    "chosen by whether it is set": snippet(
        "next.config.js", 'module.exports = { env: { BILLING: process.env.STRIPE_SECRET_KEY ? "on" : "off" } };'
    ),
    "server configuration": snippet(
        "next.config.js", "module.exports = { serverRuntimeConfig: { secret: process.env.JWT_SECRET } };"
    ),
    "another file": snippet("scripts/run.js", 'spawn("node", { env: { JWT_SECRET: process.env.JWT_SECRET } });'),
}


@each(INLINED)
def test_a_secret_that_the_build_inlines_stops(code):
    assert_stops("secret_in_build_config", code)


@each(NOT_INLINED)
def test_a_build_without_secrets_passes(code):
    assert_passes("secret_in_build_config", code)


def test_the_correction_takes_the_secret_out_of_the_block():
    assert "STRIPE" not in corrected("secret_in_build_config", INLINED["env block"])
