"""The loopback GitHub's JSON, with every field that its description requires."""

_USER_URLS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_URLS = """archive assignees blobs branches clone collaborators comments commits compare contents
    contributors deployments downloads events forks git git_commits git_refs git_tags hooks html issue_comment
    issue_events issues keys labels languages merges milestones mirror notifications pulls releases ssh stargazers
    statuses subscribers subscription svn tags teams trees"""
_LONG_AGO = "2026-01-01T00:00:00Z"


def _urls(server, names):
    return {"url": server.url} | {f"{name}_url": f"{server.url}/{name}" for name in names.split()}


def _links(server, names):
    return {name: {"href": f"{server.url}/{name}"} for name in names.split()}


def _time(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def user(server, login):
    kind, number = "Bot" if login.endswith("[bot]") else "User", server.user_id(login)
    fields = {"login": login, "id": number, "node_id": f"U_{number}", "type": kind}
    return fields | {"site_admin": False, "gravatar_id": ""} | _urls(server, _USER_URLS)


def repository(server, owner):
    number = server.user_id(owner) + 1000
    counts = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
    flags = "archived disabled has_downloads has_issues has_pages has_projects has_wiki private"
    return {
        "id": number,
        "node_id": f"R_{number}",
        "name": "shop",
        "full_name": f"{owner}/shop",
        "owner": user(server, owner),
        "fork": owner != "acme",
        "default_branch": "main",
        **dict.fromkeys(counts.split(), 0),
        **dict.fromkeys(flags.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license")),
        **dict.fromkeys(("created_at", "pushed_at", "updated_at"), _LONG_AGO),
        **_urls(server, _REPOSITORY_URLS),
    }


def _branch(pull, owner, name):
    sha = pull.git("rev-parse", name).strip()
    place = {"repo": repository(pull.server, owner), "user": user(pull.server, owner)}
    return {"label": f"{owner}:{name}", "ref": name, "sha": sha} | place


def _source(pull):
    return f"fork-{pull.number}" if pull.fork else "acme"


def pull_request(pull):
    return {
        "id": pull.number + 5000,
        "node_id": f"PR_{pull.number}",
        "number": pull.number,
        "title": pull.title,
        "body": pull.description,
        "state": "open" if pull.is_open else "closed",
        "head": _branch(pull, _source(pull), pull.branch),
        "base": _branch(pull, "acme", pull.base),
        "user": user(pull.server, _source(pull)),
        "author_association": "CONTRIBUTOR",
        "labels": [],
        "mergeable_state": "unknown",
        "_links": _links(pull.server, "comments commits html issue review_comment review_comments self statuses"),
        **dict.fromkeys(("additions", "changed_files", "comments", "commits", "deletions", "review_comments"), 0),
        **dict.fromkeys(("locked", "maintainer_can_modify", "merged"), False),
        **dict.fromkeys(("assignee", "auto_merge", "closed_at", "merge_commit_sha", "mergeable", "merged_at")),
        **dict.fromkeys(("merged_by", "milestone")),
        **dict.fromkeys(("created_at", "updated_at"), _LONG_AGO),
        **_urls(pull.server, "comments commits diff html issue patch review_comment review_comments statuses"),
    }


def _comment(pull, note):
    return {
        "id": note.id,
        "node_id": f"C_{note.id}",
        "body": note.body,
        "user": user(pull.server, note.author),
        # Whatever the role, and so of no use in telling who may write.
        "author_association": "MEMBER" if note.author in pull.server.roles else "NONE",
        "created_at": _time(note.created_at),
        "updated_at": _time(note.updated_at),
    }


def issue_comment(pull, note):
    return _comment(pull, note) | _urls(pull.server, "html issue")


def review_comment(pull, thread, note):
    return _comment(pull, note) | {
        "pull_request_review_id": note.id,
        "path": thread.path,
        "line": thread.last,
        "diff_hunk": "",
        "commit_id": thread.commit,
        "original_commit_id": thread.commit,
        "_links": _links(pull.server, "html pull_request self"),
        **_urls(pull.server, "html pull_request"),
    }


def comment_node(server, note):
    """In GraphQL an app's login has no `[bot]`, and an account that was deleted is null."""
    author = user(server, note.author)
    actor = {"__typename": author["type"], "login": note.author.removesuffix("[bot]"), "databaseId": author["id"]}
    return {
        "fullDatabaseId": str(note.id),
        "body": note.body,
        "createdAt": _time(note.created_at),
        "lastEditedAt": _time(note.updated_at) if note.edited_by else None,
        "viewerDidAuthor": server.tells_authorship and note.author == server.bot,
        "author": None if note.author == "ghost" else actor,
    }


def run(run):
    pull, server = run.pull, run.pull.server
    source, target = repository(server, _source(pull)), repository(server, "acme")

    def end(name, repo):
        return {"ref": name, "sha": run.head, "repo": {key: repo[key] for key in ("id", "name", "url")}}

    listed = {"id": pull.number + 5000, "number": pull.number, "url": server.url}
    listed |= {"head": end(pull.branch, source), "base": end(pull.base, target)}
    return {
        "id": run.id,
        "node_id": f"WFR_{run.id}",
        "run_number": 1,
        "run_attempt": run.attempt,
        "workflow_id": 1,
        "path": f".github/workflows/{run.workflow}",
        "display_title": pull.title,
        "event": run.event,
        "status": "in_progress" if run.busy else "completed",
        "conclusion": None if run.busy else run.conclusion,
        "head_branch": pull.branch,
        "head_sha": run.head,
        "head_commit": None,
        "head_repository": source,
        "repository": target,
        "pull_requests": [] if pull.fork else [listed],
        **dict.fromkeys(("created_at", "updated_at"), _LONG_AGO),
        **_urls(server, "artifacts cancel check_suite html jobs logs rerun workflow"),
    }
