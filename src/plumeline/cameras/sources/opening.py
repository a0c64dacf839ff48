"""Choosing the kind of source."""

import asyncio
from pathlib import Path

from plumeline.cameras.config.model import DEMO_SOURCES, Camera
from plumeline.cameras.sources.base import Cursor, Source, SourceError
from plumeline.cameras.sources.demo import DemoSource
from plumeline.cameras.sources.folder import FolderSource
from plumeline.cameras.sources.http import HttpSource
from plumeline.cameras.sources.rtsp import RtspSource
from plumeline.cameras.sources.video import VideoSource


async def open_source(camera: Camera, cursor: Cursor | None = None) -> Source:
    if camera.source in DEMO_SOURCES:
        return DemoSource(camera.source)
    if camera.source.startswith("rtsp"):
        return RtspSource(camera)
    if camera.is_url:
        return HttpSource(camera)
    path = Path(camera.source)
    if await asyncio.to_thread(path.is_dir):
        return FolderSource(path, cursor)
    if await asyncio.to_thread(path.is_file):
        return VideoSource(path, camera.every)
    raise SourceError(f"There is no folder or video at {path}.")
