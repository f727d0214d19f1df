"""GitLab on loopback: the part of its API that Gandalf calls."""

import hashlib
import re
import time

from tests.support.host_server import READ_TOKEN, WRITE_TOKEN, HostServer, Reply, route

PROJECT, FORK = 42, 43
MERGE_REQUEST = "/projects/{id}/merge_requests/{merge_request_iid}"
MAX_COMMENT = 1_000_000
_LEVELS = {"admin": 50, "maintain": 40, "write": 30, "triage": 20, "read": 10}
_NO_LINE = """400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}"""


class GitLabServer(HostServer):
    name, bot, prefix = "gitlab", f"project_{PROJECT}_bot", "/api/v4"

    def __init__(self, *args):
        super().__init__(*args)
        self.roles[self.bot] = "write"
        # Members whose account is blocked, and those who wait for a seat.
        self.blocked, self.awaiting = set(), set()
        # The lines of Gandalf's notes that GitLab would have run, such as `/merge`.
        self.quick_actions = []

    def job(self, pull, event, read_only):
        assert event == "pull_request", "a comment starts no pipeline on GitLab"
        variables = {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": self.url + self.prefix,
            "CI_API_GRAPHQL_URL": f"{self.url}/api/graphql",
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_PROJECT_ID": str(FORK if pull.fork else PROJECT),
            "CI_COMMIT_SHA": pull.head,
            "CI_MERGE_REQUEST_IID": str(pull.number),
            "CI_MERGE_REQUEST_PROJECT_ID": str(PROJECT),
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": str(FORK if pull.fork else PROJECT),
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": pull.branch,
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": pull.base,
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": pull.git("merge-base", pull.base, pull.branch).strip(),
            "CI_MERGE_REQUEST_TITLE": pull.title,
            "CI_MERGE_REQUEST_DESCRIPTION": pull.description or "",
        }
        # A fork's pipeline gets none of the project's variables.
        if pull.fork and read_only is None:
            return variables
        return variables | {"GITLAB_TOKEN": READ_TOKEN if read_only else WRITE_TOKEN}

    def authorize(self, request):
        if request.token not in (WRITE_TOKEN, READ_TOKEN):
            raise Reply(401, {"message": "401 Unauthorized"})
        if request.token == READ_TOKEN and request.method != "GET" and request.path.startswith(self.prefix):
            why = "The request requires higher privileges than provided by the access token."
            raise Reply(403, {"error": "insufficient_scope", "error_description": why, "scope": "api"})
        if "/projects/" in request.path and f"/projects/{PROJECT}/" not in request.path:
            raise Reply(404, {"message": "404 Project Not Found"})

    def limited(self, request, seconds, kind):
        reset = {"RateLimit-Remaining": 0, "RateLimit-Reset": int(time.time()) + seconds}
        headers = {"primary": reset, "secondary": {"Retry-After": seconds}, "untold": {}}
        return Reply(429, "Retry later", headers[kind])

    def _pull(self, iid):
        return _one(pull for pull in self.pulls.values() if str(pull.number) == iid)

    def _body(self, request):
        body = request.body["body"].replace("\r", "").rstrip()
        if len(body) > MAX_COMMENT:
            raise _bad(f'400 Bad request - Note {{:note=>["is too long (maximum is {MAX_COMMENT} characters)"]}}')
        if not body:
            raise _bad("""400 Bad request - Note {:note=>["can't be blank"]}""")
        outside_code = re.sub(r"^(`{3,}).*?^\1$", "", body, flags=re.MULTILINE | re.DOTALL)
        self.quick_actions += re.findall(r"^/(?!gandalf\b)\w+.*", outside_code, flags=re.MULTILINE)
        return body

    @route("GET", "/user")
    def get_user(self, request):
        return Reply(200, self._user(self.bot))

    @route("GET", "/projects/{id}/members/all/{user_id}")
    def get_member(self, request, _project, user_id):
        """Every role here comes from the project's group, so there is no route for its direct members."""
        login = _one(login for login in self.roles if str(self.user_id(login)) == user_id)
        state = "awaiting" if login in self.awaiting else "active"
        return Reply(200, self._user(login) | {"access_level": _LEVELS[self.roles[login]], "membership_state": state})

    @route("GET", MERGE_REQUEST)
    def get_merge_request(self, request, _project, iid):
        pull = self._pull(iid)
        found = {
            "id": pull.number + 5000,
            "iid": pull.number,
            "project_id": PROJECT,
            "title": pull.title,
            "description": pull.description,
            "state": "opened" if pull.is_open else "closed",
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": FORK if pull.fork else PROJECT,
            "target_project_id": PROJECT,
            "sha": pull.head,
            "diff_refs": _diff_refs(pull),
        }
        return Reply(200, found)

    @route("GET", MERGE_REQUEST + "/diffs")
    def list_diffs(self, request, _project, iid):
        pull = self._pull(iid)
        return Reply(200, *self.page(request, [_diff(file) for file in pull.changed_files(pull.branch)]))

    @route("GET", MERGE_REQUEST + "/discussions")
    def list_discussions(self, request, _project, iid):
        pull = self._pull(iid)
        page, headers = self.page(request, pull.threads)
        return Reply(200, [self._discussion(pull, thread) for thread in page], headers)

    @route("POST", MERGE_REQUEST + "/notes")
    def comment(self, request, _project, iid):
        pull = self._pull(iid)
        note = pull.say(self.bot, self._body(request))
        return Reply(201, self._note(pull, pull.threads[-1], note))

    @route("PUT", MERGE_REQUEST + "/notes/{note_id}")
    def edit_note(self, request, _project, iid, note_id):
        pull = self._pull(iid)
        thread, note = _one((each, note) for each in pull.threads for note in each.notes if str(note.id) == note_id)
        if note.author != self.bot:
            raise Reply(403, {"message": "403 Forbidden"})
        pull.edit(note, self._body(request))
        return Reply(200, self._note(pull, thread, note))

    @route("POST", MERGE_REQUEST + "/discussions")
    def comment_inline(self, request, _project, iid):
        pull, position, body = self._pull(iid), request.body["position"], self._body(request)
        if any(position[name] != _diff_refs(pull, position["head_sha"])[name] for name in ("base_sha", "start_sha")):
            raise _bad(_NO_LINE)
        paths, last = (position.get("old_path"), position.get("new_path")), position.get("new_line")
        files = [file for file in pull.changed_files(position["head_sha"]) if (file.old_path, file.path) == paths]
        if not any((last, position.get("old_line")) in hunk.items() for file in files for hunk in file.hunks):
            raise _bad(_NO_LINE)
        above = re.search(r"^`{3,}suggestion:-(\d+)\+0$", body, re.MULTILINE)
        thread = pull.say_inline(self.bot, body, paths[1], last - min(int(above[1]), 100) if above else last, last)
        thread.commit = position["head_sha"]
        return Reply(201, self._discussion(pull, thread))

    @route("POST", MERGE_REQUEST + "/discussions/{discussion_id}/notes")
    def reply(self, request, _project, iid, discussion_id):
        pull = self._pull(iid)
        thread = _one(thread for thread in pull.threads if _discussion_id(thread) == discussion_id)
        return Reply(201, self._note(pull, thread, pull.say(self.bot, self._body(request), thread)))

    @route("PUT", MERGE_REQUEST + "/discussions/{discussion_id}")
    def resolve(self, request, _project, iid, discussion_id):
        pull = self._pull(iid)
        thread = _one(thread for thread in pull.threads if _discussion_id(thread) == discussion_id)
        if _is_lone(thread):
            raise Reply(403, {"message": "403 Forbidden"})
        pull.resolve(thread, request.body["resolved"])
        for note in thread.notes:
            note.updated_at = thread.resolved_at or self.tick()
        return Reply(200, self._discussion(pull, thread))

    @route("POST", "/api/graphql")
    def graphql(self, request):
        variables = request.body["variables"]
        pull = next(each for each in self.pulls.values() if variables["id"].endswith(f"/{each.number + 5000}"))

        def node(note):
            return {
                "id": f"gid://gitlab/Note/{note.id}",
                "lastEditedBy": note.edited_by and {"username": note.edited_by},
            }

        notes = [note for thread in pull.threads for note in thread.notes]
        return Reply(200, {"data": {"owner": {"page": self.connection(notes, variables["after"], node)}}})

    def _user(self, login):
        state = "blocked" if login in self.blocked else "active"
        return {
            "id": self.user_id(login),
            "username": login,
            "name": login.title(),
            "state": state,
            "web_url": self.url,
        }

    def _discussion(self, pull, thread):
        notes = [self._note(pull, thread, note) for note in thread.notes]
        return {"id": _discussion_id(thread), "individual_note": _is_lone(thread), "notes": notes}

    def _note(self, pull, thread, note):
        resolvable = not _is_lone(thread) and not note.system
        fields = {
            "id": note.id,
            "type": "DiffNote" if thread.path else None if _is_lone(thread) else "DiscussionNote",
            "body": note.body,
            "author": self._user(note.author),
            "created_at": _time(note.created_at),
            "updated_at": _time(note.updated_at),
            "system": note.system,
            "noteable_type": "MergeRequest",
            "noteable_iid": pull.number,
            "resolvable": resolvable,
        }
        if resolvable:
            fields |= {"resolved": thread.resolved, "resolved_at": thread.resolved_at and _time(thread.resolved_at)}
        if thread.path:
            fields["position"] = {"head_sha": thread.commit, "new_path": thread.path, "new_line": thread.last}
        return fields


def _diff_refs(pull, head=None):
    start, head = pull.git("rev-parse", pull.base, head or pull.branch).split()
    return {"base_sha": pull.git("merge-base", start, head).strip(), "start_sha": start, "head_sha": head}


def _diff(file):
    kinds = {"new_file": file.status == "A", "renamed_file": file.status == "R", "deleted_file": file.status == "D"}
    return {"old_path": file.old_path, "new_path": file.path, "diff": file.patch} | kinds


def _discussion_id(thread):
    return hashlib.sha1(str(thread.id).encode()).hexdigest()


def _is_lone(thread):
    return not thread.path and len(thread.notes) == 1


def _time(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _one(found):
    for each in found:
        return each
    raise Reply(404, {"message": "404 Not found"})


def _bad(message):
    return Reply(400, {"message": message})
