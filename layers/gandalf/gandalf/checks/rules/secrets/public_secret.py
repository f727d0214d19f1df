"""A secret's variable has a prefix, such as `NEXT_PUBLIC_`, that builds its value into the browser's code.

The build copies each variable named `NEXT_PUBLIC_…`, `VITE_…`, `REACT_APP_…`, `EXPO_PUBLIC_…` or the like into
JavaScript that every visitor downloads. A variable counts as secret by its name, or if it is a key that the change
renames with such a prefix.

It leaves alone anonymous, publishable, site, map and analytics keys.

In `lib/stripe.ts`:
  - export const stripe = new Stripe(process.env.NEXT_PUBLIC_STRIPE_SECRET_KEY);
  + export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.secrets._variables import PUBLIC_PREFIX, REVOKE, is_credential, is_secret, locate
from gandalf.code.frameworks.environment import declared_variables, environment_reads
from gandalf.code.frameworks.runtime import is_server_file
from gandalf.code.patches import swap


@file_check(
    Scope.ENV, Category.SECRETS, Severity.CRITICAL, words=("PUBLIC_", "VITE_", "REACT_APP_", "GATSBY_"), any_file=True
)
def find(file: File) -> Iterator[Violation]:
    variables = _variables(file)
    for name, place in variables.items():
        if not (prefix := PUBLIC_PREFIX.match(name)):
            continue
        private = name[prefix.end() :]
        was_private = is_credential(private) and private in _variables(file.before) and private not in variables
        if is_secret(private) or was_private:
            yield Violation(
                locate(file, name, place),
                Message("{name} is sent to the browser", name=name),
                Message(
                    "The build copies the value of a {prefix} variable into JavaScript that every visitor downloads.",
                    prefix=prefix[0],
                ),
                Message(
                    "Name it {private}, here and where it is set, and use it only on the server. {revoke}",
                    private=private,
                    revoke=REVOKE,
                ),
                [
                    swap(each.node, each.node.text.replace(name, private))
                    for each in environment_reads(file)
                    if each.name == name
                ]
                if was_private and is_server_file(file)
                else [],
                certain=is_secret(private) or private.endswith(("API_KEY", "TOKEN")) or is_server_file(file),
                cause=name,
            )


@fact
def _variables(file: File) -> dict[str, Node | int]:
    """Each variable that a file reads, declares or lists in a schema, where it first does."""
    if not file.is_code:
        return dict(declared_variables(file))
    if not file.language.runs_in_browsers:
        return {}
    pairs = file.root.find("pair") if re.search(r"\bz\b", file.text) else []
    listed = {pair.key: pair for pair in pairs if pair["value"].dotted.startswith("z.")}
    return {**{read.name: read.node for read in reversed(environment_reads(file))}, **listed}
