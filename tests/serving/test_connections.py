import asyncio

import pytest
import uvloop

from plumeline.serving.connections import Connections


class Echo:
    """Replies with the request's body, in two packets. The path asks it to misbehave."""

    accepted = 0

    async def serve(self, reader, writer):
        self.accepted += 1
        while line := await reader.readline():
            path, head = line.split()[1], await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.split()[-1]))
            closing = b"Connection: close\r\n" * (path == b"/close")
            await asyncio.sleep(0.2 * (path == b"/slow"))
            writer.write(
                b"HTTP/1.1 201 \r\nX-Kind: echo\r\n%bContent-Length: %d\r\n\r\n" % (closing, len(body))
            )
            await asyncio.sleep(0.001)
            if path == b"/die":
                break
            writer.write(body)
        writer.close()


def against_a_server(check, timeout=30):
    async def main():
        echo, connections = Echo(), Connections(timeout)
        server = await asyncio.start_server(echo.serve, "127.0.0.1", 0)
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await check(lambda path, body: connections.request(url, "POST", path, {"A": "b"}, body), echo)
        connections.close()
        server.close()

    uvloop.run(main())


def test_requests_together_get_their_own_replies_and_connections_are_kept():
    async def check(post, echo):
        bodies = [b"", b"small", bytes(range(256)) * 8000]
        for _ in range(3):
            replies = await asyncio.gather(*(post("/", body) for body in bodies))
            assert [(r.status, r.headers["x-kind"], r.body) for r in replies] == [
                (201, "echo", b) for b in bodies
            ]
        assert echo.accepted == 3

    against_a_server(check)


def test_a_cancelled_requests_reply_never_answers_another():
    async def check(post, echo):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(post("/slow", b"first"), 0.05)
        assert (await post("/slow", b"second")).body == b"second"

    against_a_server(check)


def test_a_reply_that_breaks_off_is_an_error_and_a_closed_connection_is_replaced():
    async def check(post, echo):
        with pytest.raises(OSError):
            await post("/die", b"lost")
        assert [(await post(path, b"x")).body for path in ("/close", "/")] == [b"x", b"x"]
        assert echo.accepted == 3

    against_a_server(check)


def test_silence_is_an_error():
    async def check(post, echo):
        with pytest.raises(OSError):
            await post("/slow", b"late")

    against_a_server(check, timeout=0.05)
