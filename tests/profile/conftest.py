import pytest
from profile_helpers import LAW, MEDICINE, write_files

import asradapt


@pytest.fixture
def documents(tmp_path):
    return write_files(tmp_path / "docs", {"medicine/a.txt": MEDICINE, "law/a.txt": LAW})


@pytest.fixture
def profile(documents, tmp_path):
    return asradapt.train(documents, tmp_path / "profile").profile
