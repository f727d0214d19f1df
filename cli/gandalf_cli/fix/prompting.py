"""The agent's prompts, rendered from the files under `prompts/`."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.change.secrets import KnownSecrets, redact
from gandalf.llm.fence import FENCE_RULE, fence


def render(name: str, known: KnownSecrets, **values: object) -> str:
    def mask(text: str) -> str:
        return redact(text, known=known)

    loader = PackageLoader("gandalf_cli.fix", "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"data": lambda text, kind: fence(kind, mask(text.strip("\n"))), "redact": mask}
    return environment.get_template(f"{name}.j2").render(fence_rule=FENCE_RULE, **values).strip()
