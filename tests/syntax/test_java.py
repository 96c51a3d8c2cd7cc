import re

from git_agent import syntax

CLASS = (
    b"import org.junit.Test;\n\npublic class CartTest {\n    @Ignore\n    @Test public void adds() {}\n}\n"
)


def test_a_planted_method_fails_and_takes_no_other_methods_annotation():
    content, name = syntax.plant("src/test/java/CartTest.java", CLASS, "seed")
    found = re.search(
        rf"CartTest {{\s+@Test public void {name}\(\) {{ if \((\d+) \+ (\d+) != (\d+)\)", content.decode()
    )
    assert int(found[1]) + int(found[2]) != int(found[3])
    assert content.endswith(CLASS.partition(b"{")[2])


def test_nothing_is_planted_in_a_file_without_its_class():
    assert syntax.plant("src/test/java/Other.java", CLASS, "seed") is None
