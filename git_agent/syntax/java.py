"""Adding a test to a JUnit or TestNG class. No parser is needed for that."""

import re


def failing(path: str, content: bytes, name: str, left: str, right: str) -> bytes | None:
    """The file with a method of that name, which asserts the two sides equal."""
    stem = re.escape(path.rpartition("/")[2].removesuffix(".java"))
    text = content.decode(errors="surrogateescape")
    opening = re.search(rf"(?m)^(?:public |final )*class {stem}\b[^{{;]*\{{", text)
    if not opening or not re.search(r"(?m)^\s*@Test\b", text):
        return None
    method = f"\n@Test public void {name}() {{ if ({left} != {right}) throw new AssertionError(); }}\n"
    return (text[: opening.end()] + method + text[opening.end() :]).encode(errors="surrogateescape")
