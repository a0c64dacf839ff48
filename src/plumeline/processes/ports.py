"""Opening and finding ports."""

import errno
import socket

from plumeline.core.errors import InvalidRequest


def listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (
            "is in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be opened on {host} ({error.strerror})"
        )
        raise InvalidRequest(
            f"Port {port} {reason}. Stop what holds it, or choose another with {option}."
        ) from None


def free_ports(count: int) -> list[int]:
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [holder.getsockname()[1] for holder in held]
    for holder in held:
        holder.close()
    return ports
