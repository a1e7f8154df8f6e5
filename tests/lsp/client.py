"""An editor, as far as the protocol goes. It shares no code with the server or with pygls."""

import json
import queue
import re
import threading
from itertools import count
from pathlib import Path

SECONDS = 60
CURSOR = "‸"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def offset(text, position):
    lines = _LINE.findall(text)
    line = lines[position["line"]]
    head = line.encode("utf-16-le", "surrogatepass")[: 2 * position["character"]]
    assert position["character"] <= units(line.rstrip("\r\n"))
    return sum(map(len, lines[: position["line"]])) + len(head.decode("utf-16-le", "surrogatepass"))


def position_at(text, index):
    lines = re.split(r"\r\n|\r|\n", text[:index])
    return {"line": len(lines) - 1, "character": units(lines[-1])}


def within(text, span):
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def edited(text, edits):
    places = [
        (offset(text, e["range"]["start"]), offset(text, e["range"]["end"]), e) for e in edits
    ]
    for start, end, edit in sorted(places, key=lambda place: place[:2], reverse=True):
        text = text[:start] + edit["newText"] + text[end:]
    return text


class Client:
    def __init__(self, reader, writer):
        self._reader, self._writer, self._ids = reader, writer, count(1)
        self._inbox = queue.Queue()
        self.heard = []
        """Every notification and request of the server's."""
        self.replies = {}
        """By method, a function from the parameters of the server's request to its result."""
        threading.Thread(target=self._read, daemon=True).start()

    def start(self, root, **capabilities):
        folders = [{"uri": Path(root).as_uri(), "name": "root"}]
        params = {"processId": None, "capabilities": capabilities, "workspaceFolders": folders}
        self.capabilities = self.ask("initialize", params)["capabilities"]
        self.tell("initialized", {})
        return self

    def stop(self):
        self.ask("shutdown", None)
        self.tell("exit", None)

    def tell(self, method, params):
        self._send({"method": method, "params": params})

    def begin(self, method, params):
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def ask(self, method, params):
        return self.result(self.begin(method, params))

    def result(self, number):
        reply = self.until(lambda message: "method" not in message and message["id"] == number)
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def until(self, is_awaited):
        while True:
            message = self._inbox.get(timeout=SECONDS)
            assert message, "the server has ended"
            if "method" in message:
                self.heard.append(message)
                if "id" in message:
                    reply = self.replies.get(message["method"], lambda _: None)
                    self._send({"id": message["id"], "result": reply(message.get("params"))})
            if is_awaited(message):
                return message

    def said(self, method):
        return [message.get("params") for message in self.heard if message["method"] == method]

    def open(self, path, text=None):
        return File(self, Path(path), Path(path).read_bytes().decode() if text is None else text)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._writer.flush()

    def _read(self):
        with self._reader:
            while header := self._reader.readline():
                while self._reader.readline().strip():
                    pass
                self._inbox.put(json.loads(self._reader.read(int(header.partition(b":")[2]))))
        self._inbox.put(None)


class File:
    """An open file. Text that is given to it may mark the cursor."""

    def __init__(self, client, path, text):
        self.client, self.path, self.uri, self.version = client, path, path.as_uri(), 1
        self._take(text)
        item = {"uri": self.uri, "languageId": "", "version": 1, "text": self.text}
        client.tell("textDocument/didOpen", {"textDocument": item})
        self.await_diagnostics()

    def type(self, text):
        self._take(text)
        self.version += 1
        name = {"uri": self.uri, "version": self.version}
        change = {"textDocument": name, "contentChanges": [{"text": self.text}]}
        self.client.tell("textDocument/didChange", change)
        return self.await_diagnostics()

    def save(self):
        self.path.write_bytes(self.text.encode())
        self.client.tell("textDocument/didSave", {"textDocument": {"uri": self.uri}})

    def await_diagnostics(self, are_awaited=lambda found: True):
        def is_it(message):
            params = message.get("params") or {}
            is_ours = (params.get("uri"), params.get("version")) == (self.uri, self.version)
            return is_ours and "diagnostics" in params and are_awaited(params["diagnostics"])

        self.diagnostics = self.client.until(is_it)["params"]["diagnostics"]
        return self

    @property
    def marked(self):
        """The text under each diagnostic, with its message."""
        return [(within(self.text, d["range"]), d["message"]) for d in self.diagnostics]

    def ask(self, method, on=None, **params):
        """At the cursor, or within the first place that has the text `on`."""
        at = position_at(self.text, self.cursor if on is None else self.text.index(on) + 1)
        where = {
            "position": at,
            "range": {"start": at, "end": at},
            "textDocument": {"uri": self.uri},
        }
        return self.client.ask(f"textDocument/{method}", where | params)

    def offers(self, text=None):
        """By label, what the text becomes with each completion."""
        if text is not None:
            self.type(text)
        items = self.ask("completion")["items"]
        return {item["label"]: edited(self.text, [item["textEdit"]]) for item in items}

    def hover(self, on):
        found = self.ask("hover", on)
        return found and found["contents"]["value"]

    def actions(self, on=None, **context):
        found = self.ask("codeAction", on, context={"diagnostics": [], **context})
        return {action["title"]: action for action in found}

    def act(self, opening, on=None):
        """Applies the one action whose title starts so."""
        [action] = [a for title, a in self.actions(on).items() if title.startswith(opening)]
        edit = action.get("edit") or self.client.ask("codeAction/resolve", action)["edit"]
        if "changes" in edit:
            return self.type(edited(self.text, edit["changes"][self.uri]))
        [change] = edit["documentChanges"]
        assert change["textDocument"] == {"uri": self.uri, "version": self.version}
        return self.type(edited(self.text, change["edits"]))

    def _take(self, text):
        self.cursor, self.text = max(text.find(CURSOR), 0), text.replace(CURSOR, "")
