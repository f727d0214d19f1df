"""A repository served over HTTP on loopback, to those who give a password, as GitHub and GitLab serve a private one."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve_git(folder, writer, reader=None):
    """Gives the address of `folder`. `writer` and `reader` are the passwords that may push, and only fetch."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            password, (path, _, query) = given.partition(":")[2], self.path.partition("?")
            if password not in (writer, reader):
                return self.send(401, b'WWW-Authenticate: Basic realm="git"\r\n\r\n')
            if password != writer and "git-receive-pack" in self.path:
                return self.send(403, b"\r\n")
            variables = {
                "GIT_PROJECT_ROOT": str(folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "job",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "PATH": os.environ["PATH"],
            }
            return self.send(200, subprocess.check_output(["git", "http-backend"], input=sent, env=variables))

        def send(self, status, rest):
            self.wfile.write(b"HTTP/1.0 %d -\r\n" % status + rest)

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
