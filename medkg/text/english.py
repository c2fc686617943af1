"""English posts: their words, and whether they are English at all."""

import html
import re
from functools import cache
from typing import NamedTuple

from medkg.text.package_data import package_file

HANDLE, LINK = "@user", "http"
NOT_ENGLISH = "the text is not in English, the only language that the model reads"
_HANDLE = re.compile(r"(?<!\w)@\w+|<user>")
_LINK = re.compile(r"(?:https?://|www\.)\S+|<url>|\bhttpurl\b", re.IGNORECASE)
_TOKEN = re.compile(
    rf"(?P<handle>{_HANDLE.pattern})|(?P<link>{_LINK.pattern})|&\w{{2,6}};|[^\W_]+(?:['’][^\W_]+)?|[:;]-?[()dp](?!\w)|\S",
    re.IGNORECASE,
)
_LATIN_WORD = re.compile("[a-zà-öø-ÿ]+")
_OTHER_LETTER = re.compile(r"[^\W\d_a-zà-öø-ÿ]")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_ENDING = re.compile("(?<=...)(?:ing|ed)$")
_ENGLISH = frozenset(
    "the i my and to of is it that for with was you this have be not but at are on in im so just".split()  # noqa: SIM905
)
# The commonest words of Spanish, Portuguese, French, Italian, German and Dutch that English does not share.
_FOREIGN = frozenset(
    """que de la el los las una por para con del pero muy mi es y se lo mucho tengo estoy não uma com eu meu muito está
    estou em da le les des et je est pas une du avec pour mais très ai mal suis depuis che di il non sono ho della più
    ich und der das nicht ist mit ein eine habe von mir seit sehr zu ik het een niet heb en""".split()  # noqa: SIM905
)


class Token(NamedTuple):
    word: str
    """In lower case; every handle is `HANDLE`, and every link `LINK`."""
    start: int
    end: int


def tokenise(text: str) -> list[Token]:
    return [Token(_word(found), *found.span()) for found in _TOKEN.finditer(text)]


def _word(found: re.Match[str]) -> str:
    if found.lastgroup:
        return HANDLE if found.lastgroup == "handle" else LINK
    return html.unescape(found[0]).lower().replace("’", "'")


def plain(text: str) -> str:
    """A post without what tells only who wrote it or where it was copied from: handles, links, case and spacing."""
    return " ".join(_LINK.sub(LINK, _HANDLE.sub(HANDLE, html.unescape(text))).lower().split())


def own_words(text: str) -> str:
    """A post in lower case, with its handles and links left out."""
    return _LINK.sub(" ", _HANDLE.sub(" ", text)).lower()


def why_not_english(text: str) -> str | None:
    """The reason why a model of English cannot judge a text, if there is one."""
    text = own_words(text)
    words = _LATIN_WORD.findall(text)
    unspaced = len(_UNSPACED.findall(text))
    # About two Chinese characters make a word, or five letters of another alphabet.
    others = unspaced / 2 + (len(_OTHER_LETTER.findall(text)) - unspaced) / 5
    if not words and not others:
        return "the text has no words"
    foreign, english = len(_FOREIGN.intersection(words)), len(_ENGLISH.intersection(words))
    if others > len(words) / 2 or foreign >= 2 * english + 3:
        return NOT_ENGLISH
    return None


def is_ordinary_word(word: str) -> bool:
    """Whether English writes this word in lower case, as it does no brand."""
    return word in _lexicon()[0]


def is_english_word(word: str) -> bool:
    """Whether English has this word, if only as a name, or a word that it is a form of."""
    return any(form in words for form in (word, _ENDING.sub("", word)) for words in _lexicon())


@cache
def _lexicon() -> tuple[frozenset[str], frozenset[str]]:
    """TextBlob's words and names."""
    folder = package_file("textblob", "en")
    tagged, counted = (
        re.findall(r"^[A-Za-z]+(?= )", (folder / f"en-{name}.txt").read_text("utf-8"), re.MULTILINE)
        for name in ("lexicon", "spelling")
    )
    return frozenset(filter(str.islower, tagged)), frozenset(map(str.lower, tagged + counted))
