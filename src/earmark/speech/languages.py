"""The languages that Whisper knows, and the ways people write them. Imports nothing heavy."""

import re

from earmark.domain.errors import InvalidRequest

# Whisper's code, then English names and other codes for the same language.
_TABLE = """
af afrikaans, am amharic, ar arabic, as assamese, az azerbaijani, ba bashkir, be belarusian,
bg bulgarian, bn bengali bangla, bo tibetan, br breton, bs bosnian, ca catalan valencian, cs czech,
cy welsh, da danish, de german, el greek, en english, es spanish castilian, et estonian, eu basque,
fa persian farsi, fi finnish, fo faroese, fr french, gl galician, gu gujarati, ha hausa,
haw hawaiian, he hebrew iw, hi hindi, hr croatian, ht haitian, hu hungarian, hy armenian,
id indonesian, is icelandic, it italian, ja japanese, jw javanese jv, ka georgian, kk kazakh,
km khmer, kn kannada, ko korean, la latin, lb luxembourgish, ln lingala, lo lao, lt lithuanian,
lv latvian, mg malagasy, mi maori, mk macedonian, ml malayalam, mn mongolian, mr marathi, ms malay,
mt maltese, my burmese myanmar, ne nepali, nl dutch flemish, nn nynorsk, no norwegian nb,
oc occitan, pa punjabi, pl polish, ps pashto, pt portuguese, ro romanian, ru russian, sa sanskrit,
sd sindhi, si sinhala, sk slovak, sl slovenian, sn shona, so somali, sq albanian, sr serbian,
su sundanese, sv swedish, sw swahili, ta tamil, te telugu, tg tajik, th thai, tk turkmen,
tl tagalog filipino fil, tr turkish, tt tatar, uk ukrainian, ur urdu, uz uzbek, vi vietnamese,
yi yiddish, yo yoruba, yue cantonese, zh chinese mandarin cmn
"""
_CODES = {name: names[0] for names in map(str.split, _TABLE.split(",")) for name in names}
_NAMES = {names[0]: names[1] for names in map(str.split, _TABLE.split(","))}


def language_code(text: str) -> str:
    """Return Whisper's code for a code, locale or English name: `EN`, `pt_BR` or `German`."""
    language = re.split(r"[-_. (]", text.strip().lower())[0]
    if language not in _CODES:
        raise InvalidRequest(
            f"Unknown language {text!r}. Give a code such as en or pt-BR, or a name such as German."
        )
    return _CODES[language]


def language_name(code: str) -> str:
    """Return the English name in lower case, or the code itself if Whisper lacks it."""
    return _NAMES.get(code, code)
