"""A chat-completions server whose answers are scripted."""

import json
import re

from tests.standin.server import LocalServer, Responder


class _Handler(Responder):
    def respond(self):
        request = json.loads(self.content())
        self.server.requests.append({"path": self.path, "key": self.headers.get("Authorization")} | request)
        answer = self.server.script(*(message["content"] for message in request["messages"]))
        if isinstance(answer, int):
            return self.send(answer, {"error": "scripted"})
        if isinstance(answer, tuple):
            return self.send(*answer)
        content = answer if isinstance(answer, str) else json.dumps(answer)
        return self.send(200, {"choices": [{"message": {"content": content}}], "usage": {"total_tokens": 7}})


class ModelServer(LocalServer):
    """`script` takes the instructions and the question, and gives a text, a value for JSON, or an HTTP status.

    A tuple is a whole response: its status, its body and its headers.
    """

    def __init__(self, script=lambda *_: 500):
        self.script, self.requests = script, []
        super().__init__(_Handler)
        self.env = {"BACKPORTBOT_MODEL_URL": f"{self.url}/v1", "BACKPORTBOT_MODEL": "tiny"}


def scoring(**by_word):
    """A script for sweeps: a candidate whose message has one of these words gets its score, and the others 1."""

    def script(_, question):
        def score(message):
            return max((by_word.get(word, 1) for word in re.findall(r"\w+", message)), default=1)

        candidates = json.loads(question)["candidates"]
        return {"changes": [{"id": c["id"], "score": score(c["message"]), "reason": "so"} for c in candidates]}

    return script
