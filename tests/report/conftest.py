import pytest

from harness.report import write_report
from tests.report.synthetic import awkward_results


@pytest.fixture(scope="session")
def awkward_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    write_report(awkward_results(), folder)
    return folder
