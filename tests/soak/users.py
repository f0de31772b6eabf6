"""What each kind of user does. Each returns what it was told in the end."""

import contextlib
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor, wait

from tests.support.messages import WITH_TASKS, call, request
from tests.support.older import OlderClient, last_event
from tests.support.web import headers_for, post, send

SUCCESS, FAILURE, UNSURE = "success", "failure", "unsure"
REPEATED = "run again"
# A connection that broke, and the helpers' complaints about a status such as 503.
BROKEN = OSError, http.client.HTTPException, AssertionError, ValueError, KeyError
PATIENCE = 60


class NoAnswerError(Exception):
    pass


def told(reply):
    if "result" in reply and not reply["result"].get("isError"):
        return SUCCESS
    return UNSURE if "may have" in json.dumps(reply) else FAILURE


def persistently(ask):
    """For a request that is safe to repeat, as real clients repeat it."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(*BROKEN):
            if found := ask():
                return found
        time.sleep(0.1)
    raise NoAnswerError


class User:
    def __init__(self, url, token, random):
        self.url, self.token, self.random, self.heard = url, token, random, 0
        self.event_id = None

    def post(self, message):
        return post(self.url, message, token=self.token)

    def once(self, message):
        try:
            return told(self.post(message).json)
        except BROKEN:
            return UNSURE

    def page(self, job):
        with contextlib.suppress(*BROKEN):
            if send(self.url, "GET", path="/").status == 200:
                return SUCCESS
        return FAILURE

    def call(self, job):
        return self.once(call("add_product", {"name": job, "price": "1"}))

    def repeat(self, job):
        """It sends a slow call again after three seconds, as a client that has given up does."""
        message = call("slowly", {"job": job})
        with ThreadPoolExecutor(1) as abandoned:
            first = abandoned.submit(self.once, message)
            if not wait([first], timeout=3).done:
                with contextlib.suppress(*BROKEN):
                    text = json.dumps(self.post(message).json)
                    if "not run again" not in text:  # The store was down, and could hold no note.
                        return REPEATED
            return first.result()

    def confirmation(self, job):
        message = call("confirm", {"job": job}, capabilities={"elicitation": {}})
        asked = persistently(lambda: (r := self.post(message).result)["inputRequests"] and r)
        responses = {key: {"action": "accept"} for key in asked["inputRequests"]}
        message["params"] |= {"inputResponses": responses, "requestState": asked["requestState"]}
        first, repeated = self.once(message), self.once(message)
        return SUCCESS if repeated == SUCCESS else first

    def older_confirmation(self, job):
        def ask():
            client = OlderClient(self.url, self.token)
            question = client.ask("confirm", job=job)
            return question.message["method"] and (client, question)

        client, question = persistently(ask)
        persistently(lambda: client.answer(question).status == 202)
        return told(persistently(lambda: client.resume(question).message))

    def task(self, job):
        arguments = {"job": job, "steps": self.random.randrange(15)}
        try:
            reply = self.post(call("work", arguments, capabilities=WITH_TASKS)).json
        except BROKEN:
            return UNSURE
        if "taskId" not in reply.get("result", {}):
            return told(reply)
        message = request(
            "tasks/get", {"taskId": reply["result"]["taskId"]}, capabilities=WITH_TASKS
        )
        return told(
            persistently(lambda: (r := self.post(message).result)["status"] != "working" and r)
        )

    def listen(self, job):
        def visit():
            if self.event_id is None:
                wanted = {"notifications": {"resourceSubscriptions": ["shop://size"]}}
                message = request("subscriptions/listen", wanted)
                body, headers = json.dumps(message).encode(), headers_for(message, self.token)
                reply = send(self.url, "POST", body, headers)
            else:
                headers = headers_for({}, self.token) | {"Last-Event-ID": self.event_id}
                reply = send(self.url, "GET", b"", headers)
            event = last_event(reply)
            self.event_id = None if "result" in (event.message or ()) else event.id
            self.heard += reply.body.count(b"resources/updated")
            return True

        persistently(visit)
        time.sleep(0.5)
        return SUCCESS
