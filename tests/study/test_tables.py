import html
import random
import re

from markdown_it import MarkdownIt

from codegym.study.tables import Marked, Table, columns

PIECES = [*"\\|`<>~&_*[]()!#$ a1", "<b>", "&amp;", "](x)", "**", "__", "~~", "é", "007"]


def test_any_cell_is_read_back_from_markdown_as_the_text_that_it_was():
    rng = random.Random(0)
    cells = [" ".join("".join(rng.choices(PIECES, k=rng.randint(1, 8))).split()) for _ in range(1000)]
    page = MarkdownIt("js-default", {"html": True}).render(
        Table(["x", "y"], [[c, "."] for c in cells]).markdown()
    )
    read = re.findall(r"<tr>\n<td>([^<]*)</td>", page)
    assert list(map(html.unescape, read)) == cells


def test_ordinary_cells_stay_readable_in_a_terminal():
    cells = ["refine_thought", "learned $10", "+0.10 [+0.01, +0.20] *", "1e5"]
    assert Table("abcd", [cells]).markdown().splitlines()[-1] == f"| {' | '.join(cells)} |"


def test_latex_escapes_cells_and_the_caption():
    text = Table(["a_b", "50%"], [["[x] $1 & \\input{y}\n#~^", Marked("*")]], "95% {").latex()
    assert r"\caption{95\% \{}" in text
    assert re.search(r"a\\_b +& 50\\% +\\\\\n\\midrule", text)
    assert (
        r"{[}x] \$1 \& \textbackslash{}input\{y\} \#\textasciitilde{}\textasciicircum{} & \textbf{{*}}"
        in text
    )


def test_html_and_columns_keep_markup_and_controls_as_text():
    assert not re.search("<[ib]>", Table(["<i>"], [[Marked("<b>")]], "<i>").html())
    assert columns([["a\nb", "007"], ["\x1b", "1.50"]]) == "a\\nb  007\n\\x1b  1.50"
