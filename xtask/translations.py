#!/usr/bin/env python3
"""Adds to kb/translations.txt the wordings that this machine's bash, coreutils and libc print.

Those that the file has already are kept, so it can gather the wordings of several releases.
"""

import gettext
import itertools
import re
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "kb/translations.txt"
LANGUAGES = ["fr", "de", "es", "pt", "pt_BR", "it", "ru", "zh_CN", "zh_TW", "ja", "ko", "sv"]
# The words around a signal's name, where that name alone is an everyday word.
SIGNAL_REPORT = re.compile(r"(line #1: #2 |#1 |)(.*?)( \(core dumped\)| \||)")
CATALOGS = [
    gettext.translation(domain, "/usr/share/locale", [language], fallback=True)
    for language in LANGUAGES
    for domain in ("libc", "bash", "coreutils")
]


def numbered(message: str) -> str:
    """printf's `%s` and `%d` as the table's `%1` and `#1`."""
    count = itertools.count(1)

    def slot(found: re.Match[str]) -> str:
        return ("#" if found[2] == "d" else "%") + (found[1] or str(next(count)))

    return re.sub(r"%(?:(\d)\$)?([scd])", slot, message.replace("%s%s", "%s")).strip()


def without_subject(message: str) -> str:
    """bash and libc start many messages with a name, which needs no translation."""
    return re.sub(r"^(?:%(?:\d\$)?s\s*[:：,]\s*)+", "", message)


def wordings() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for catalog in CATALOGS:
        for english, foreign in getattr(catalog, "_catalog", {}).items():
            if isinstance(english, str) and english:
                found.setdefault(numbered(without_subject(english)), []).append(
                    numbered(without_subject(foreign))
                )
    return found


def main() -> None:
    known = wordings()
    head, *blocks = TABLE.read_text().strip().split("\n\n")
    with TABLE.open("w") as table:
        print(head, file=table)
        for block in blocks:
            english, *rows = [line.strip() for line in block.split("\n")]
            report = SIGNAL_REPORT.fullmatch(english)
            before, core, after = report.groups() if report else ("", english, "")
            if english == ": line #1:":
                rows += [f": {word} #1:" for word in known["line"]]
                rows += [f": {wording}" for wording in known["line #1:"]]
            else:
                rows += known.get(english) or [before + it + after for it in known.get(core, [])]
            slots = sorted(re.findall(r"[%#]\d", english))
            fitting = {
                row
                for row in rows
                if row != english and "\n" not in row and sorted(re.findall(r"[%#]\d", row)) == slots
            }
            print("", english, *(f"\t{row}" for row in sorted(fitting)), sep="\n", file=table)


main()
