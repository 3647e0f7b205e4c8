"""Plays the editor's part against `mote lsp`."""

import json
import select
import subprocess
import textwrap

from harness import TIMEOUT_SECONDS


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    """A place is written as the text around it, with `|` for the cursor."""

    def __init__(self, mote):
        self.folder = mote.folder
        self.server = mote.start("lsp", stdin=subprocess.PIPE, stderr=None, errors=None, bufsize=0)
        self.texts = {}
        self.published = {}
        self.count = 0
        self.request("initialize", {"capabilities": {}})
        self.notify("initialized", {})

    def uri(self, name):
        return (self.folder / name).as_uri()

    def write(self, *messages):
        bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
        self.server.stdin.write(b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(b), b) for b in bodies))

    def notify(self, method, params=None):
        self.write({"method": method, "params": params})

    def receive(self):
        """Fails on any output that is not a message."""
        stream = self.server.stdout
        assert select.select([stream], [], [], TIMEOUT_SECONDS)[0], "the server is silent"
        length = int(stream.readline().removeprefix(b"Content-Length: "))
        assert stream.readline() == b"\r\n"
        body = b""
        while len(body) < length:
            part = stream.read(length - len(body))
            assert part, "the server has ended"
            body += part
        message = json.loads(body)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published.setdefault(message["params"]["uri"], []).append(message["params"])
        return message

    def request(self, method, params=None, answer="result"):
        self.count += 1
        self.write({"id": self.count, "method": method, "params": params})
        while (message := self.receive()).get("id") != self.count:
            pass
        return message[answer]

    def edit(self, text, name="main.mote"):
        """The message that opens the file, or changes it if it is open. Nothing is saved."""
        self.count += 1
        document = {"uri": self.uri(name), "version": self.count}
        is_open, self.texts[name] = name in self.texts, text
        if is_open:
            params = {"textDocument": document, "contentChanges": [{"text": text}]}
            return {"method": "textDocument/didChange", "params": params}
        params = {"textDocument": document | {"languageId": "mote", "text": text}}
        return {"method": "textDocument/didOpen", "params": params}

    def type(self, text, name="main.mote"):
        """Gives the diagnostics that follow."""
        self.write(self.edit(textwrap.dedent(text).lstrip("\n") if text.startswith("\n") else text, name))
        return self.diagnostics(name)

    def close(self, name):
        del self.texts[name]
        self.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(name)}})

    def diagnostics(self, name="main.mote"):
        """Waits for the next ones."""
        while not self.published.get(self.uri(name)):
            self.receive()
        return self.published[self.uri(name)].pop(0)["diagnostics"]

    def position(self, place, name="main.mote"):
        text = self.texts[name]
        *above, line = text[: text.index(place.replace("|", "")) + place.index("|")].split("\n")
        return {"line": len(above), "character": units(line)}

    def ask(self, question, place):
        params = {"textDocument": {"uri": self.uri("main.mote")}, "position": self.position(place)}
        return self.request(f"textDocument/{question}", params)

    def hover(self, place):
        answer = self.ask("hover", place)
        return answer and answer["contents"]["value"].replace("```mote\n", "").replace("\n```", "")

    def definitions(self, place):
        return [(found["uri"], found["range"]["start"]) for found in self.ask("definition", place)]

    def at(self, place, name="main.mote"):
        return self.uri(name), self.position(place, name)
