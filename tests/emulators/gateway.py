"""Runs ministack, mended and made predictable, and logs each request to REQUEST_LOG."""

import json
import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ministack import app as ministack
from ministack.services import s3, sqs, sts

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]

_CREDENTIAL = re.compile(r"Credential=(?P<key>[^/]+)/[^/]+/[^/]+/(?P<service>[^/]+)/")
# Terraform gives no queue a shorter visibility timeout, so only a test does.
_SHORTEST_REAL_TIMEOUT = 60


def _describe(scope: Message, status: int) -> Message | None:
    headers = {name.decode().lower(): value.decode("latin-1") for name, value in scope["headers"]}
    signed = _CREDENTIAL.search(headers.get("authorization", ""))
    if not signed:
        return None
    session = sts._sessions.get(signed["key"], {})
    return {
        "role": session["Arn"].split("/")[1] if "Arn" in session else None,
        "service": signed["service"],
        "method": scope["method"],
        "path": scope["path"],
        "query": scope["query_string"].decode(),
        "is_copy": "x-amz-copy-source" in headers,
        "is_conditional": headers.get("if-none-match") == "*",
        "status": status,
    }


def _serve_ranges_of_versions() -> None:
    """ministack ignores Range where a request names a version. S3 does not."""
    get_object = s3._get_object

    def get_range(bucket: str, key: str, headers: dict[str, str], *query: object) -> Any:
        status, fields, body = get_object(bucket, key, headers, *query)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", headers.get("range", ""))
        if status != 200 or not wanted:
            return status, fields, body
        start = int(wanted[1])
        piece = body[start : int(wanted[2]) + 1]
        fields = {name: value for name, value in fields.items() if "checksum" not in name.lower()}
        fields["Content-Length"] = str(len(piece))
        fields["Content-Range"] = f"bytes {start}-{start + len(piece) - 1}/{len(body)}"
        return 206, fields, piece

    s3._get_object = get_range


def _copy_only_if_absent() -> None:
    """ministack ignores If-None-Match on CopyObject. S3 does not."""
    copy_object = s3._copy_object

    def copy(bucket: str, key: str, headers: dict[str, str]) -> Any:
        present = (s3._ensure_bucket(bucket) or {}).get("objects", {}).get(key)
        return s3._check_put_preconditions(headers, present) or copy_object(bucket, key, headers)

    s3._copy_object = copy


def _queue_events_before_replying() -> None:
    """ministack sends an event some time after the write, so empty queues would prove nothing."""

    def send(bucket: str, key: str, event: str, **details: object) -> None:
        sequencer = s3._next_event_sequencer(event)
        s3._fire_s3_event(bucket, key, event, sequencer=sequencer, **details)

    s3._fire_s3_event_async = send


def _check_expected_owner() -> None:
    """ministack ignores the owner that a request expects of a bucket. S3 does not."""
    handle = s3.handle_request

    async def checked(
        method: str, path: str, headers: dict[str, str], *rest: object, **named: object
    ) -> Any:
        expected = headers.get("x-amz-expected-bucket-owner")
        if expected and s3._bucket_owner_account(path.split("/")[1]) not in (None, expected):
            return s3._error("AccessDenied", "Access Denied", 403)
        return await handle(method, path, headers, *rest, **named)

    s3.handle_request = checked


def _hurry_retries(log: Path) -> None:
    """Logs each delay that a function asks for, and cuts it short where a test is in a hurry."""
    change_visibility = sqs._HANDLERS["ChangeMessageVisibility"]

    def change(request: Message, url: str) -> Any:
        queue_url, asked = request.get("QueueUrl", url), int(request["VisibilityTimeout"])
        usual = int(sqs._get_q(queue_url)["attributes"]["VisibilityTimeout"])
        granted = min(asked, usual) if usual < _SHORTEST_REAL_TIMEOUT else asked
        reply = change_visibility(request | {"VisibilityTimeout": granted}, url)
        with log.open("a") as lines:
            print(queue_url.rsplit("/", 1)[1], asked, file=lines)
        return reply

    sqs._HANDLERS["ChangeMessageVisibility"] = change


def _run_between_polls(action: str) -> None:
    """Lambda's poller has its own thread. An open poll would use old settings, or undo a purge."""
    handle = sqs._HANDLERS[action]

    def handle_locked(*request: object) -> Any:
        with sqs._queues_lock:
            return handle(*request)

    sqs._HANDLERS[action] = handle_locked


def main() -> None:
    _check_expected_owner()
    _copy_only_if_absent()
    _hurry_retries(Path(os.environ["DELAY_LOG"]))
    _queue_events_before_replying()
    _run_between_polls("PurgeQueue")
    _run_between_polls("SetQueueAttributes")
    _serve_ranges_of_versions()
    answer = ministack.app
    with Path(os.environ["REQUEST_LOG"]).open("a", buffering=1) as log:

        async def recording(scope: Message, receive: object, send: Send) -> None:
            async def record_and_send(message: Message) -> None:
                # Before the reply, so that a client that has its answer finds the line.
                is_reply = message["type"] == "http.response.start"
                if is_reply and (request := _describe(scope, message["status"])):
                    log.write(json.dumps(request) + "\n")
                await send(message)

            await answer(scope, receive, record_and_send)

        ministack.app = recording
        ministack.main()


if __name__ == "__main__":
    main()
