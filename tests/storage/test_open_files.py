from pathlib import Path

import pytest

from earmark.storage.spool import spooling


def test_a_copy_that_windows_will_not_delete_does_not_hide_why_the_work_ended(
    tmp_path, monkeypatch
):
    def in_use(path, missing_ok):
        raise PermissionError(13, "It is being used by another process")

    monkeypatch.setattr(Path, "unlink", in_use)
    with pytest.raises(KeyboardInterrupt), spooling(tmp_path):
        raise KeyboardInterrupt
