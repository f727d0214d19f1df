#!/bin/sh
# Has Vercel build the commit that is checked out, and then serve it. Run it as Gandalf's deploy command.
# It needs Node.js, and succeeds only once the production domains point at that build.
set -eu
: "${VERCEL_TOKEN:?is not set}" "${VERCEL_ORG_ID:?is not set}" "${VERCEL_PROJECT_ID:?is not set}"

vercel() {
  npx --yes vercel@64 "$@" --yes --scope "$VERCEL_ORG_ID"
}

# In a monorepo, Vercel applies the project's Root Directory itself.
root=$(git rev-parse --show-toplevel)
cd "$root"

# After an Instant Rollback, `deploy --prod` alone would succeed and leave the old build live.
url=$(vercel deploy --prod --skip-domain)
vercel promote "${url:?Vercel named no deployment}" --timeout 10m
