"""Reads a crate's public API from rustdoc's pages, where re-exported items are inlined."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

# Their members belong to other people's crates.
FOREIGN = {"Complex", "bf16", "f16"}
# The lack of an auto trait is no promise, nor is a trait that stable Rust cannot name.
UNPROMISED = re.compile(r"(!\w+|\b(Freeze|UnsafeUnpin|StructuralPartialEq|TrivialClone)) for ")
# These sections only repeat what other entries imply.
IMPLIED = ("blanket-implementations", "deref-methods", "aliased-type")
HEADER = re.compile(
    r'<section id="[^"]*" class="([^"]*)">(?:(?!</section>).)*?class="code-header">(.*?)</h[34]>'
    r'|<span id="structfield\.[^>]*>.*?<code>(.*?)</code>',
    re.DOTALL,
)


def plain(markup: str) -> str:
    """The code in some markup, on one line."""
    markup = re.sub(r'<summary.*?</summary>|<a href="#" class="tooltip".*?</a>', "", markup)
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    text = " ".join(re.sub(r"// .*", "", text).split())
    return re.sub(r",? (?=\))|(?<=\() |,(?= [{}]|$)", "", text).strip()


def declaration(page: str) -> str:
    """An item's declaration, with only those members to which nothing may be added."""
    found = re.search(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)
    if not found:
        raise ValueError("a page of rustdoc has no declaration that this script can read")
    text = plain(re.sub(r"// Provided method.*", "}", found[1], flags=re.DOTALL))
    head, brace, body = text.partition(" {")
    if not brace:
        return text
    if "#[non_exhaustive]" in head or "/* private fields */" in body:
        return head + " { .. }"
    return text


def members(page: str) -> Iterator[str]:
    """An item's variants, fields, methods and implementations."""
    for section in page.split('<h2 id="')[1:]:
        if section.startswith(IMPLIED):
            continue
        owner = ""
        for kind, header, field in HEADER.findall(section):
            text = plain(header or field)
            if kind.split()[:1] == ["impl"]:
                owner = text
                if re.search(r" for (?!<)", text) and not UNPROMISED.search(text):
                    yield text
            elif "trait-impl" not in kind or "associatedtype" in kind:
                yield f"{owner} {{ {text} }}" if owner else text


def entries(folder: Path) -> Iterator[str]:
    """One line for each item and member of the crate whose pages are in this folder."""
    index = (folder / "all.html").read_text().partition('id="main-content"')[2]
    for file, name in re.findall(r'<li><a href="([^"]*)">(.*?)</a>', index):
        page = (folder / file).read_text().partition('id="main-content"')[2]
        name = plain(name)
        yield f"{name}: {declaration(page)}"
        if "trait." in file and 'id="dyn-compatibility"' not in page:
            yield f"{name}: dyn compatible"
        if name not in FOREIGN and "type." not in file:
            yield from (f"{name}: {member}" for member in members(page))
    for module in folder.rglob("index.html"):
        path = "::".join(module.relative_to(folder.parent).parts[:-1])
        for use in re.findall(r'id="reexport\.[^>]*><code>(.*?)</code>', module.read_text()):
            yield f"{path}: {plain(use)}"
