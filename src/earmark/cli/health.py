"""`earmark health`"""

from earmark.cli.common import open_app, show


def health() -> None:
    """Exit with 1 unless a service runs in this home, and has lately reported to the database."""
    from earmark.ops.health import require_health

    with open_app() as app:
        require_health(app)
    show("Healthy.")
