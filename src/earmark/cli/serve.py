"""`earmark serve`"""

from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import open_app, starting
from earmark.cli.keys import LINK_TERMS, sign_in_link
from earmark.domain.tenants import LOCAL_TENANT

if TYPE_CHECKING:
    from earmark.db import Store


def serve(
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on; 0.0.0.0 for all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65_535, help="0 takes any that is free.")
    ] = 8000,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Default: one a core. With 0, only the API runs."),
    ] = None,
) -> None:
    """Run the web client, the HTTP API and workers. SIGTERM or Ctrl-C drains them."""
    from earmark.api.server import address_of, listen, run_server
    from earmark.cli.logs import log_as_json, showing_pulls

    log_as_json()
    with open_app() as app, suppress(KeyboardInterrupt), ExitStack() as running:
        listener = running.enter_context(listen(host, port))
        with starting(), showing_pulls() as on_progress:
            pool = running.enter_context(app.background("serve", workers, on_progress))
        run_server(
            app.api(),
            listener,
            drain_seconds=app.settings.drain_seconds,
            on_ready=lambda: _greet(app.store, address_of(listener)),
            on_stop=pool.stop,
        )


def _greet(store: "Store", url: str) -> None:
    lines = [f"earmark is listening on {url} (API reference: {url}/docs)"]
    # An operator who has made keys, or revoked them all, does not want another.
    if not store.keys.all():
        store.tenants.ensure(LOCAL_TENANT)
        key, secret = store.keys.create(LOCAL_TENANT, label="first start")
        link = sign_in_link(store, key, url)
        curl = f'curl -H "Authorization: Bearer {secret}"'
        lines += [
            f"\nYour key, for the tenant {LOCAL_TENANT}. It is shown only this once:\n\n  {secret}",
            f"\nOpen earmark in your browser. {LINK_TERMS}:\n\n  {link}",
            f"\nList your jobs:\n\n  {curl} {url}/v1/jobs",
            f"\nSubmit a recording, here call.wav:\n\n  {curl} -F file=@call.wav {url}/v1/jobs",
            f"\nFor more: `earmark key link {LOCAL_TENANT}`, `earmark tenant create NAME`,"
            " `earmark key create --operator`.\n",
        ]
    print("\n".join(lines), flush=True)
