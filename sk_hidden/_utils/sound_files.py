"""Telling sound files by their names."""

import re

_SUFFIX = re.compile(
    r"\.(3gp|aac|aif|aifc|aiff|amr|au|caf|flac|m4a|mka|mp3|mp4|oga|ogg|opus|rf64|sph|w64|wav|wave"
    r"|weba|webm|wma|wv)$",
    re.IGNORECASE,
)


def has_sound_suffix(name: str) -> bool:
    return bool(_SUFFIX.search(name))
