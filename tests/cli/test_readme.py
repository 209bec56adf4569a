"""The README's example model runs unmodified, and the documentation's relative links resolve."""

import re

import pytest

from harness import ROOT


def read_code_block(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]


# The standard error of a mode weight is 0.005, so the false-alarm rate is 6e-7.
def test_readme_model_gives_expected_mode_weights(jaunt):
    jaunt.write_file("line.c", read_code_block("c"))
    jaunt.write_file("line.toml", read_code_block("toml"))
    weights = [mode["weight"] for mode in jaunt.run_json("sample", "line.toml")["modes"]]
    assert weights == pytest.approx([0.61, 0.39], abs=0.025)


def test_link_targets_exist():
    pages = [ROOT / "README.md", ROOT / "bench" / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert len(links) > 30
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
