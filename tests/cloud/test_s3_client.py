"""How the command signs in to S3, and what it makes of S3's rarer answers."""

import hashlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from cloud.support.command import Erpipe
from cloud.support.functions import invoke

KEY = "acme/plain/T/1.json"


def test_the_command_takes_the_credentials_of_aws_login(site, tmp_path):
    environment = dict(site.erpipe.environment)
    session = "arn:aws:iam::000000000000:user/engineer"
    token = {
        "accessKeyId": environment.pop("AWS_ACCESS_KEY_ID"),
        "secretAccessKey": environment.pop("AWS_SECRET_ACCESS_KEY"),
        "sessionToken": "test",
        "accountId": "000000000000",
        "expiresAt": "2999-01-01T00:00:00Z",
    }
    cached = {"accessToken": token, "refreshToken": "test", "clientId": "test", "dpopKey": "test"}
    name = hashlib.sha256(session.encode()).hexdigest()
    (tmp_path / f"{name}.json").write_text(json.dumps(cached))
    (tmp_path / "config").write_text(f"[default]\nlogin_session = {session}\n")
    environment["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    environment["AWS_LOGIN_CACHE_DIRECTORY"] = str(tmp_path)
    site.landing.put(KEY, '{"A":1}')
    Erpipe(environment)("run")
    assert len(site.lake.keys("ready/")) == 1


def failing_the_first_copy(endpoint, code):
    """A server before the emulator. It makes the first copy, and then reports an error in a 200."""
    copies = []

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            upstream = http.client.HTTPConnection(urlsplit(endpoint).netloc)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, sent, dict(self.headers))
            reply = upstream.getresponse()
            body = reply.read()
            if "x-amz-copy-source" in self.headers and not copies:
                copies.append(self.path)
                body = f"<Error><Code>{code}</Code><Message>refused</Message></Error>".encode()
            self.send_response(reply.status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", reply.getheader("ETag", ""))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = forward  # noqa: N815

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler), copies


@pytest.mark.parametrize("code", ["PreconditionFailed", "ConditionalRequestConflict"])
def test_a_copy_that_loses_a_race_inside_a_200_holds_up_no_file(site, code):
    environment = dict(site.erpipe.environment)
    server, copies = failing_the_first_copy(environment["AWS_ENDPOINT_URL"], code)
    environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever).start()
    site.landing.put(KEY, '{"A":1}')
    try:
        Erpipe(environment)("run")
    finally:
        server.shutdown()
        server.server_close()
    assert len(copies) == len(site.lake.keys("ready/")) == 1


def test_a_part_of_gigabytes_is_streamed_and_not_copied_in_one_request(aws, site):
    site.landing.put(KEY, '{"A":1}')
    invoke(site.erpipe, "snowpipe", {"action": "sweep-now"})
    invoke(site.erpipe, "convert", {"action": "jobs"})
    [key] = site.lake.keys("jobs/snowpipe/")
    job = json.loads(site.lake.get(key))
    [part] = job["parts"]
    content = site.lake.get(part["key"])
    part["bytes"] = 4_900_000_000
    site.lake.put(key, json.dumps(job))
    requests = aws.record()
    invoke(site.erpipe, "snowpipe", {"action": "jobs"})
    assert "CopyObject" not in [request.operation for request in requests()]
    assert [site.lake.get(key) for key in site.lake.keys("ready/")] == [content]
