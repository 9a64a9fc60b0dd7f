from earmark.speech.whisper.detection import likeliest_language


def test_a_short_first_window_is_outvoted():
    evidence = [({"cy": 0.9, "en": 0.1}, 0.5), ({"cy": 0.1, "en": 0.9}, 12)]
    assert likeliest_language(evidence) == "en"


def test_a_long_but_unclear_first_window_is_outvoted():
    evidence = [({"cy": 0.6, "en": 0.3, "de": 0.1}, 25), ({"cy": 0, "en": 1, "de": 0}, 12)]
    assert likeliest_language(evidence) == "en"


def test_clear_speech_settles_it_without_listening_further():
    evidence = iter([({"de": 0.98, "en": 0.02}, 10), ({"de": 0, "en": 1}, 29)])
    assert likeliest_language(evidence) == "de"
    assert len(list(evidence)) == 1
