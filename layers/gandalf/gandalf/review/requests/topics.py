"""The technologies that a batch's files have to do with, so that the prompt spends no words on the others."""

import re

# Sought in the diffs as they are shown, with their paths. A needless hint costs less than a missing one, but a word
# with a common second meaning is no sign: a privacy policy, a CI action, a striped table.
_SIGNS = {
    "rls": r"row level security|(?:create |alter |drop |pg)policy|auth\.uid\(|create (?:or replace )?(?:table|view)"
    r"|service.?(?:role|client)|admin.?client|supabase.?admin|user_metadata",
    "supabase": r"getsession\(|auth\.getuser\(",
    "next": r"next_public|next\.config|use (?:client|server)|(?:middleware|proxy)\.[jt]s"
    r"|actions?(?<!transaction)(?<!transactions)(?<!\.github/actions)(?:/\S*)?\.[jt]sx? \(",
    "react": r"\.[jt]sx \(|\buse(?:\w*effect|state|memo|callback)\b",
    "stripe": r"stripe(?![ds]\b|d.?rows)|payment|checkout(?<!git checkout)[^@]"
    r"|billing|invoice|paddle|paypal|lemon.?squeezy",
    "email": r"brevo|sendinblue|resend|sendgrid|postmark|mail(?:er|gun|jet)|smtp|mjml|send_?e?mail|mails?/|mail.?templ",
    "db": r"\.(?:sql|prisma) \(|migrations?/|alembic|(?:create|alter|drop) table|pgtable|models\.model|database\.types",
}


def topics_of(diffs: list[str]) -> set[str]:
    text = "\n".join(diffs).lower()
    return {topic for topic, signs in _SIGNS.items() if re.search(signs, text)}
