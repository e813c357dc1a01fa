"""Makes the manual page frameweir(1) from docs/command.md."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from . import markdown

HEAD = r""".\" Made from docs/command.md by tools/manual; change that file.
.TH FRAMEWEIR 1 "" "frameweir" "User Commands"
.nr HY 0
.nh
.ad l
.SH NAME
frameweir \- stitch and filter video on the GPU, and explain hangs in CUDA programs
.SH SYNOPSIS"""

TAIL = r""".SH "SEE ALSO"
.BR ffmpeg (1),
.BR hugin (1)
.PP
The pages named above are in \fIshare/doc/frameweir\fR under the installation's prefix."""


def escape(text: str, literal: bool) -> str:
    """In `literal` text, dashes and quotes stay the characters that a shell takes."""
    text = text.replace("\\", r"\e")
    if literal:
        for character, name in {
            "-": r"\-",
            "'": r"\(aq",
            "`": r"\(ga",
            "~": r"\(ti",
            "^": r"\(ha",
        }.items():
            text = text.replace(character, name)
    return re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)


def guard(line: str) -> str:
    """Keeps a line of text from being taken for a request."""
    return r"\&" + line if line.startswith((".", "'")) else line


def inline(node: Element) -> str:
    inner = "".join(inline(child) for child in node)
    match node.tag:
        case "text" | "html_inline":
            return escape(node.text or "", literal=False)
        case "code":
            return rf"\fB{escape(node.text or '', literal=True)}\fR"
        case "emph" | "strong":
            return rf"\fI{inner}\fR"
        case "softbreak" | "linebreak":
            return " "
        case "link":
            page = node.attrib["destination"].partition("#")[0]
            return inner if page in ("", inner) else f"{inner} (see {escape(page, literal=True)})"
        case _:
            return inner


def table(node: Element) -> Iterator[str]:
    """A terminal is too narrow for tables, so each row becomes a term and its description."""
    titles = [inline(cell) for cell in node[0]]

    if titles[0] not in ("", "Option"):
        yield from (".PP", guard(titles[0]) + ":")
    for term, *cells in node[1:]:
        parts = [
            f"{title}: {inline(cell)}" if title and len(cells) > 1 else inline(cell)
            for title, cell in zip(titles[1:], cells, strict=True)
            if len(cell)
        ]
        yield from (".TP", guard(inline(term)), "\n.br\n".join(map(guard, parts)) or r"\&")


def block(node: Element) -> Iterator[str]:
    match node.tag:
        case "heading" if node.attrib["level"] == "2":
            yield ".SH " + escape(markdown.plain_text(node).upper(), literal=True)
        case "heading" if node.attrib["level"] != "1":
            yield ".SS " + escape(markdown.plain_text(node), literal=True)
        case "paragraph":
            yield from (".PP", guard(inline(node)))
        case "code_block":
            yield from (".PP", ".RS 2", ".EX")
            yield from (
                guard(escape(line, literal=True)) for line in (node.text or "").splitlines()
            )
            yield from (".EE", ".RE")
        case "list":
            for item in node:
                yield from (r".IP \(bu", guard(inline(item)))
        case "table":
            yield from table(node)


def make_page(root: Path) -> str:
    """The file's title is left out, and what follows it is the synopsis."""
    tree = markdown.parse(root / "docs/command.md")
    body = "\n".join(line for node in tree for line in block(node))

    # A heading starts a paragraph by itself.
    return re.sub(r"(?m)^(\.S[HS] .*\n)\.PP\n", r"\1", f"{HEAD}\n{body}\n{TAIL}\n")
