import pytest

from earmark.domain.transcript import Segment, Transcript


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["Hello.", "", "Yes?"], "Hello. Yes?"),
        (["你好,", "请问。", "OK"], "你好,请问。OK"),
        (["はい", "そうです"], "はいそうです"),
        (["สวัสดี", "ครับ"], "สวัสดีครับ"),
        (["안녕하세요", "고객님"], "안녕하세요 고객님"),
    ],
)
def test_text_has_spaces_only_where_its_script_does(pieces, text):
    segments = tuple(Segment(0, 1, piece) for piece in pieces)
    assert Transcript("t", "j", "p", "u", None, 1, segments).text == text
