"""The manual agrees with the product, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from functools import cache
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FWR_TEST_BUILD", ROOT / "build"))
FOLDERS = (
    "bench",
    "check",
    "cli",
    "cmake",
    "demo",
    "docs",
    "examples",
    "include",
    "python",
    "src",
    "tests",
    "tools",
)
OPTION = r"(?<![\w-])--[a-z][a-z-]*"

sys.path.insert(0, str(ROOT / "tools"))

from manual_pages import markdown  # noqa: E402

parse = cache(markdown.parse)


def run(*command):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if done.returncode != 0:
        raise AssertionError(done.stdout)
    return done.stdout


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def nodes(tag):
    """Each node of that kind in any page, with its page and its file and line for messages."""
    for page in [*ROOT.glob("*.md"), *(p for name in FOLDERS for p in (ROOT / name).rglob("*.md"))]:
        for node in parse(page).iter(tag):
            yield (
                page,
                f"{page.relative_to(ROOT)}:{node.get('sourcepos', '').partition(':')[0]}",
                node,
            )


@cache
def anchors(page):
    found = set()
    for heading in parse(page).iter("heading"):
        name = first = markdown.anchor(markdown.plain_text(heading))
        for repeat in range(1, len(found) + 2):
            if name not in found:
                break
            name = f"{first}-{repeat}"
        found.add(name)
    return found


def resolves(page, link):
    parts = urlsplit(link)
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    if parts.scheme:
        return parts.scheme == "https"
    if not target.exists() or not target.is_relative_to(ROOT):
        return False
    return not parts.fragment or (
        target.suffix == ".md" and unquote(parts.fragment) in anchors(target)
    )


@cache
def helps():
    overview = run(BUILD / "frameweir", "--help")
    verbs = re.findall(r"(?m)^  (\w+)", overview.partition("Verbs:\n")[2].partition("\n\n")[0])
    return {verb: run(BUILD / "frameweir", verb, "--help") for verb in verbs}


def options_of(help_text):
    return set(re.findall(rf"(?m)^  (?:-\w, )?({OPTION})", help_text))


def sections_about(verb):
    """The parts of command.md whose headings name the verb."""
    sections = re.split(r"(?m)^## ", read("docs/command.md"))
    return "".join(part for part in sections if verb in re.findall(r"\w+", part.partition("\n")[0]))


class Links(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self):
        links = [
            (*where, node.get("destination"))
            for tag in ("link", "image")
            for *where, node in nodes(tag)
        ]
        self.assertGreater(len(links), 100)
        broken = [f"{where}: {link}" for page, where, link in links if not resolves(page, link)]
        self.assertEqual(broken, [])

    def test_a_broken_link_is_noticed(self):
        for link in ("absent.md", "rigs.md#absent", "#absent", "../../outside", "../LICENSE#a"):
            self.assertFalse(resolves(ROOT / "docs/rigs.md", link), link)

    def test_every_path_that_a_page_names_exists(self):
        named = [
            (location, node.text)
            for page, location, node in nodes("code")
            if re.fullmatch(rf"({'|'.join(FOLDERS)})/[\w./-]+", node.text)
            and not re.search("negate|guarded", node.text)
        ]
        self.assertGreater(len(named), 20)
        self.assertEqual([item for item in named if not (ROOT / item[1]).exists()], [])


class Code(unittest.TestCase):
    def test_every_excerpt_stands_in_the_file_that_its_fence_names(self):
        excerpts = [
            (where, node) for _, where, node in nodes("code_block") if "/" in node.get("info", "")
        ]
        self.assertGreaterEqual(len(excerpts), 5)
        for location, node in excerpts:
            lines = read(node.get("info").split()[1]).splitlines(keepends=True)
            count = node.text.count("\n")
            runs = (dedent("".join(lines[i : i + count])) for i in range(len(lines)))
            self.assertTrue(node.text in runs, f"{location} differs from its file")

    def test_every_name_that_a_page_uses_is_in_the_source(self):
        files = [p for name in FOLDERS if name != "docs" for p in (ROOT / name).rglob("*")]
        files += [ROOT / "CMakeLists.txt", *ROOT.glob(".ci/*")]
        # A page among the sources must not vouch for its own names.
        source = b"".join(p.read_bytes() for p in files if p.is_file() and p.suffix != ".md")
        known = set(re.findall(r"(?:fwr|FWR)_\w+", source.decode("utf-8", "replace")))
        unknown = [
            f"{location}: {name}"
            for tag in ("code", "code_block")
            for _, location, node in nodes(tag)
            for name in re.findall(r"\b(?:fwr|FWR)_\w*[^\W_]\b", node.text)
            if name not in known and not re.search("negate|guarded", name.lower())
        ]
        self.assertEqual(unknown, [])


class Reference(unittest.TestCase):
    def test_generated_pages_are_current(self):
        run(sys.executable, ROOT / "tools/manual", "--check")

    def test_every_exported_function_has_an_entry_with_its_contract(self):
        exported = re.findall(r" T (fwr_\w+)", run("nm", "-D", BUILD / "libframeweir.so"))
        entries = re.findall(r"(?m)^### (.*)\n\n```c\n[^`]*```\n\n[^#]", read("docs/api.md"))
        self.assertGreater(len(exported), 50)
        self.assertEqual(set(exported) - set(re.findall(r"\w+", " ".join(entries))), set())

    def test_every_public_name_is_in_the_reference(self):
        headers = "".join(read(path) for path in (ROOT / "include/frameweir").glob("*.h"))
        name = r"\b(?:fwr|FWR)_\w+"
        self.assertEqual(
            set(re.findall(name, headers)) - set(re.findall(name, read("docs/api.md"))), set()
        )


class Command(unittest.TestCase):
    maxDiff = None

    def test_every_option_of_a_verb_is_in_a_section_about_that_verb(self):
        self.assertIn("--rig", options_of(helps()["stitch"]))
        missing = {
            verb: options_of(text) - set(re.findall(OPTION, sections_about(verb)))
            for verb, text in helps().items()
        }
        self.assertEqual({verb: options for verb, options in missing.items() if options}, {})

    def test_every_option_of_the_page_exists(self):
        real = {"--help", "--version"}.union(*map(options_of, helps().values()))
        shown = re.findall(r"(?m)^(?:\| `-.*? \||frameweir .*?(?: -- |$))", read("docs/command.md"))
        self.assertGreater(len(shown), 20)
        self.assertEqual(set(re.findall(OPTION, " ".join(shown))) - real, set())

    def test_every_verb_and_filter_is_described(self):
        for verb in helps():
            self.assertIn(verb, anchors(ROOT / "docs/command.md"))
        filters = re.findall(
            r"(?m)^  (\w+)", helps()["run"].partition("Filters:\n")[2].partition("\n\n")[0]
        )
        self.assertIn("scale", filters)
        for name in filters:
            self.assertIn(name, re.findall(r"(?m)^\| `(\w+)", sections_about("run")))

    def test_manual_page_is_set_without_warnings_and_has_every_option(self):
        if not shutil.which("groff"):
            print("\nskipped: groff is not installed")
            self.skipTest("no groff")
        self.assertEqual(run("groff", "-man", "-Tutf8", "-ww", "-z", ROOT / "docs/frameweir.1"), "")
        page = run("groff", "-man", "-Tutf8", "-rLL=2000n", "-P-cbou", ROOT / "docs/frameweir.1")
        self.assertEqual(
            set().union(*map(options_of, helps().values())) - set(re.findall(OPTION, page)), set()
        )


if __name__ == "__main__":
    if not shutil.which("cmark-gfm"):
        print("skipped: cmark-gfm is not installed")
        sys.exit(77)
    unittest.main()
