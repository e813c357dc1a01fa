"""Makes the API reference from the public headers, whose comments hold the contracts.

clang-format has laid the headers out, so blank lines divide them into paragraphs: a comment, and
the declarations that it speaks of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .markdown import anchor

HEAD = """# API reference

Every public function, type and constant. `<frameweir/frameweir.h>` includes all the headers but
`vulkan.h`. Start with the [tutorial](tutorial.md) and the \
[library's conventions](library.md#conventions).

`tools/manual` makes this page from the headers, so change their comments and run that.
"""

# The rest follow in the order of the alphabet.
FIRST = (
    "status device image pipeline io decoder encoder filters rig stitch calibrate camera"
).split()

COMMENT = r"/\*(?:(?!\*/).)*\*/"
PIECE = re.compile(
    rf"""(?P<comment>^{COMMENT})
       | (?P<gap>\n\n)
       | ^\#if(?:def|ndef)?\ (?!FRAMEWEIR_).*?^\#endif
       | ^\#define\ (?!FRAMEWEIR_)(?:\\\n|[^\n])*
       | ^typedef[^;{{]*\{{.*?^\}}[^\n]*
       | ^(?:typedef|FWR_API)[^;]*;[^\n]*""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
NAME = re.compile(
    r"(?:#define |\} |typedef \w+ \w+ |typedef \w+ |FWR_API .*?\b(?=\w+\())(\w+)(?![\w ]*\{)"
)


@dataclass
class Entry:
    comment: str = ""
    code: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        found = [NAME.search(re.sub(COMMENT, "", code, flags=re.DOTALL)) for code in self.code]
        return list(dict.fromkeys(match[1] for match in found if match))


def entries_of(header: str) -> list[Entry]:
    """The first is the header's opening comment."""
    entries = [Entry()]

    for piece in PIECE.finditer(header):
        if piece["comment"] or piece["gap"]:
            entries.append(Entry(piece["comment"] or ""))
        elif re.match(r"#define fwr_\w+\(\.\.\.\)\s*\\?\s*FWR_PARAMS", piece[0]):
            continue  # every such struct has one, as FWR_PARAMS explains
        else:
            entries[-1].code.append(piece[0])
    return [entry for entry in entries if entry.comment or entry.code]


def without_export(code: str) -> str:
    """Takes FWR_API off a function, and keeps its parameters aligned."""
    if not code.startswith("FWR_API"):
        return code
    return code[len("FWR_API ") :].replace("\n" + " " * len("FWR_API "), "\n")


def linked(text: str, places: dict[str, str]) -> str:
    """Sets names as code, with a link where the page has them."""

    def mark(found: re.Match[str]) -> str:
        word = found[0].strip("`")
        place = places.get(word.removesuffix("()"))
        return f"[`{word}`](#{place})" if place else f"`{word}`"

    return re.sub(r"`[^`]*`|<frameweir/\w+\.h>|\b(?:fwr|FWR)_\w+(?:\.\.\.)?(?:\(\))?", mark, text)


def prose(comment: str, places: dict[str, str]) -> Iterator[str]:
    text = re.sub(r"(?m)^(/\*| \*) ?", "", comment.removesuffix("*/").rstrip()).strip("\n")

    for paragraph in filter(None, text.split("\n\n")):
        indented = all(line.startswith("  ") for line in paragraph.splitlines())
        yield f"```\n{paragraph}\n```" if indented else linked(paragraph, places)


def title(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def section(header: str, entries: list[Entry], places: dict[str, str]) -> Iterator[str]:
    yield f"## {header}"
    for entry in entries:
        own = dict.fromkeys(entry.names(), "")

        if own:
            yield f"### {title(entry.names())}"
            yield "```c\n" + "\n".join(map(without_export, entry.code)) + "\n```"
        yield from prose(entry.comment, places | own)


def make_page(root: Path) -> str:
    paths = sorted((root / "include/frameweir").glob("*.h"))
    paths.sort(key=lambda path: FIRST.index(path.stem) if path.stem in FIRST else len(FIRST))
    headers = {path.name: entries_of(path.read_text(encoding="utf-8")) for path in paths}
    del headers["frameweir.h"]

    places = {f"<frameweir/{header}>": anchor(header) for header in headers}
    index = ["| Header | Functions |", "| --- | --- |"]
    for header, entries in headers.items():
        functions = []
        for entry in entries:
            places |= dict.fromkeys(entry.names(), anchor(title(entry.names())))
            if any(code.startswith("FWR_API") for code in entry.code):
                functions += entry.names()
        index.append(f"| [{header}](#{anchor(header)}) | {linked(', '.join(functions), places)} |")

    sections = [part for item in headers.items() for part in section(*item, places)]
    return "\n\n".join([HEAD.rstrip(), "\n".join(index), *sections]) + "\n"
