import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_path_in_the_architecture_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = set(re.findall(r"`([\w/]+(?:\.py|/))`", page)) - {"src/earmark/"}
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / "src" / "earmark" / path).exists()] == []
