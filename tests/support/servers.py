"""Loopback mocks: a server that records, and a Messages API that models the prompt cache."""

import gzip
import hashlib
import json
import re
import threading
import time
import types
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    """`answer(request, handler)` may be replaced; by default it says {"ok": true}."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def answer(self, request, handler):
        handler.send(200, {"ok": True, "result": {}})

    def handle_error(self, *_):
        pass  # clients hang up on purpose

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


class Handler(BaseHTTPRequestHandler):
    """Records each request, and has the ways to reply that a server's `answer` uses."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = types.SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, data=data, at=time.time()
        )
        self.server.requests.append(request)
        self.server.answer(request, self)

    do_GET = do_POST
    do_HEAD = do_POST

    def do_CONNECT(self):
        self.server.requests.append(types.SimpleNamespace(method="CONNECT", path=self.path, data=b""))
        self.send(403, {})

    def send(self, status, content, compress=None):
        data = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        if compress:
            encoding, encode = compress
            self.send_header("content-encoding", encoding)
            data = encode(data)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("request-id", f"req_{time.time_ns()}")
        self.end_headers()

    def event(self, kind, **fields):
        data = f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class Api(Server):
    """A prompt steers the reply: "@big TOKENS", "@slow SECONDS", "@bash COMMAND" or "@agent PROMPT"."""

    def __init__(self):
        super().__init__()
        self.cache = {}  # a prefix's hash to its last use and TTL
        self.calls = []
        self.refuse_warms = None
        self.compress = ("gzip", gzip.compress)

    @property
    def warms(self):
        return [call for call in self.calls if call.body.get("max_tokens") in (0, 1)]

    def usage(self, body):
        """Reads the longest prefix that is still cached, and writes from there to the last marker."""
        now = time.time()
        digest = hashlib.sha256(body["model"].encode())
        size = 0
        read = 0
        marked = 0
        ttl = 300
        touched = {}
        for part in prompt_parts(body):
            text = json.dumps({key: value for key, value in part.items() if key != "cache_control"}, sort_keys=True)
            digest.update(text.encode())
            prefix = digest.hexdigest()
            size += len(text) // 4 + pretended_tokens(part)
            used_at, kept_seconds = self.cache.get(prefix, (0, 0))
            if used_at + kept_seconds > now:
                read = size
                touched[prefix] = (now, kept_seconds)
            if marker := part.get("cache_control"):
                marked = size
                ttl = 3600 if marker.get("ttl") == "1h" else 300
                touched[prefix] = (now, ttl)
        self.cache |= touched
        write = max(marked - read, 0)
        return {
            "input_tokens": size - read - write,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": write if ttl == 300 else 0,
                "ephemeral_1h_input_tokens": write if ttl == 3600 else 0,
            },
            "output_tokens": min(body["max_tokens"], 5),
        }

    def answer(self, request, handler):
        if not request.path.partition("?")[0].endswith("/v1/messages"):
            handler.send(200, {"input_tokens": 1})
            return
        body = json.loads(request.data)
        turn = next(message for message in reversed(body["messages"]) if message["role"] == "user")
        request.body = body
        request.prompt = blocks(turn["content"])[-1].get("text", "").strip()
        request.usage = self.usage(body)
        self.calls.append(request)

        message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": body["model"]}
        message |= {"usage": request.usage, "content": []}
        if status := self._refusal(body):
            handler.send(status, {"type": "error"})
        elif body.get("stream"):
            stream_reply(request, handler, message)
        else:
            handler.send(200, message | {"stop_reason": "end_turn"}, self.compress)

    def _refusal(self, body):
        """The status with which a request for no output is refused, if it is."""
        if body["max_tokens"] != 0:
            return None
        if self.refuse_warms:
            return self.refuse_warms
        if body.get("stream") or body.get("thinking", {}).get("type") == "enabled":
            return 400
        return None


def prompt_parts(body):
    """What the cache covers, in order."""
    tools = [tool for tool in body.get("tools") or () if not tool.get("defer_loading")]
    system = [block for block in blocks(body.get("system")) if "billing-header" not in block["text"]]
    conversation = [block for message in body["messages"] for block in blocks(message["content"])]
    return [*tools, *system, *conversation]


def pretended_tokens(part):
    big = re.match(r"@big (\d+)", part.get("text") or "")
    return int(big[1]) if big else 0


def stream_reply(request, handler, message):
    has_tools = bool(request.body.get("tools"))
    word, _, argument = (request.prompt if has_tools else "").partition(" ")
    tool_calls = {
        "@bash": ("Bash", {"command": argument, "timeout": 590_000}),
        "@agent": ("Agent", {"description": "test", "prompt": argument, "subagent_type": "general-purpose"}),
    }
    if word in tool_calls:
        name, tool_input = tool_calls[word]
        block = {"type": "tool_use", "id": f"toolu_{time.time_ns()}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool_input)}
        stop_reason = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "ok" if has_tools else '{"title": "A test"}'}
        stop_reason = "end_turn"

    handler.begin_stream()
    handler.event("message_start", message=message)
    handler.event("content_block_start", index=0, content_block=block)
    handler.event("content_block_delta", index=0, delta=delta)
    if word == "@slow":
        for _ in range(int(argument)):
            time.sleep(1)
            handler.event("ping")
    handler.event("content_block_stop", index=0)
    # The API repeats the counts here, which is where a mod's fork reads them.
    counts = {name: count for name, count in request.usage.items() if name.endswith("_tokens")}
    handler.event("message_delta", delta={"stop_reason": stop_reason}, usage=counts)
    handler.event("message_stop")
    request.finished = True
    handler.wfile.write(b"0\r\n\r\n")
