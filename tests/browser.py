"""Drives headless Chromium over its debugging pipe, with real key and mouse events."""

import base64
import json
import os
import subprocess

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which cannot start as root, or in most containers
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,720",
]


class Browser:
    """One tab. `requests` lists what the open page has tried to load besides itself."""

    def __init__(self, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*command, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"LD_PRELOAD": ""},  # it hangs under a sanitizer
        )
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin, self.process.stdout
        self.unread, self.sent, self.session, self.requests = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime"):
            self.send(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.answers.fileno(), 1 << 16)
            assert more, "Chromium has stopped"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert "error" not in message and message.get("method") != "Runtime.exceptionThrown", text
        if message.get("method") == "Network.requestWillBeSent":
            url = message["params"]["request"]["url"]
            if message["params"]["type"] != "Document" and not url.startswith("data:"):
                self.requests.append(url)
        return message

    def send(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        self.commands.flush()
        return next(m for m in iter(self.receive, None) if m.get("id") == self.sent)["result"]

    def evaluate(self, expression):
        answer = self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, path):
        self.requests = []
        self.send("Page.navigate", url=path.as_uri())
        loaded = f"document.readyState == 'complete' && location.href == '{path.as_uri()}'"
        while not self.evaluate(loaded):
            pass
        self.settle()

    def texts(self, selector):
        return self.evaluate(f"{elements(selector)}.map((e) => e.textContent)")

    def press(self, *keys):
        for key in keys:
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.settle()

    def point(self, selector, text, click=False):
        """Moves the pointer to the first such element that holds the text."""
        found = f"{elements(selector)}.find((e) => e.textContent.includes({json.dumps(text)}))"
        box = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + 90, "y": box["y"] + box["height"] / 2}
        self.send("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.settle()

    def choose_file(self, selector, path):
        found = self.send("Runtime.evaluate", expression=f"{elements(selector)}[0]")["result"]
        self.send("DOM.setFileInputFiles", files=[str(path)], objectId=found["objectId"])
        while self.evaluate(f"{elements(selector)}[0].value"):
            self.settle()

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("Emulation.setEmulatedMedia", features=features)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))


def elements(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})]"
