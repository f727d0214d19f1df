"""A provider's key, a private key or a password is in the text, or in a commit that led to it.

Anyone who can read the repository can use it, and git keeps it after the line is deleted. It knows providers' keys,
private keys, a connection string's password and service-role tokens. It reads every file, in any language, and tests
too. It runs even where its scope is switched off.

It leaves alone placeholders, publishable keys and price ids.

In `lib/stripe.ts`:
  - export const stripe = new Stripe("sk_live_<32 characters>");
  + export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
"""

from collections.abc import Iterator

from gandalf.change.bundle import PastSecret
from gandalf.change.secrets import marker
from gandalf.change.secrets.leaks import find_leaks, identify
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.report.places import name_cause

_KINDS = {
    marker.PRIVATE_KEY: Message("private key"),
    marker.KEY_STORE: Message("key store"),
    marker.ENV_SECRET: Message("env secret"),
    marker.ASSIGNED_SECRET: Message("assigned secret"),
    marker.POSSIBLE_SECRET: Message("possible secret"),
    marker.CONNECTION_STRING: Message("connection string"),
    marker.COMMAND_PASSWORD: Message("command password"),
    "signed-token": Message("signed token"),
}


@project_check(Scope.ENV, Category.SECRETS, Severity.CRITICAL, parses=False)
def find(project: Project) -> Iterator[Violation]:
    yield from map(_in_history, project.change.bundle.past_secrets)
    for file in project.change.files.values():
        for leak in find_leaks(file):
            kind = _in_words(leak.marker.kind)
            yield Violation(
                Location(leak.path, leak.line.new, leak.line.new, leak.evidence),
                Message("A secret is in the code ({kind})", kind=kind)
                if leak.certain
                else Message("This may be a secret ({kind})", kind=kind),
                Message("Once it is in a commit or a build, anyone who can read those can use it."),
                Message(
                    "Read it from the environment, and keep it out of the repository. If it has been committed, "
                    "revoke it and issue a new one, since it stays in git's history."
                ),
                certain=leak.certain,
                cause=(digests := identify(file, leak)) and name_cause(digests),
            )


def _in_history(past: PastSecret) -> Violation:
    """It has no line at the head. Its path and evidence give it the fingerprint that it had while it stood there."""
    commit, kind = past.commit[:12], _in_words(past.kind)
    origin = (
        Message("Commit {commit} brought it in.", commit=commit)
        if past.kind == marker.KEY_STORE
        else Message("Commit {commit} brought it in, and it last stood on line {line}.", commit=commit, line=past.line)
    )
    return Violation(
        Location(past.path, 0, 0, past.evidence),
        Message("A secret is in the history, in commit {commit} ({kind})", commit=commit, kind=kind),
        Message(
            "{origin} Taking it out of the file did not take it out of git: anyone who can read the repository can "
            "still use it.",
            origin=origin,
        ),
        Message("Revoke it and issue a new one, and then dismiss this finding. No change to the code mends it."),
    )


def _in_words(kind: str) -> str:
    """A provider's own name for its credential stays as it is."""
    words = kind.replace("-", " ")
    name, _, noun = words.rpartition(" ")
    nouns = {
        "key": Message("{name} key", name=name),
        "token": Message("{name} token", name=name),
        "secret": Message("{name} secret", name=name),
        "password": Message("{name} password", name=name),
    }
    return _KINDS.get(kind) or (name and nouns.get(noun)) or words
