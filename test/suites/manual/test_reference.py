"""The reference agrees with the extension, and the pages with one another."""

import re

from support.errors import raises
from support.paths import ROOT

REFERENCE = (ROOT / "docs/reference.md").read_text()

# For each place, a statement whose error lists the options that are valid there, and its headings in the reference.
PLACES = {
    "ALTER SERVER odps OPTIONS (zzzzzzzz '')": ["Server", "Server or foreign table"],
    "ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (zzzzzzzz '')": ["User mapping"],
    "CREATE FOREIGN TABLE t () SERVER odps OPTIONS (zzzzzzzz '')": ["Foreign table", "Server or foreign table"],
    "CREATE FOREIGN TABLE t (c int OPTIONS (zzzzzzzz '')) SERVER odps": ["Column"],
    "IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public OPTIONS (zzzzzzzz '')": ["IMPORT FOREIGN SCHEMA"],
}


def first_column(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", REFERENCE, re.DOTALL | re.MULTILINE)[1]
    return set(re.findall(r"^\| `(\w+)", section, re.MULTILINE))


def test_options(db):
    for statement, headings in PLACES.items():
        with raises("HV00D") as refusal:
            db.execute(statement)
        valid = re.findall(r"\w+", refusal.value.diag.message_hint.split(":")[1])
        assert set().union(*map(first_column, headings)) == set(valid)


def test_functions(db):
    internal = {"odps_fdw_handler", "odps_fdw_validator", "odps_progress_rows"}
    functions = set(db.column(r"SELECT proname FROM pg_proc WHERE proname LIKE 'odps\_%'"))
    assert first_column("Functions") == functions - internal


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_resolve_and_the_readme_lists_every_page():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
