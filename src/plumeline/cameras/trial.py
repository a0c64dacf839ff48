"""`plumeline watch --test`: one look at each camera, and a message to each destination. Nothing is stored."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

from plumeline.cameras import drawing
from plumeline.cameras.alarming import counted
from plumeline.cameras.asking import Asker
from plumeline.cameras.config.model import Camera, Config, Destination
from plumeline.cameras.delivery.messages import of_test
from plumeline.cameras.delivery.senders import send
from plumeline.cameras.recorder import zone_problem
from plumeline.cameras.sources.folder import FolderSource
from plumeline.cameras.sources.opening import open_source
from plumeline.core.errors import PlumelineError
from plumeline.core.settings import Settings


@dataclass(frozen=True)
class Finding:
    subject: str
    passed: bool
    text: str
    picture: bytes | None = None


async def _try_camera(name: str, camera: Camera, asker: Asker) -> Finding:
    try:
        async with aclosing(await open_source(camera)) as source:
            frame = source.newest() if isinstance(source, FolderSource) else await source.next()
        assert frame
        if problem := zone_problem(camera, frame):
            return Finding(name, False, problem)
        reply = counted(camera, await asker.ask(camera, frame.data)).answered()
    except (PlumelineError, OSError) as error:
        return Finding(name, False, str(error))
    text = (
        f"{frame.size[0]}×{frame.size[1]} pixels. {reply.model.name} version {reply.model.version} "
        f"sees {'smoke' if reply.smoke else 'no smoke'}."
    )
    return Finding(name, True, text, drawing.with_findings(frame.preview, reply))


async def _try_destination(destination: Destination, picture: bytes | None) -> Finding:
    failure = await send(destination, of_test(destination, picture))
    text = f"The test message failed: {failure}." if failure else "A test message was sent."
    return Finding(destination.label, not failure, text)


async def try_out(settings: Settings, config: Config) -> list[Finding]:
    asker = Asker(settings)
    cameras = await asyncio.gather(*(_try_camera(*named, asker) for named in config.cameras.items()))
    picture = next((finding.picture for finding in cameras if finding.picture), None)
    return [*cameras, *await asyncio.gather(*(_try_destination(one, picture) for one in config.notify))]
