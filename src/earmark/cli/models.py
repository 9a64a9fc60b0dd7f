"""`earmark models`"""

from typing import Annotated

import typer

from earmark.cli.common import JsonOption, open_app, show, show_json, show_table

app = typer.Typer(no_args_is_help=True, help="List and download models.")


@app.command("list")
def list_models(as_json: JsonOption = False) -> None:
    """List the models on this machine, and the short names of others."""
    from rich.filesize import decimal

    from earmark import models
    from earmark.models import cache, kinds
    from earmark.settings import Settings

    settings = Settings()
    folder = settings.models
    present = {model.name: model for model in models.installed(folder)}
    if as_json:
        for model in present.values():
            show_json(model)
        return
    rows = [
        (name, "ready", decimal(present[name].bytes), present[name].commit[:12])
        if name in present
        else (name, "not pulled", None, None)
        for name in {**models.REPOSITORIES, **present}
    ]
    show_table(("Model", "State", "Size", "Commit"), rows)
    if name := settings.embedder_name:
        state = "ready" if cache.locate(kinds.EMBEDDING, name, folder) else "not pulled"
        show(f"The embedding model {name} is {state}.")
    show(f"Models are kept in {folder}.")


@app.command()
def pull(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Short names, repositories or folders."),
    ] = None,
) -> None:
    """Download and convert speech models (or the default) and the embedding model, for offline use.

    The name `embedding` stands for that model alone.
    """
    from earmark import models
    from earmark.cli.progress import RunDisplay
    from earmark.models import install, kinds
    from earmark.settings import Settings

    settings = Settings()
    if not names:
        with open_app() as earmark:
            names = [earmark.model_name()]
    for name in (name for name in names if name != "embedding"):
        with RunDisplay() as display:
            model = models.pull(models.canonical_name(name), settings.models, display.pulling)
        show(f"{model.name} is ready in {model.path}")
    if embedder := settings.embedder_name:
        with RunDisplay() as display:
            path = install.pull(kinds.EMBEDDING, embedder, settings.models, display.pulling).path
        show(f"{embedder} is ready in {path}")
    elif "embedding" in names:
        show("EARMARK_EMBEDDING_MODEL is none, so there is no embedding model to pull.")
