"""What git needs to reach the team's state as the job, and to sign its records with the actor's name."""

import os

# Git runs this when the server asks who it is. The token is then in no file, address or command line.
_HELPER = '!f() { echo username=x-access-token; echo "password=$GANDALF_GIT_TOKEN"; }; f'


def git_variables(token: str) -> dict[str, str]:
    """Settings for git, after those that the job gives it in the same way."""
    settings = []
    # Whoever runs a job again answers for what it then does.
    if actor := os.environ.get("GITHUB_TRIGGERING_ACTOR") or os.environ.get("GITHUB_ACTOR"):
        settings.append(("user.name", actor))
    variables = {}
    if token and (server := os.environ.get("GITHUB_SERVER_URL")):
        # The empty value sets aside the machine's own helpers, which would store the token.
        settings += [(f"credential.{server}.helper", ""), (f"credential.{server}.helper", _HELPER)]
        variables["GANDALF_GIT_TOKEN"] = token
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables | {"GIT_CONFIG_COUNT": str(first + len(settings))}
