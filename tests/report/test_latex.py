import subprocess

import pytest

from harness.report.findings import gather
from harness.report.formats.latex import to_latex
from harness.report.tables import main_tables
from tests.report.reading import program
from tests.report.synthetic import Data, audit_results, awkward_results, make_results, paper_results

BOTH = ("xgboost", "lightgbm")
DOCUMENT = (
    r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
)


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_every_kind_of_table_compiles_and_fits_the_page(tmp_path, engine):
    command = [program(engine), "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    many = make_results({f"set{n}": Data("regression") for n in range(20)}, backends=BOTH)
    kinds = (awkward_results(), paper_results(backends=BOTH), audit_results(backends=BOTH), many)
    tables = [table for results in kinds for table in main_tables(gather(results))]
    (tmp_path / "table.tex").write_text(to_latex(tables), "utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT)

    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    log = (tmp_path / "paper.log").read_text("utf-8", "replace")
    assert [it for it in ("Overfull", "Float too large", "Missing character") if it in log] == []
    extract = [program("pdftotext"), tmp_path / "paper.pdf", "-"]
    text = " ".join(subprocess.check_output(extract, encoding="utf-8").split())
    expected = ("<b>x</b>", "a|b", "$x$", "[U+6570]", "set19", "selected on test data")
    assert [phrase for phrase in expected if phrase not in text] == []
