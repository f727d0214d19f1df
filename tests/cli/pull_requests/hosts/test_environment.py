import json
import shutil
import ssl
import subprocess

import pytest

from gandalf.errors import InputError
from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import HostDownError

GITLAB = {
    "CI_API_V4_URL": "http://127.0.0.1/api/v4",
    "CI_MERGE_REQUEST_IID": "7",
    "CI_MERGE_REQUEST_PROJECT_ID": "42",
    "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "42",
    "GITLAB_TOKEN": "token",
}


@pytest.fixture
def job(tmp_path):
    (tmp_path / "event.json").write_text('{"pull_request": {"number": 7}}')
    return {
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_API_URL": "http://127.0.0.1/api/v3",
        "GITHUB_GRAPHQL_URL": "http://127.0.0.1/api/graphql",
        "GITHUB_TOKEN": "token",
    }


@pytest.mark.parametrize("event", ["pull_request", "issue_comment", "pull_request_review_comment"])
def test_each_event_leads_to_its_pull_request(github, shop, event):
    github.open(shop, "main")
    pull = github.open(shop, "feature")
    job = pull.job(event)
    host = find_host(job | {"GITHUB_TOKEN": job["GITHUB_TOKEN"] + "\n", "GITHUB_API_URL": job["GITHUB_API_URL"] + "/"})
    assert github.requests == []
    assert host.pull_request()[:2] == (pull.number, pull.head)


@pytest.mark.skipif(not shutil.which("openssl"), reason="it takes openssl, to make a certificate")
def test_gitlab_is_trusted_by_the_runners_authority(gitlab, shop, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -days 1"
    names = ["-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    gitlab.get_request = lambda: (context.wrap_socket(gitlab.socket.accept()[0], server_side=True), ("127.0.0.1", 0))
    pull = gitlab.open(shop, "feature")
    job = pull.job()
    job["CI_API_V4_URL"] = job["CI_API_V4_URL"].replace("http:", "https:")
    with pytest.raises(HostDownError, match="CERTIFICATE_VERIFY_FAILED"):
        find_host(job).current_head()
    assert find_host(job | {"CI_SERVER_TLS_CA_FILE": str(tmp_path / "ca.pem")}).current_head() == pull.head


def test_a_laptop_is_sent_to_the_audit():
    with pytest.raises(InputError, match="run `gandalf audit`"):
        find_host({})


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("GITHUB_EVENT_NAME", "push", "start the job on `pull_request`"),
        ("GITHUB_EVENT_NAME", "pull_request_target", "a fork's change a write token"),
        ("GITHUB_EVENT_PATH", "/", "GITHUB_EVENT_PATH names no"),
        ("GITHUB_TOKEN", "", "set GITHUB_TOKEN"),
        ("GITHUB_TOKEN", "secret\nwords", "set GITHUB_TOKEN"),
        ("GITHUB_REPOSITORY", "shop", "GITHUB_REPOSITORY is not"),
        ("GITHUB_API_URL", "127.0.0.1", "GITHUB_API_URL is not"),
        ("GITHUB_GRAPHQL_URL", "http://127.0.0.1:port", "GITHUB_GRAPHQL_URL is no address"),
        ("GITLAB_TOKEN", "", "own token cannot comment, so set the CI/CD variable GITLAB_TOKEN"),
        ("GITLAB_TOKEN", "secret é", "GITLAB_TOKEN holds no token"),
        ("CI_MERGE_REQUEST_IID", "", r"if: \$CI_MERGE_REQUEST_IID"),
        ("CI_MERGE_REQUEST_IID", "seven", "CI_MERGE_REQUEST_IID is not"),
        ("CI_SERVER_TLS_CA_FILE", __file__, "CI_SERVER_TLS_CA_FILE names no file of certificates"),
        ("CI_MERGE_REQUEST_PROJECT_ID", "", "CI_MERGE_REQUEST_PROJECT_ID is not"),
    ],
)
def test_a_variable_that_is_missing_or_wrong_is_named_with_its_remedy(job, name, value, remedy):
    with pytest.raises(InputError, match=remedy) as refused:
        find_host((job if name in job else GITLAB) | {name: value})
    assert "secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("event", "remedy"),
    [({"issue": {"number": 7}}, "comment is on an issue"), ({}, "names no pull"), (None, "names no pull")],
)
def test_an_event_with_no_pull_request_is_refused(job, tmp_path, event, remedy):
    (tmp_path / "event.json").write_text(json.dumps(event))
    with pytest.raises(InputError, match=remedy):
        find_host(job)
