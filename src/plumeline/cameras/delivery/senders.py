"""One try at sending one message."""

import asyncio
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook

from plumeline.cameras.config import urls
from plumeline.cameras.config.model import Destination
from plumeline.cameras.delivery.messages import in_words
from plumeline.cameras.store.outbox import Message

_WEBHOOK_SECONDS = 10
_APPRISE_SECONDS = 25


async def _post(url: str, secret: str | None, message: Message) -> str | None:
    """As Standard Webhooks specifies: a retry has the same id, and a new time and signature."""
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
    }
    if secret:
        headers["webhook-signature"] = Webhook(secret).sign(message.id, now, message.body)
    timeout = aiohttp.ClientTimeout(_WEBHOOK_SECONDS)
    async with (
        aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
        session.post(url, data=message.body.encode(), headers=headers, allow_redirects=False) as response,
    ):
        return None if 200 <= response.status < 300 else f"it answers {response.status}"


def _notify(url: str, message: Message) -> str | None:
    """MQTT is read by programs, so it gets a webhook's JSON."""
    from apprise import Apprise, NotifyFormat, NotifyType
    from apprise.attachment.memory import AttachMemory

    apprise = Apprise(url)
    title, text = ("", message.body) if url.lower().startswith("mqtt") else in_words(message)
    picture = None
    if message.picture and apprise[0].attachment_support:
        picture = AttachMemory(message.picture, "smoke.jpg", "image/jpeg")
    kind = NotifyType.WARNING if message.type in ("alarm.opened", "camera.offline") else NotifyType.INFO
    with apprise.notify(
        text, title, kind, NotifyFormat.TEXT, attach=picture, timeout=_APPRISE_SECONDS
    ) as sent:
        if sent:
            return None
        return urls.scrub(" ".join(entry.message for entry in sent.logs()), url) or "it was not accepted"


async def send(destination: Destination, message: Message) -> str | None:
    """Why it failed, if it did."""
    try:
        if destination.webhook:
            return await _post(destination.webhook, destination.secret, message)
        return await asyncio.to_thread(_notify, destination.url, message)
    except Exception as error:  # each of Apprise's services has failures of its own
        return urls.explain(error, destination.url)
