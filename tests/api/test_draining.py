import asyncio

import httpx2


def test_a_request_that_outlasts_the_drain_is_told_to_come_again(api):
    async def cut_short():
        reading = asyncio.Event()

        async def endless_body():
            yield b"RIFF"
            reading.set()
            await asyncio.Event().wait()

        headers = {"Authorization": f"Bearer {api.key()}", "Content-Type": "audio/wav"}
        transport = httpx2.ASGITransport(api.app.api())
        async with httpx2.AsyncClient(transport=transport, base_url=api.url) as client:
            sending = client.post("/v1/recordings", content=endless_body(), headers=headers)
            request = asyncio.create_task(sending)
            await reading.wait()
            request.cancel()  # As the server does when the drain's time is up.
            return await request

    answer = asyncio.run(cut_short())

    assert (answer.status_code, answer.json()["code"]) == (503, "draining")
    assert answer.headers["Retry-After"] == "5"
    assert api.stored_files() == []
