"""`subscriptions/listen`, and the `resources/subscribe` of earlier revisions.

The application announces a change from any process, into a short log in the shared store. Nothing
pushes it on. What a listener wants is kept in its session's store, and its cursor says up to which
position in the log it has heard.

Scopes cannot tell whose row a URI names. Only the resource's function can. So before a listener is
told that a resource has changed, it is read as that caller, and a read that fails tells nothing.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterable
from typing import Protocol, cast

from ...access import digest
from ...engine import Call, Channel, Engine, running
from ...logs import log_failure
from ...protocol import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    REVISIONS,
    SUBSCRIPTION_KEY,
    ConfigurationError,
    JSONObject,
    ProtocolError,
    Reply,
    Result,
    Revision,
    decode,
    encode,
    object_param,
    text_param,
    unknown_method,
)
from ...registry import MAX_KEY_LENGTH
from ...stores.records import Documents, TaskStore
from .. import quota
from ..resources.methods import resource_not_found
from ..resources.uri_templates import normalised
from .changes import Changes
from .listener_cursor import ListenerCursor, mark_of, read_cursor
from .streams import Due, store_may_fail

LISTEN = "subscriptions/listen"
MAX_URIS = 100

_LISTS = {name: f"{name}ListChanged" for name in ("tools", "prompts", "resources")}
_TTL = 3600
_MAX_ID_BYTES = 300


class Listening(Protocol):
    """What a listener needs of its session."""

    key: str
    version: str | None
    has_streams: bool
    store: Callable[[], TaskStore]

    def open(self, request_id: bytes, first: Due) -> None: ...


class Listeners:
    """Both ends of one server's subscriptions."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._interval = engine.settings.subscriptions.interval
        self._changes = Changes(engine.settings.stores.records, engine.settings.name)
        engine.capability_details = {name: {"listChanged": True} for name in _LISTS}
        engine.capability_details["resources"]["subscribe"] = True
        engine.offer({}, {LISTEN: self._listen, "resources/subscribe": self._subscribe})
        engine.offer({}, {"resources/unsubscribe": self._unsubscribe})

    def announce(self, changed: Iterable[str], tenant: str | None) -> None:
        subjects = []
        for each in changed:
            if not isinstance(each, str) or not (each in _LISTS or ":" in each):
                raise ConfigurationError(
                    f'announce takes URIs, "tools", "prompts" or "resources", not {each!r}.'
                )
            subjects.append(normalised(each))
        integration = self._engine.integration
        current = running.get()
        if tenant is not None:
            tenant = str(tenant)
        elif current is not None:
            call, _ = current
            tenant = _tenant_of(call.channel)
        if tenant is None:
            tenant = integration.current_tenant()

        def add() -> None:
            try:
                self._changes.add(subjects, tenant)
            except Exception as error:  # The change itself was made, and must not seem to fail.
                log_failure("the store", error, with_traceback=False)

        integration.after_commit(add)

    def _listen(self, call: Call) -> Result:
        wanted = object_param(call.params, "notifications")
        if call.revision.has_handshake:
            raise unknown_method(LISTEN)
        if len(call.request_id) > _MAX_ID_BYTES:
            raise ProtocolError(INVALID_REQUEST, "The id of a subscription is too long.")
        agreed: JSONObject = {_LISTS[name]: True for name in self._lists(wanted)}
        uris = _checked_uris(wanted.get("resourceSubscriptions") or [])
        if visible := [uri for uri in uris if self._is_visible(call, uri)]:
            agreed["resourceSubscriptions"] = visible
        tag = _tag(call.request_id)
        first = "notifications/subscriptions/acknowledged", {"notifications": agreed, **tag}
        session = cast(Listening | None, call.channel.session)
        if session is None or not session.has_streams:  # Then the subscription ends at once.
            call.channel.send(*first)
            return tag
        listener = self._listener(call.channel, call.revision.version, agreed)
        key = digest(["listener", listener])[:40]
        with store_may_fail():
            self._keep(key, lambda stored: stored.update(listener), call.channel, session)
            position = self._changes.position()
        cursor = ListenerCursor(key, position, call.request_id)
        session.open(call.request_id, self._due([_notification(*first)], cursor))
        return tag

    def _subscribe(self, call: Call) -> Result:
        [uri] = _checked_uris([text_param(call.params, "uri")])
        if call.handshake is None:
            raise ProtocolError(
                INVALID_REQUEST, "A subscription needs a session. Initialize first."
            )
        if not self._is_visible(call, uri):
            raise resource_not_found(call)
        return self._change_uris(call, uri, is_wanted=True)

    def _unsubscribe(self, call: Call) -> Result:
        uri = text_param(call.params, "uri")
        if call.handshake is None:
            return {}
        return self._change_uris(call, uri, is_wanted=False)

    def _change_uris(self, call: Call, uri: str, is_wanted: bool) -> Result:
        session = cast(Listening, call.channel.session)

        def change(stored: JSONObject) -> None:
            before = stored.get("wanted", {}).get("resourceSubscriptions", [])
            uris = [each for each in before if each != uri]
            if is_wanted:
                uris.append(uri)
            stored.update(self._older_listener(call.channel, session, _checked_uris(uris)))
            stored.setdefault("position", position)  # For a client that opens its stream later.

        with store_may_fail():
            position = self._changes.position()
            self._keep(_own_key(session), change, call.channel, session)
        return {}

    def farewell(self, cursor: str) -> bytes:
        """The result with which a `subscriptions/listen` ends, so that its client listens anew."""
        read = read_cursor(cursor)
        assert read is not None, "We have just made this cursor."
        return self._engine.writer.write(read.request_id, _tag(read.request_id), labelled=True)

    def has_news(self, cursor: str) -> bool:
        """Whether anything at all has changed. It is cheap enough to ask many times a second."""
        read = read_cursor(cursor)
        if read is None:
            return True
        _, latest = self._changes.since(read.position, (), None)
        return latest > read.position

    def due(self, text: str, channel: Channel, session: Listening) -> Due | None:
        """What has changed since a cursor. `None` if this caller has no such listener.

        An older client has one listener for its whole session, and starts with the empty cursor.
        """
        cursor = read_cursor(text)
        own_key = _own_key(session) if session.version else None
        if cursor is not None:
            key = cursor.key
        elif text == "" and own_key is not None:
            key = own_key
        else:
            return None
        listener = Documents(session.store(), "listener", _TTL).read(key)
        if key == own_key:
            listener = listener or self._older_listener(channel, session, [])
        elif listener.get("owner") != self._owner(channel) or not (cursor and cursor.request_id):
            return None
        # A stored position is only for the first visit. From then on the cursor holds it.
        if "position" in listener or listener.get("renew", math.inf) < time.time():
            with contextlib.suppress(ProtocolError):  # Past the quota, it is left to expire.
                self._keep(key, lambda stored: stored.pop("position", None), channel, session)
        if cursor is None and "position" not in listener:
            return self._due([], ListenerCursor(key, self._changes.position(), b"0"))
        if cursor is None:
            cursor = ListenerCursor(key, listener["position"], b"0")
        return self._news(listener, cursor, channel)

    def _news(self, listener: JSONObject, cursor: ListenerCursor, channel: Channel) -> Due:
        wanted = listener["wanted"]
        revision = REVISIONS[listener["version"]]
        subjects = [*self._lists(wanted), *wanted.get("resourceSubscriptions", ())]
        # The log has one spelling of a URI. The client is told of it in its own.
        as_asked = {normalised(each): each for each in subjects}
        changed, position = self._changes.since(cursor.position, as_asked, _tenant_of(channel))
        if cursor.missed:
            unchanged = [each for each in as_asked if each not in changed]
            changed += [each for each in unchanged if mark_of(each) in cursor.missed]
        tag = {} if revision.has_handshake else _tag(cursor.request_id)
        news = []
        missed = []
        for each in changed:
            subject = as_asked[each]
            if subject in _LISTS:
                news.append(_notification(f"notifications/{subject}/list_changed", tag))
                continue
            reply = self._read(subject, channel, revision)
            if reply.outcome == "crashed":
                missed.append(mark_of(each))
            elif reply.result is not None and "contents" in reply.result:
                params = {"uri": subject, **tag}
                news.append(_notification("notifications/resources/updated", params))
        return self._due(news, cursor._replace(position=position, missed=tuple(missed)))

    def _read(self, uri: str, listener: Channel, revision: Revision) -> Reply:
        silent = Channel(listener.identity, request=listener.request)
        silent.audited_as = LISTEN
        message = {"jsonrpc": "2.0", "id": 0, "method": "resources/read", "params": {"uri": uri}}
        return self._engine.invoke(message, silent, revision) or Reply(b"")

    def _is_visible(self, call: Call, uri: str) -> bool:
        targets = self._engine.targets("resources/read", {"uri": uri})
        return any(each.is_visible(call.identity, step_up=False) for each in targets)

    def _lists(self, wanted: JSONObject) -> list[str]:
        offered = self._engine.capabilities
        return [name for name, flag in _LISTS.items() if wanted.get(flag) and name in offered]

    def _owner(self, channel: Channel) -> str:
        return digest([self._engine.settings.name, channel.caller_key])

    def _listener(self, channel: Channel, version: str | None, wanted: JSONObject) -> JSONObject:
        return {"owner": self._owner(channel), "version": version, "wanted": wanted}

    def _older_listener(self, channel: Channel, session: Listening, uris: list[str]) -> JSONObject:
        """Such a client hears of every list without asking."""
        wanted = {**dict.fromkeys(_LISTS.values(), True), "resourceSubscriptions": uris}
        return self._listener(channel, session.version, wanted)

    def _keep(
        self, key: str, change: Callable[[JSONObject], object], channel: Channel, session: Listening
    ) -> None:
        store = session.store()
        subject = f"{self._engine.settings.name} listeners"
        if not quota.Quota(store, subject, channel.counted_as).take(key, _TTL):
            message = f"A caller may have {quota.MAX_ROWS} different subscriptions in an hour."
            raise ProtocolError(INVALID_REQUEST, message)

        def renew(stored: JSONObject) -> None:
            change(stored)
            stored["renew"] = time.time() + _TTL / 2

        Documents(store, "listener", _TTL).change(key, renew)

    def _due(self, news: list[bytes], cursor: ListenerCursor) -> Due:
        return Due(news, str(cursor), self._interval, is_listener=True)


def _tenant_of(channel: Channel) -> str | None:
    return channel.identity.tenant if channel.identity else channel.tenant


def _own_key(session: Listening) -> str:
    return digest(["listener", session.key])[:40]


def _tag(request_id: bytes) -> JSONObject:
    return {"_meta": {SUBSCRIPTION_KEY: decode(request_id)}}


def _notification(method: str, params: JSONObject) -> bytes:
    return encode({"jsonrpc": "2.0", "method": method, "params": params})


def _checked_uris(uris: object) -> list[str]:
    if type(uris) is not list or not all(type(uri) is str and ":" in uri for uri in uris):
        raise ProtocolError(INVALID_PARAMS, "A subscription takes URIs.")
    if len(uris) > MAX_URIS or any(len(uri) > MAX_KEY_LENGTH for uri in uris):
        message = f"A listener may have {MAX_URIS} URIs of up to {MAX_KEY_LENGTH} characters."
        raise ProtocolError(INVALID_PARAMS, message)
    return uris
