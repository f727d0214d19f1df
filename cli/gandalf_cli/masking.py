from gandalf.change.secrets import redact
from gandalf_cli.git.repository import Repository


def mask_typed(text: str, repository: Repository | None) -> str:
    return redact(text)
