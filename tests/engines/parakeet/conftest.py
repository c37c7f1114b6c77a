import pytest

from asradapt import Recognizer


@pytest.fixture(scope="package")
def unbiased():
    return Recognizer(engine="parakeet", lang="en")


@pytest.fixture(scope="package")
def create_recognizer(vosk_model, unbiased):  # `unbiased` keeps the shared encoder loaded
    def create(profile, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ASRADAPT_MODEL", str(vosk_model))
            return Recognizer(profile, engine="parakeet", **options)

    return create


@pytest.fixture(scope="package")
def two_pass(create_recognizer, example_profile):
    return create_recognizer(example_profile)
